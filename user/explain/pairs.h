/* "This was submitted and has no completion: did it never complete?" */
#pragma once

#include "explain/matcher.h"

#define MOST_LISTED 10000

struct unmatched {
	const struct opening *opening;
	const struct pair_rule *rule;
	bool proven;           /* no-completion; else unknown */
	int64_t age;           /* at the end of the window; UNKNOWN if the clock cannot say */
	enum answer in_flight; /* it is no older than the longest pair that did complete */
	GArray *reasons;
};

struct pairing {
	const struct report *report;
	const struct pair_rules *rules;
	struct pair_counts counts;
	int64_t longest, mean; /* in nanoseconds, or UNKNOWN */
	int64_t no_completion, unknown, in_flight;
	GArray *unmatched; /* the earliest MOST_LISTED of each status, by time */
	char *advice;      /* the better capture, or NULL */
	GArray *findings;
};

/* The pairing points into the matcher. Fails if no record has the key. */
bool explain_pairs(const struct matcher *matcher, struct pairing *pairing, GError **error);
void pairing_clear(struct pairing *pairing);
