/* Turns the fence's readings into checkpoints, and keeps the ones that tell something. */
#pragma once

#include "evidence/evidence.h"
#include "shared.h"

/* One CPU at one instant. */
struct reading {
	int64_t time, doubt, parked;
	int64_t leeway;
	int64_t passed; /* by the stats file, just before */
	bool settled, offline;
	struct ring_reading ring;
	const struct tally *tallies; /* by slot */
};

/* A task, a softirq, an interrupt and an NMI can each be between their count and their record. */
#define NESTED_FIRINGS 4

/* The most that a CPU has had at once. */
static inline int64_t firings_in_flight(const struct cpu_state *cpu)
{
	return NESTED_FIRINGS + cpu->most_parked;
}

static inline struct ring_counts ring_counts_of(const struct ring_reading *ring)
{
	return (struct ring_counts){ (int64_t)ring->committed, (int64_t)ring->overrun, (int64_t)ring->dropped,
		                     (int64_t)ring->commit_overrun, (int64_t)ring->read };
}

struct journal;

struct journal *journal_new(const struct evidence *evidence, int fd);
void journal_free(struct journal *journal);

/* Calls for one CPU must not overlap. `index` is that of evidence.cpus. */
void journal_add_edge(struct journal *journal, size_t index, const struct reading *reading);
void journal_offer(struct journal *journal, size_t index, const struct reading *reading);

/* Lines that cannot be written yet wait in memory. */
bool journal_flush(struct journal *journal);

struct progress {
	int64_t recorded, lost;
};

/* By the ring's own statistics, as of the last readings. */
struct progress journal_progress(const struct journal *journal);
