/* The columns of one line of ftrace's text. Lines are NUL-terminated. */
#pragma once

#include "trace/reading.h"

#define NO_PID (-1)

struct columns {
	struct slice prefix; /* what stands before the task: trace-cmd's instance, or printk's time */
	struct slice task, flags;
	int pid, cpu;
	int64_t time;       /* or UNKNOWN */
	int64_t resolution; /* of the time in nanoseconds, or 0 for ticks */
	const char *rest;
};

/* A line of the usual or the latency format. *dash is where the last line had its PID's dash, and is updated.
 */
bool parse_columns(const char *line, const char *end, size_t *dash, struct columns *columns);
/* The time and the CPU of a function_graph line, and its task and flags where it has them. */
bool parse_graph_columns(const char *line, struct columns *columns);

enum graph_shape {
	GRAPH_UNKNOWN,
	GRAPH_ARROW, /* an interrupt begins or ends: no record */
	GRAPH_ENTRY,
	GRAPH_LEAF,
	GRAPH_EXIT,
	GRAPH_COMMENT
};

struct graph_step {
	enum graph_shape shape;
	struct slice text; /* the function, or the comment */
	int depth;
	int64_t duration;
};

/* What follows those columns: the duration, then the call. */
struct graph_step parse_graph_step(const char *at, const char *end);
