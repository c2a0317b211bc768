/* Judges a trace file that has no witness, by what the file itself betrays. */
#pragma once

#include "judge/judge.h"
#include "trace/reader.h"

enum gap_kind {
	GAP_OVERRUN,
	GAP_DROPPED,
	GAP_COMMIT_OVERRUN,
	GAP_CUT,
	GAP_DAMAGED,
	GAP_BACKWARDS, /* no loss: the times in it cannot be believed */
	GAP_KINDS
};

/*
 * Between the records at `from` and `to`. Before the first that is INT64_MIN, and after the last INT64_MAX.
 */
struct gap {
	enum gap_kind kind;
	int64_t from, to;
	int64_t count; /* or UNKNOWN */
	bool pooled;   /* the count is right only as a sum with the lane's other pooled gaps */
};

/* The records of one CPU in one instance. */
struct lane {
	int cpu, instance;
	const struct trace_cpu *facts; /* or NULL */
	int64_t records, first, last;  /* the earliest and the latest time */
	int64_t *selected;             /* records within the range, by the event's index */
	size_t event_count;
	GArray *gaps; /* struct gap */
	int64_t backward_steps, first_backward_step;
	int64_t broken_switches, first_broken_switch;
};

struct survey {
	const struct trace_file *file;
	struct range range;
	GPtrArray *lanes; /* by CPU, then instance */
	bool late_starts; /* there are "buffer started" marks */
	bool cut;         /* text that ends within a record or its compression */
};

/* From the first record to the last, and a tick more for loss beyond them. UNKNOWN if there are no times. */
struct range survey_window(const struct survey *survey);
/* Fills the evidence with the little that the file tells. The report points into it and into the file. */
void judge_foreign(const struct survey *survey, struct evidence *evidence, struct report *report);
