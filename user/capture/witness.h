/* The witness: BPF programs that count the same tracepoints as ftrace records. */
#pragma once

#include "capture/preemption.h"
#include "capture/tracefs.h"
#include "evidence/evidence.h"

struct witness;

/*
 * Attaches to the manifest's events, and notes in each how it is counted or why it is not. It must come
 * before ftrace enables them, so that every firing is counted before it is recorded. The manifest's PIDs
 * become those of the first namespace.
 */
struct witness *witness_start(struct tracefs_instance *instance, struct preemption preemption,
                              struct evidence *evidence, GError **error);
/* After ftrace has let go: removing the first of two probes makes the kernel wait, for each event. */
void witness_stop(struct witness *witness);

/* This thread's PID as traces show it. */
int64_t witness_own_pid(const struct witness *witness);
/* "pid name" lines, for the tasks that live or have exited since the start. */
char *witness_task_names(const struct witness *witness);

struct totals {
	int64_t fired, passed, undecided;
	int64_t blind; /* firings that a shared program missed, which may be of this event */
};

/* Copies every CPU's counters from here, and so not at one instant. */
void witness_snapshot(const struct witness *witness);
/* One for each event, from such a copy. */
GArray *witness_totals(const struct witness *witness);

/* Call it once ftrace has enabled the events, just before the window opens. */
void witness_begin(struct witness *witness);
/* With until_stopped: whether a firing has found tracing off. None has been counted since. */
bool witness_saw_stop(const struct witness *witness);
/* Notes what only the whole capture shows: migrations, and firings on CPUs that the evidence lacks. */
void witness_conclude(const struct witness *witness, struct evidence *evidence);
