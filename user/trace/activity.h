/* How many records each CPU has in each slice of a window. */
#pragma once

#include "trace/reader.h"

struct activity {
	struct range window;
	int64_t slice; /* the length of each */
	size_t slices;
	_Atomic int64_t *counts[MOST_CPUS]; /* NULL for a CPU that is not counted */
};

/* With at most `most_slices`, none shorter than `resolution`. */
struct activity *activity_new(struct range window, size_t most_slices, int64_t resolution);
void activity_add_cpu(struct activity *activity, int64_t cpu);
bool activity_count(struct activity *activity, struct trace_file *file, GError **error);
void activity_free(struct activity *activity);
