/* The answer of `latency`, in each of its forms. `top` is the most entries of a list. */
#pragma once

#include "latency/latency.h"
#include "render/sheet.h"

void render_latency(struct sheet *sheet, const struct latency *latency, size_t top);
void render_latency_json(FILE *out, const struct latency *latency, size_t top);
/* A line for each stack, with its own time in nanoseconds: what flamegraph.pl reads. */
void render_folded(FILE *out, const struct functions *functions);
