/* Stands beside somebody else's capture, touches nothing, and writes what it saw into a new bundle. */
#pragma once

#include "analysis/vitals.h"
#include "capture/plan.h"
#include "evidence/bundle.h"

#define USUAL_INTERVAL_NS NS_PER_S

struct watch_observer {
	void (*started)(const struct vitals *vitals);
	void (*changed)(const struct change *change);
	/* After each interval, and at the end. */
	void (*measured)(const struct vitals *vitals);
};

/* The plan's events are attached before COMMAND starts; any other is once its owner enables it. */
bool watch(const struct plan *plan, int64_t interval_ns, const struct watch_observer *observer,
           struct bundle *bundle, GError **error);
