/*
 * Records with a latency tracer that swaps its rings. Nothing can be counted then, and only its worst case is
 * kept.
 */
#pragma once

#include "capture/instance.h"
#include "capture/workload.h"
#include "record/record.h"

struct worst_case {
	const struct plan *plan;
	struct tracefs_instance *instance; /* configured, with tracing off */
	struct workload *workload;
	struct evidence *evidence;
	const struct bundle *bundle;
	int signals;
};

bool record_worst_case(const struct worst_case *capture, GError **error);
