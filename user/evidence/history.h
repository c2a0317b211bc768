/* The checkpoints of `watch` while they are in memory: kept few, and cut to the window. */
#pragma once

#include "evidence/evidence.h"

/* A ring's counters, running on through resets, swaps and new instances. */
struct odometer {
	struct ring_counts total, last;
	int64_t cleared;
	uint64_t identity; /* of the ring that `last` is from; 0 if there was none */
	bool reset;        /* since the caller last cleared this */
};

/*
 * `fresh` says that a ring of another identity began empty, as a new instance's does and a swapped one's need
 * not.
 */
void odometer_advance(struct odometer *odometer, uint64_t identity, const struct ring_counts *counts,
                      bool fresh);

static inline int64_t ring_offers(const struct ring_counts *counts)
{
	return counts->committed + counts->dropped + counts->commit_overrun;
}

static inline int64_t ring_unread(const struct ring_counts *counts)
{
	return positive(counts->committed - counts->overrun - counts->read);
}

/* Removes a checkpoint that is not the last. The next one then counts from the one before. */
void drop_checkpoint(struct cpu_facts *cpu, size_t index);
/* Keeps the history within a fixed size. The recent past, and the edges of trouble, stay finest. */
void thin_history(struct cpu_facts *cpu);

enum history_end {
	FROM_START,
	FROM_END
};

/* Takes the first or last firings of one event out of the history. All of them came while tracing was off. */
void remove_paused(struct cpu_facts *cpu, enum history_end end, struct firings unwanted);
/* Removes the events that are not `kept` from the manifest. None of them has a firing. */
void keep_events(struct evidence *evidence, const bool *kept);
