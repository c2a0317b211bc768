/* Puts bpf/cost.bpf.c around the witness and ftrace's probes, and gathers its samples. */
#pragma once

#include "analysis/measurement.h"
#include "experiment/rig.h"

struct brackets;

/* Starts the rig's witness and enables its events, since probes run in the order of their attachment. */
struct brackets *brackets_start(struct rig *rig, struct measurement *measurement, GError **error);
/* Takes the rig's instance and witness off too. */
void brackets_stop(struct brackets *brackets);

void brackets_open(struct brackets *brackets);
/* Ends a batch of samples. Returns the elapsed time at which the next one should end. */
int64_t brackets_end_batch(struct brackets *brackets, int64_t elapsed_ns);
void brackets_close(struct brackets *brackets);
