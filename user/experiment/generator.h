/* A thread on each CPU that writes numbered records of its own into a rig, and reads them back. */
#pragma once

#include "analysis/ladder.h"
#include "experiment/rig.h"

struct generator;

/* It runs on the CPUs that the rig records and this process may use. The size is met as nearly as can be. */
struct generator *generator_start(struct rig *rig, int64_t record_bytes, GError **error);
void generator_stop(struct generator *generator);

/* Writes `count` records on each CPU, in `portions` spread evenly over `span_ns`. */
void generator_write(struct generator *generator, int64_t count, int64_t portions, int64_t span_ns);
/* Once the rig is switched off. Appends a struct cpu_trial for each CPU. */
bool generator_check(struct generator *generator, GArray **trials, GError **error);
/* In the ring, as the last check found them; 0 before one came back. */
int64_t generator_record_bytes(const struct generator *generator);
