/* The one path from a stored bundle to a report. */
#pragma once

#include "evidence/bundle.h"
#include "judge/judge.h"

/*
 * `from` and `to` are times as the trace prints them, or NULL. The report points into the evidence. A bundle
 * whose recorder died gets its trace.dat here.
 */
bool examine_bundle(const struct bundle *bundle, const char *from, const char *to, struct evidence *evidence,
                    struct report *report, GError **error);
