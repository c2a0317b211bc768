/* One thing that a report has to say. docs/reports.md lists the codes. */
#pragma once

#include "base/fields.h"

enum severity {
	SEVERITY_ERROR,
	SEVERITY_WARNING,
	SEVERITY_NOTE
};

struct finding {
	const char *code;
	enum severity severity;
	int64_t cpu; /* or UNKNOWN */
	char *event, *message, *advice;
};

struct finding *add_finding(GArray **findings, const char *code, enum severity severity, const char *format,
                            ...) G_GNUC_PRINTF(4, 5);
/* Returns the finding, so that calls nest. */
struct finding *advise(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sort_findings(GArray *findings);
bool any_error(const GArray *findings);
void findings_clear(GArray **findings);
const char *severity_name(enum severity severity);
