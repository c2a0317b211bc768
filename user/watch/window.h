/* Draws the window of a finished watch: COMMAND's first start and last stop are its edges. */
#pragma once

#include "watch/owner.h"

/* The edges' times, converted while the offset between the clocks is fresh. */
struct window {
	int64_t start_at, end_at; /* monotonic; 0 where the watch's own edge holds */
	int64_t start, end;       /* in the capture's clock, or UNKNOWN */
};

void window_update(struct window *window, const struct owner *owner);
/* How many of a CPU's paused firings lie outside the window, as things stand. */
int64_t window_excuses(const struct owner *owner, size_t cpu_index);
void window_close(const struct window *window, struct owner *owner);
