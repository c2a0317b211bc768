/* Finds the wake-up that cyclictest's break marker is about. */
#pragma once

#include "latency/window.h"

struct spike_finder *spike_finder_new(struct trace_file *file);
void spike_finder_free(struct spike_finder *finder);
/* True, with the window from the timer to the thread's reading of the clock, if this is the marker. */
bool spike_finder_take(struct spike_finder *finder, const struct clue *clue, struct window *spike);
