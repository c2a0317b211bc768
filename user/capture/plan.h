/* What the user asked to record. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

#define MOST_BUFFER_KB (16 * MB)

/* One -e, with the -f after it. */
struct selector {
	const char *pattern, *filter;
	bool exclude;
	bool optional; /* it may match nothing */
};

struct plan {
	GArray *selectors;
	const char *instance, *output, *mode, *clock, *user;
	const char *qualification;      /* the file, or NULL */
	int64_t buffer_kb, duration_ns; /* 0 for the default */
	struct cpu_set *cpu_mask;       /* or NULL */
	GPtrArray *options;
	GArray *pids; /* int64_t, in the recorder's PID namespace */
	bool follow_command;
	const char *tracer;                                     /* or NULL */
	GPtrArray *functions, *not_functions, *graph_functions; /* globs; NULL if there are none */
	int64_t graph_depth;                                    /* 0 for no limit */
	bool top_level, until_stopped, clock_given;
	char **command;
	bool json; /* so COMMAND writes to stderr in place of stdout */
	uid_t owner;
	gid_t group;
};
