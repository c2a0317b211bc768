/* Gathers what `qualify` reports. */
#pragma once

#include "analysis/ladder.h"
#include "experiment/rig.h"

/* The caller sets step_ns and budget_kb. */
bool run_trials(struct lab *lab, const struct plan *plan, struct ladder *ladder, GError **error);
