/* Takes one capture into a new bundle, and leaves the kernel as it was. */
#pragma once

#include "capture/journal.h"
#include "capture/plan.h"
#include "evidence/bundle.h"

struct record_observer {
	void (*started)(void);
	void (*progress)(int64_t elapsed_ns, struct progress progress);
	void (*notice)(const char *message);
};

/* A failure before the window opens leaves no bundle. */
bool record(const struct plan *plan, const struct record_observer *observer, struct bundle *bundle,
            GError **error);
