/* Reads a window's records once more, for its largest steps and for what ran in it. */
#pragma once

#include "latency/tasks.h"
#include "latency/window.h"

/* The window points to the parties of `scheduler`, which starts zeroed and needs clearing afterwards. */
bool describe_window(struct window *window, const struct ground *ground, struct decoder *decoder,
                     struct scheduler *scheduler, GError **error);
