/* Puts a filter's faults into words, for `record` and `filters` alike. */
#pragma once

#include "base/finding.h"
#include "evidence/evidence.h"

/* Why an expression does not fit an event. */
struct misfit {
	size_t position;
	char *reason;
	char *advice; /* about the field that it may have meant, or NULL */
};

#define auto_misfit __attribute__((cleanup(misfit_clear))) struct misfit

/* False if it fits. */
bool find_misfit(const struct event_facts *event, struct filter_dialect dialect, struct misfit *misfit);
void misfit_clear(struct misfit *misfit);
/* A field that the filter tests and the witness cannot read, or NULL. */
char *find_hidden_field(const struct event_facts *event, struct filter_dialect dialect);
/* The expression, or the part of it around `position`, and a line with a caret under that. */
char *point_at(const char *expression, size_t position);

/* `matched` is UNKNOWN if it was not counted, or not for every firing. */
void add_filter_findings(GArray **findings, const struct event_facts *event, struct filter_dialect dialect,
                         int64_t fired, int64_t matched, enum severity suspicion);
/* For an expression that the kernel refused. `complaint` is the kernel's, or NULL. */
void add_rejection_finding(GArray **findings, const struct event_facts *event, const char *expression,
                           struct filter_dialect dialect, const struct misfit *complaint);
