/* Gathers what `overhead` reports. */
#pragma once

#include "analysis/measurement.h"
#include "experiment/rig.h"

/* The caller sets runs_wanted and witness_in_runs. The run with the brackets is the others' warm-up. */
bool measure_overhead(struct lab *lab, const struct plan *plan, struct measurement *measurement,
                      GError **error);
