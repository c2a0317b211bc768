/* Where a trace can be relied on, and what it can tell at all. */
#pragma once

#include "judge/judge.h"

#define EVERY_CPU (-1)

/* The gaps of each CPU, as ascending ranges. A record at either end of a gap lies outside it. */
struct cover {
	GPtrArray *cpus; /* by number; a CPU that has no gap may be absent or NULL */
	GArray *any;
};

/* The start of the next gap, or `time` itself within one. */
int64_t whole_until(const struct cover *cover, int cpu, int64_t time);
/* The end of the last gap, or `time` itself within one. */
int64_t whole_since(const struct cover *cover, int cpu, int64_t time);

static inline bool is_whole(const struct cover *cover, int cpu, int64_t from, int64_t to)
{
	return whole_until(cover, cpu, from) >= to;
}

/* How much of the range lies in gaps. */
int64_t time_in_gaps(const struct cover *cover, int cpu, struct range range);

/* What is known of a trace before its records are read. */
struct ground {
	const struct report *report;
	struct cover lossy;          /* or outside the window */
	struct cover unproven;       /* lossy or unqualified */
	const struct cover *trusted; /* the one of them that decides what time is unknown */
	bool witnessed;
	bool has_switch, has_waking, has_wakeup;
	const char *filtered; /* a scheduler event that was left out on purpose now and then */
	bool masked;          /* the CPU mask left some CPU out */
};

/* With `accept_unproven`, only lossy intervals make time unknown. */
void ground_init(struct ground *ground, const struct report *report, bool accept_unproven);
void ground_clear(struct ground *ground);
/* The most that one CPU has of time that is neither proven whole nor known to be lossy. */
int64_t unqualified_time(const struct ground *ground);
