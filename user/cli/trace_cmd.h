/* What a trace-cmd command line is going to record. */
#pragma once

#include "capture/plan.h"

/*
 * Fills in the plan's instance and events from its COMMAND, where the user gave none and COMMAND is
 * trace-cmd.
 */
void learn_from_trace_cmd(struct plan *plan);
