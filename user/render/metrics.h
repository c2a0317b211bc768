/* The vitals of `watch` in Prometheus's text format. docs/watch.md lists the metrics. */
#pragma once

#include "analysis/vitals.h"

/* Replaces the file at once. */
bool write_metrics(const char *path, const struct vitals *vitals, GError **error);
