/* The text of a per_cpu/cpuN/stats file. */
#pragma once

#include "evidence/evidence.h"

struct ring_stats {
	struct ring_counts counts;
	int64_t now;        /* the trace clock */
	int64_t resolution; /* `now` is within this of the truth */
};

/* Only the counts, as any kernel gives them: `dropped` and `read` are UNKNOWN on the oldest. */
bool parse_ring_counts(const char *text, struct ring_counts *counts);
bool parse_ring_stats(const char *text, struct ring_stats *stats);
