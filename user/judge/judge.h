/* Evidence and a census in, a report out. Nothing here does I/O. */
#pragma once

#include "base/finding.h"
#include "judge/census.h"
#include "judge/strain.h"
#include "trace/clock.h"

enum verdict {
	VERDICT_COMPLETE,
	VERDICT_LOSSY,
	VERDICT_UNQUALIFIED
};
enum label {
	LABEL_RETAINED,
	LABEL_LOSSY,
	LABEL_UNQUALIFIED
};

enum cause {
	CAUSE_OVERRUN,
	CAUSE_DROPPED,
	CAUSE_COMMIT_OVERRUN,
	CAUSE_FOREIGN_READ,
	CAUSE_PAUSED,
	CAUSE_COLLECTOR,
	CAUSE_UNEXPLAINED,
	CAUSES
};

/* fired + surplus = excluded + retained + missing + moved */
struct row {
	int64_t event, cpu;
	int64_t fired, excluded, retained, missing, surplus, uncertain, moved;
	int64_t skipped;   /* of fired: counted by the kernel because it skipped the witness */
	int64_t undecided; /* of fired: those that the filter could not be applied to */
	int64_t unwanted;  /* of surplus: records that fail the filter */
};

struct event_count {
	int64_t event, count;
};

struct interval {
	int64_t start, end;
	enum label label;
	GArray *missing; /* struct event_count, in the order of events */
	int64_t records; /* lost besides those, of events that are not known; may be UNKNOWN */
};

struct cpu_report {
	int64_t cpu;
	int64_t retained, missing, lost_other;
	int64_t causes[CAUSES];
	int64_t lost_before; /* by the ring, before `watch` began; UNKNOWN for other captures */
	int64_t own;         /* of retained: the recorder's own events */
	int64_t whole_from;  /* from here to the end it is all retained */
	int64_t enough_kb;   /* a ring that would have lost nothing; UNKNOWN unless the ring overflowed */
	GArray *intervals;
};

struct report {
	const struct trace_file *file; /* set only if it is the report of a file with no bundle */
	const struct evidence *evidence;
	enum verdict verdict;
	int64_t missing, retained, operations;
	int64_t least_missing; /* of a file: what it states, even where `missing` is UNKNOWN */
	int64_t start, end, whole_from;
	GArray *ledger; /* struct row, by event, then CPU */
	GArray *cpus;   /* struct cpu_report */
	GArray *findings;
	struct strain strain;
};

/* The window that the evidence covers on every CPU. */
struct range evidence_window(const struct evidence *evidence);

/* The report points into the evidence. */
void judge(const struct evidence *evidence, const struct census *census, struct report *report);
void report_clear(struct report *report);
#define auto_report __attribute__((cleanup(report_clear))) struct report

/* Adds the counts; a sum with an unknown part is unknown. */
void add_row(struct row *sum, const struct row *row);

const char *verdict_name(enum verdict verdict);
const char *label_name(enum label label);
const char *cause_name(enum cause cause);

static inline const struct event_facts *report_event(const struct report *report, int64_t event)
{
	return AT(report->evidence->manifest.events, struct event_facts, event);
}

static inline struct clock_traits report_clock(const struct report *report)
{
	return clock_traits(report->evidence->manifest.clock);
}
