/* Dynamic events: their definitions, and the kernel's own counts of their hits and misses. */
#pragma once

#include "evidence/evidence.h"

/* Sets `probe` in the events that are dynamic. */
void note_probe_definitions(GArray *events);

struct probe_profile {
	int64_t hits, misses;
};

/* One struct probe_profile for each event. */
GArray *read_probe_profiles(const GArray *events);
/* Notes the misses since `before`, and the uprobes that ftrace has on another file than the witness. */
void compare_probe_profiles(GArray *events, const GArray *before, const int64_t *witnessed);
