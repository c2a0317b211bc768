/* COMMAND: forked early and held, so that it starts at once when the window opens. */
#pragma once

#include <signal.h>

#include "capture/plan.h"
#include "capture/tracefs.h"
#include "evidence/evidence.h"

struct workload {
	pid_t pid; /* 0 if there is none, or once it has been waited for */
	int gate;  /* a socket: a byte starts it, and an errno comes back if it cannot start */
};

bool check_workload(const struct plan *plan, GError **error);
/* The child gets `signals` as its signal mask, and the marker of `instance` if there is one. */
bool workload_fork(struct workload *workload, const struct plan *plan, struct tracefs_instance *instance,
                   const sigset_t *signals, GError **error);
bool workload_release(struct workload *workload, const char *name, GError **error);
/* Returns whether it has ended, and then notes how. */
bool workload_reap(struct workload *workload, struct command_facts *facts);
/*
 * Waits for its end, the plan's duration, a signal, or for `stopped` to say so, which may be NULL. Returns
 * which, as evidence.ended_by has it.
 */
const char *workload_wait(struct workload *workload, const struct plan *plan, int signals,
                          struct command_facts *facts, bool (*stopped)(void *context), void *context);
/* Gives it a moment to end by itself. */
void workload_await(const struct workload *workload);
/* Ends it and its descendants, by force if they do not yield. */
void workload_stop(struct workload *workload, struct command_facts *facts);
