/* Questions to a report of `latency`. */
#pragma once

#include "support/reports.h"

/* The first entry of a list with this name, or NULL. */
json_t *find_named(const json_t *json, const char *list, const char *name);
/* The same, and there must be one. */
json_t *named(const json_t *json, const char *list, const char *name);
/* The `ns` of all the list's entries with this name, which is a glob. */
int64_t time_of(const json_t *json, const char *list, const char *name);

/* Every split adds up, no part exceeds its whole, and histograms hold what they count. */
void expect_sound_latency(const json_t *report);
