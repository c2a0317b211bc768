/* What the filters of an instance are, and what they let through. */
#pragma once

#include "capture/filtering.h"
#include "capture/plan.h"
#include "base/finding.h"

struct audited_filter {
	char *event;
	struct kernel_filter kernel;
	int64_t fired, matched; /* UNKNOWN unless they were counted */
	bool exact;             /* otherwise `matched` is the least that it can be */
};

struct audit {
	GArray *filters, *findings;
	struct command_facts command;
};

/* Tries the plan's filters in a scratch instance if it has any. Otherwise only reads the plan's instance. */
bool audit_filters(const struct plan *plan, struct audit *audit, GError **error);
void audit_clear(struct audit *audit);
