/* Where the time went in a stored trace. docs/latency.md says what each figure means. */
#pragma once

#include "examine/examine.h"
#include "latency/functions.h"
#include "latency/steps.h"
#include "trace/clock.h"

struct latency_choice {
	size_t most_listed; /* requests */
	int only_pid;       /* or negative */
	const char *only_function;
	bool accept_unproven, stacks;
};

struct latency {
	const struct report *report;
	struct clock_traits clock;
	bool proven; /* all the time that is not unknown lies in intervals that are proven whole */

	struct ground ground;
	struct decoder decoder;
	struct scheduler scheduler, window_scheduler;
	struct functions functions;
	struct window_finder finder;

	/* In the order of their weight. */
	GPtrArray *tasks, *groups, *heaviest;
	GArray *findings;
};

/* It starts zeroed, must not move, points into the examination, and needs clearing even after a failure. */
bool analyse_latency(const struct examination *examination, struct latency_choice choice,
                     struct latency *latency, GError **error);
void latency_clear(struct latency *latency);
#define auto_latency __attribute__((cleanup(latency_clear))) struct latency

/* For analyse_latency. */
void state_latency_findings(struct latency *latency);
