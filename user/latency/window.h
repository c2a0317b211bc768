/* The worst window of a latency tracer, or the spike that cyclictest stopped at. */
#pragma once

#include "latency/clues.h"
#include "latency/cover.h"

#define NS_PER_US INT64_C(1000)
#define MOST_STEPS 10
#define MOST_MOMENTS 5
#define MOST_TENURES 200

/* A later kind takes the place of an earlier one. */
enum window_kind {
	WINDOW_NONE,
	WINDOW_CRITICAL, /* interrupts or preemption were off */
	WINDOW_WAKEUP,
	WINDOW_NOISE,
	WINDOW_TIMERLAT,
	WINDOW_CYCLICTEST
};

struct moment {
	const char *what;
	int64_t time;
};

/* A record in a few words: a function and its caller, or an event and its subject. */
struct place {
	const char *name, *detail;
};

/* The time between two records that follow each other. */
struct step {
	struct place from, to;
	const char *task;
	int64_t start, length;
};

/* Texts may be NULL, and numbers UNKNOWN. */
struct window {
	enum window_kind kind;
	const char *tracer;
	int64_t length, start, end;
	bool estimated; /* the length is not the kernel's own figure, or the start is not the timer's */
	int64_t cpu, pid;
	const char *task, *began_in, *ended_in;
	int64_t limit; /* cyclictest's */
	int64_t unknown;
	bool proven;                         /* the rest of it is */
	struct moment moments[MOST_MOMENTS]; /* up to the first that has no name */

	struct ranking steps; /* struct step */
	struct shares ran;
	GArray *timeline; /* struct tenure; the first MOST_TENURES */
	int64_t tenures;
};

/* What the sampling tracers measured all along. */
enum sample_kind {
	SAMPLE_TIMER_IRQ,
	SAMPLE_TIMER_THREAD,
	SAMPLE_NOISE,
	SAMPLE_KINDS
};

struct window_finder {
	const struct ground *ground;
	struct trace_file *file;
	int64_t maximum; /* the kernel's, or UNKNOWN */
	GPtrArray *closers;
	GArray *cpus;
	struct window waking;
	struct spike_finder *spikes;

	struct window worst;
	struct distribution samples[SAMPLE_KINDS];
};

/* Whether the tracer keeps only its worst window, so that the trace is no timeline. */
bool keeps_only_the_worst(const char *tracer);
/* As the bundle or the file names it, or NULL. */
const char *tracer_name(const struct ground *ground, const struct trace_file *file);

void window_finder_init(struct window_finder *finder, const struct ground *ground, struct trace_file *file);
void window_finder_take(struct window_finder *finder, const struct clue *clue);
void window_finder_finish(struct window_finder *finder);
void window_finder_clear(struct window_finder *finder);

/* NULL for the address 0, which a kernel without frame pointers gives for a caller's caller. */
const char *real_function(const char *name);
struct window blank_window(enum window_kind kind);
/* Does nothing if the time is UNKNOWN. */
void add_moment(struct window *window, const char *what, int64_t time);

static inline bool is_tracers_maximum(const struct window *window)
{
	return window->kind == WINDOW_CRITICAL || window->kind == WINDOW_WAKEUP;
}
