/* Prices the choices that no bracket can tell apart, by timing a loop of system calls with each. */
#pragma once

#include "analysis/measurement.h"
#include "experiment/rig.h"

/* Fills in measurement->reference. What this kernel cannot do stays without an estimate. */
bool measure_reference(struct lab *lab, struct measurement *measurement, GError **error);
bool measure_tracer(struct lab *lab, const struct plan *plan, struct reference *reference, GError **error);

/*
 * For `record`, in about 10 ms, once the capture is over and its rings are read: it changes the instance. The
 * top level and tracers get no tariff. Before the capture, its probes would cost a grace period.
 */
void measure_tariff(struct tracefs_instance *instance, struct evidence *evidence);
