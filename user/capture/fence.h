/*
 * A thread on each CPU that reads the counters there. While it runs, no other task on that CPU is inside a
 * tracepoint unless it was switched out there, so the counts and the ring agree.
 */
#pragma once

#include "capture/journal.h"
#include "capture/witness.h"

struct fences;

/* Called when an edge takes tens of milliseconds, not microseconds. */
typedef void slow_edge_hook(void *context);

/* Without a journal they never patrol. */
struct fences *fences_start(struct witness *witness, struct tracefs_instance *instance,
                            struct evidence *evidence, struct journal *journal, GError **error);
void fences_stop(struct fences *fences);

/* While they spare them, a round reads isolated CPUs from afar, with no bound. */
void fences_spare(struct fences *fences, bool sparing);
/* Whether they offer the journal a reading now and then. */
void fences_patrol(struct fences *fences, bool on);
/* One reading for each of evidence.cpus, valid until the next round or patrol. */
struct reading *fences_round(struct fences *fences, slow_edge_hook *if_slow, void *context);

int64_t fences_trace_clock(const struct fences *fences);
/* The stats file of evidence.cpus[index], or NULL. */
char *fences_stats(const struct fences *fences, size_t index);
/* With tracing off: checks that BPF reads the ring's counters as the stats file gives them. */
bool fences_last_ring(struct fences *fences, size_t index, struct ring_counts *counts);
