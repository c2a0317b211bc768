/* ftrace's tracers: which there are, and how one is set up. */
#pragma once

#include "capture/plan.h"
#include "capture/tracefs.h"
#include "evidence/evidence.h"

/* Both take NULL. The second kind swaps its ring for each new maximum, and keeps only the worst case. */
bool traces_functions(const char *tracer);
bool keeps_worst_case(const char *tracer);

/* Reads only. */
bool check_tracer(const struct plan *plan, GError **error);
/* The plan's, unless the tracer works with no other than the top level's. */
char *tracer_clock(const struct plan *plan, struct tracefs_instance *instance);
/* Whether the kernel has the plan's tracer, or its settings, only at the top level. */
bool tracer_needs_top_level(const struct plan *plan, struct tracefs_instance *instance);
/* Tracing must be off, and nobody may have the ring open. */
bool start_tracer(struct tracefs_instance *instance, const struct plan *plan, GError **error);
/* Adds the tracer's own records to the manifest's events. */
void add_tracer_events(struct tracefs_instance *instance, const struct plan *plan, struct manifest *manifest);
/* Saving a record of every function would make more records than it saves. */
bool hide_recorder(struct tracefs_instance *instance, const struct plan *plan,
                   const struct evidence *evidence, GError **error);
bool reset_max_latency(struct tracefs_instance *instance, const char *tracer, GError **error);
/* 0 if the tracer keeps no maximum. */
int64_t read_max_latency(struct tracefs_instance *instance, const char *tracer);
