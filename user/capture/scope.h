/* Gives ftrace and the witness the same PID list. */
#pragma once

#include "capture/witness_state.h"

/* A PID of our namespace as traces show it, or 0. */
int64_t global_pid(const struct witness *witness, int64_t pid);
/* Before the witness attaches. The PIDs become those of the first namespace. */
bool scope_begin(struct witness *witness, struct tracefs_instance *instance, const struct manifest *manifest,
                 GError **error);
/* After: takes in the children that ftrace followed meanwhile. */
void scope_catch_up(struct witness *witness, struct tracefs_instance *instance);
