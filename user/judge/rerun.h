/*
 * The `record` command that would settle what a trace leaves open. Names from a trace are quoted for a shell.
 */
#pragma once

#include "judge/judge.h"

/* For the events that the report has records of. */
char *command_to_record(const struct report *report);
/* For these events, a NULL-terminated list, with this -b unless it is UNKNOWN. */
char *command_to_record_events(const char *const *events, int64_t buffer_kb);
