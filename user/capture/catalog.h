/* From the user's -e patterns to the kernel's events. */
#pragma once

#include "capture/plan.h"
#include "evidence/evidence.h"

/* Appends struct event_facts, sorted by name, with name, id, format and filter. */
bool select_events(const GArray *selectors, GArray **events, GError **error);
/* Negative if there is no such event. */
int64_t event_id(const char *name);
/* The names of all events, by their IDs as pointers. */
GHashTable *index_event_names(void);
bool select_events_where(bool (*wanted)(const char *name, void *context), void *context, GArray **events,
                         GError **error);
