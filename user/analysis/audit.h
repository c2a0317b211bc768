/* What the filters of an instance are, and what they let through. */
#pragma once

#include "base/finding.h"
#include "evidence/evidence.h"
#include "filter/readback.h"

struct audited_filter {
	char *event;
	struct kernel_filter kernel;
	int64_t fired, matched; /* UNKNOWN unless they were counted */
	int64_t doubt;          /* more firings that may have matched */
};

struct audit {
	GArray *filters, *findings;
	struct command_facts command;
	bool counted;
};

/* The manifest has the audited events, in the same order. */
void audit_conclude(struct audit *audit, const struct manifest *manifest);
void audit_clear(struct audit *audit);
