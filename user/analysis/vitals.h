/* How a watched capture is doing just now. The verdict is the judge's; these are its running figures. */
#pragma once

#include "judge/judge.h"

struct ring_room {
	int64_t used, size; /* bytes */
};

/* Where an interval began. */
struct pulse_mark {
	int64_t at, fired, recorded, used, lost, overflow;
};

/* One CPU. Counts run from the start of the watch. */
struct pulse {
	int64_t cpu, at;
	int64_t fired, recorded, read, lost[CAUSES];
	int64_t paused, unqualified_ns;
	int64_t owed, strays; /* firings that no record has answered yet, and migrations so far */
	int64_t settled_at;
	bool unsure;
	struct pulse_mark mark;
	struct ring_room room;
	int64_t unread;

	/* Over the last interval. Times are UNKNOWN where nothing is recorded, or the ring is not filling. */
	double rate;
	int64_t until_full_ns, history_ns;
	bool losing, turned;
};

struct vitals {
	const char *instance;
	bool exists, on;
	int64_t events, consumers, elapsed_ns;
	GArray *cpus; /* struct pulse */
};

/* Takes in the CPU's newest checkpoint. `at` is monotonic. */
void feel_pulse(struct pulse *pulse, const struct cpu_facts *cpu, struct ring_room room, int64_t at);
/* Ends an interval. `excused` of the paused firings lie outside the window. */
void close_interval(struct pulse *pulse, int64_t excused);
int64_t pulse_lost(const struct pulse *pulse);
