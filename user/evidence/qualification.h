/* What `qualify` found a set-up to take, as its JSON gives it and as a bundle stores it. */
#pragma once

#include "base/fields.h"

struct qualification {
	char *kernel, *clock, *mode; /* all NULL in a capture that has none */
	GArray *generator_cpus;
	int64_t buffer_kb, record_bytes, ring_records;
	int64_t step_ns, burst_ns;   /* how long a rate was held, and how much of it came at once */
	int64_t lossless_rate_per_s; /* on each CPU; UNKNOWN if every rate lost records */
};

extern const struct shape qualification_shape;

/* It needs clear_fields even after a failure. */
bool qualification_load(const char *path, struct qualification *qualification, GError **error);
