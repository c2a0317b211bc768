/* Judges the evidence of `watch`, alone or together with the file that the capture's owner saved. */
#pragma once

#include "judge/judge.h"
#include "trace/reader.h"

/* `trace_path` may be NULL. A file from another capture is refused. */
bool examine_watch(const struct evidence *evidence, const char *trace_path, struct range range,
                   struct report *report, GError **error);
/* Opens the owner's file for the watched instance's records, with the ring's own times. */
struct trace_file *open_watched_trace(const struct evidence *evidence, const char *path,
                                      progress_function *progress, GError **error);
