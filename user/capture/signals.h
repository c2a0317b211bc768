/* Signals as requests, read from a descriptor, so that every way out cleans up. */
#pragma once

#include <signal.h>

enum signal_news {
	TOLD_TO_STOP = 1,
	WAS_SUSPENDED = 2
};

/*
 * Returns a descriptor that is readable after a signal or a child's end. SIGPIPE and SIGXFSZ become errors.
 */
int catch_signals(sigset_t *old_mask);
unsigned read_signals(int fd);
