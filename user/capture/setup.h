/* Configures our instance as the plan says, and writes what the kernel made of it into the evidence. */
#pragma once

#include "capture/plan.h"
#include "capture/tracefs.h"
#include "evidence/evidence.h"

/* Reads only: what the kernel would refuse is refused before anything is changed. */
bool check_plan(const struct plan *plan, GError **error);
/* Leaves tracing off and every event disabled. */
bool configure_instance(struct tracefs_instance *instance, const struct plan *plan, struct evidence *evidence,
                        GError **error);
/* An event that the kernel refuses stays in the manifest, as not witnessed. */
bool enable_events(struct tracefs_instance *instance, GArray *events, GError **error);
