/* Calls and their times, from the records of the function and function_graph tracers. */
#pragma once

#include "latency/clues.h"
#include "latency/cover.h"

#define DEEPEST_FRAME 256
#define MOST_STACKS 1000000

/* A whole frame. It is reference counted, since a caller's path holds it too. */
struct call {
	const char *function, *task;
	int pid, cpu;
	int64_t start; /* UNKNOWN in a file with no times */
	int64_t total, self, switched_out;
	struct call *child; /* the longest, if it took no less than the frame's own time */
};

struct function {
	const char *name;
	int64_t hits;     /* the function tracer's records, which have no times */
	int64_t broken;   /* frames with a gap inside, or with one end lost */
	int64_t partial;  /* frames that began before the trace or ended after it */
	int64_t unproven; /* whole frames outside the intervals that are proven whole */

	/* Of whole frames. The time of a recursive call counts once. */
	int64_t total, self, switched_out;
	struct distribution durations;
	struct call *slowest;
};

/* One distinct stack. The outermost of each is named after its task. */
struct stack {
	const struct stack *caller;
	const char *name;
	int64_t self;
};

struct functions {
	const struct ground *ground;
	struct trace_file *file;
	int only_pid;              /* or negative */
	const char *only_function; /* whose calls to rank; NULL for the outermost ones */
	bool timed;                /* its records, in nanoseconds like the durations */
	bool sees_switches;

	GHashTable *by_name, *threads;
	GArray *cpus;
	int64_t marks;

	struct ranking slowest; /* struct call */
	GHashTable *stacks;     /* a set of struct stack; NULL unless they are wanted */
	bool stacks_cut;
	int64_t whole, broken, partial, unproven, hits;
};

struct function_choice {
	int only_pid;
	const char *only_function;
	size_t most_calls;
	bool stacks;
};

void functions_init(struct functions *functions, const struct ground *ground, struct trace_file *file,
                    struct function_choice choice);
void functions_take(struct functions *functions, const struct clue *clue);
void functions_finish(struct functions *functions, int64_t end);
void functions_clear(struct functions *functions);

/* By total time, then by calls. */
GPtrArray *heaviest_functions(const struct functions *functions);

/* Those that are neither broken nor partial. */
static inline int64_t function_calls(const struct function *function)
{
	return function->durations.count + function->hits;
}
