/* Which events make a pair, and by which fields. */
#pragma once

#include "explain/explain.h"

#define MOST_KEY_FIELDS 4
#define PRESET_NAMES "block, irq, softirq, workqueue or syscall"

struct pair_key {
	char *begin[MOST_KEY_FIELDS], *end[MOST_KEY_FIELDS];
	size_t count;
	bool per_cpu, per_task; /* both ends are on one CPU, or in one task */
	bool proven;            /* the kernel is known to keep it from begin to end */
};

struct pair_rule {
	struct subject begin, end;
	const char *cancel; /* an event after which the begin fires anew, or NULL */
};

struct pair_rules {
	struct pair_key key;
	GArray *rules; /* struct pair_rule; one for each system call, or else just one */
	GStringChunk *names;
};

/* Either `preset`, or `begin` and `end`. `key` may be NULL for a pair that has a preset. */
struct pair_request {
	const char *preset, *begin, *end, *key;
};

/* Whatever can be refused before a trace is read. */
bool check_pair_request(const struct pair_request *request, GError **error);
/* The rules need clearing even after a failure. */
bool find_pair_rules(const struct report *report, const struct pair_request *request,
                     struct pair_rules *rules, GError **error);
void pair_rules_clear(struct pair_rules *rules);
