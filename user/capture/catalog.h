/* From the user's -e patterns to the kernel's events. */
#pragma once

#include "capture/plan.h"
#include "evidence/evidence.h"

/* Appends struct event_facts, sorted by name, with name, id, format and filter. */
bool select_events(const GArray *selectors, GArray **events, GError **error);
bool select_events_where(bool (*wanted)(const char *name, void *context), void *context, GArray **events,
                         GError **error);
