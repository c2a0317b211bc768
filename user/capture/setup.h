/* Configures our instance as the plan says, and writes what the kernel made of it into the evidence. */
#pragma once

#include "capture/instance.h"
#include "capture/plan.h"
#include "capture/tracefs.h"
#include "evidence/evidence.h"

/* The facts that are known before there is an instance. */
void begin_evidence(struct evidence *evidence, const struct plan *plan);
struct clock_reading read_clocks(int64_t trace);
/* Whether many records in a row can bear one stamp. */
bool is_coarse_clock(const char *clock);

/* Reads only: what the kernel would refuse is refused before anything is changed. */
bool check_plan(const struct plan *plan, GError **error);
/* A new instance; or the top level, if the plan or its tracer needs that. */
bool instance_for_plan(struct instance *instance, const struct plan *plan, GError **error);
/* Leaves tracing off and every event disabled. */
bool configure_instance(struct tracefs_instance *instance, const struct plan *plan, struct evidence *evidence,
                        GError **error);
/* An event that the kernel refuses stays in the manifest, as not witnessed. */
bool enable_events(struct tracefs_instance *instance, GArray *events, GError **error);
