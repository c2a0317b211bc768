/* What `explain` asks of a report before it trusts an absence. */
#pragma once

#include "judge/judge.h"
#include "trace/reader.h"

#define ANY_CPUS UNKNOWN

enum answer {
	ANSWER_YES,
	ANSWER_NO,
	ANSWER_UNKNOWN
};

/* One condition for trust, and whether it holds. */
struct reason {
	const char *check; /* enabled, covered, unfiltered, retained, witnessed, key-stable or clock */
	enum answer holds;
	char *message;
};

void add_reason(GArray **reasons, const char *check, enum answer holds, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
bool all_hold(const GArray *reasons);
void reasons_clear(GArray **reasons);

/* What the report has on the events of one name. */
struct subject {
	const char *name;                /* in full, where it is known */
	const struct event_facts *facts; /* NULL if the report has no such event */
	struct row sum;                  /* over the CPU that was asked about, or all */
	int64_t ever_fired;              /* in the whole window, on every CPU; UNKNOWN without a witness */
};

/* Fails if the name is that of several events. */
bool find_subject(const struct report *report, const char *name, int64_t cpu, struct subject *subject,
                  GError **error);
/* " Did you mean ...?", or "". */
char *suggest_events(const struct report *report, const char *name);

void ask_enabled(GArray **reasons, const struct report *report, const struct subject *subject);
void ask_covered(GArray **reasons, const struct report *report, int64_t cpu);
/* Why the witness's count of the event proves nothing, or NULL. */
char *witness_doubt(const struct report *report, const struct subject *subject);
bool has_pid_scope(const struct report *report);
/* Whether times on different CPUs can be compared. */
bool orders_cpus(const struct report *report);
/* "The clock \"local\"", or that the file does not name it. */
char *describe_clock(const struct report *report);
