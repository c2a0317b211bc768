/* Prices the choices that no bracket can tell apart, by timing a loop of system calls with each. */
#pragma once

#include "analysis/measurement.h"
#include "capture/rig.h"

/* Fills in measurement->reference. What this kernel cannot do stays without an estimate. */
bool measure_reference(struct lab *lab, struct measurement *measurement, GError **error);
