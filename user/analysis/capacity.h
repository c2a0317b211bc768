/* A ladder in, the report of `qualify` out. */
#pragma once

#include "analysis/ladder.h"
#include "analysis/statistics.h"

/* An advised ring outlasts a drainer that is held up for this long. */
#define STALL_NS (50 * NS_PER_MS)

/* Rates are in records a second. */
struct cpu_demand {
	int64_t cpu;
	double mean_rate, peak_rate;
	double history_ns; /* that the ring which was tried holds at the mean rate */
	int64_t advised_kb;
	bool sustained; /* the drainer fell behind for as long as the workload ran */
};

struct capacity {
	const struct ladder *ladder;
	int64_t lossless_rate, steady_lossless_rate; /* UNKNOWN if even the lowest rate lost */
	bool generator_limited;
	int64_t ring_records;
	GArray *demands; /* struct cpu_demand; NULL unless a workload was measured */
	int64_t advised_kb;
	bool advice_suffices;
	char *advice_basis;
	GArray *findings;
};

void work_out_capacity(const struct ladder *ladder, struct capacity *capacity);
void capacity_clear(struct capacity *capacity);
#define auto_capacity __attribute__((cleanup(capacity_clear))) struct capacity

/* How far back a full ring reaches at this rate. */
double history_ns(const struct capacity *capacity, int64_t rate);
