/* The records that bear on latency, decoded alike from binary and from text. */
#pragma once

#include "latency/tallies.h"
#include "trace/marker.h"

enum clue_kind {
	CLUE_OTHER,
	CLUE_GAP, /* the file's own mark of loss */
	CLUE_SWITCH,
	CLUE_WAKING,
	CLUE_WAKEUP,
	CLUE_WAKEUP_NEW,
	CLUE_MIGRATION,
	CLUE_INTERRUPT_ENTRY,
	CLUE_INTERRUPT_EXIT,
	CLUE_NMI, /* one record, after its handler */
	CLUE_MARKER,
	CLUE_TIMER_START,
	CLUE_TIMER_EXPIRY,
	CLUE_FUNCTION,
	CLUE_GRAPH_ENTRY,
	CLUE_GRAPH_EXIT,
	CLUE_STACK,
	CLUE_TRACER_WAKEUP, /* these two are the wakeup tracers' own */
	CLUE_TRACER_SWITCH,
	CLUE_TIMERLAT,
	CLUE_OSNOISE,
	CLUE_NOISE, /* one stretch of noise that the osnoise tracer measured */
	CLUE_KINDS
};

/* Why a task left its CPU. */
enum departure {
	PREEMPTED,
	SLEEPS,
	SLEEPS_UNINTERRUPTIBLY,
	DIES
};

/* A pair of entry and exit events. */
struct interrupt_family {
	struct party party; /* of an interrupt that has no name of its own */
	bool exits_seen;
};

struct named_pid {
	int pid;
	struct slice name;
};

struct clue {
	enum clue_kind kind;
	const struct trace_record *record;
	int64_t time; /* never less than the last one's; 0 in a file with no times */
	bool late;    /* its own time is much less */
	int cpu, pid;

	struct named_pid task; /* switched in, woken or moved */
	struct named_pid previous;
	enum departure departure;
	int target_cpu; /* or negative */

	struct interrupt_family *family;
	const struct party *interrupt;

	struct slice text; /* of a marker */
	struct trace_call call;
	int64_t timer;  /* which one, or the number of a sample */
	int64_t value;  /* when a timer is due or ran, in its own clock; how long an NMI, a latency or noise
	                   was */
	bool in_thread; /* of a timerlat sample */
};

/* Owns the parties that stand for interrupts, so it must outlast every tally of them. */
struct decoder {
	struct trace_file *file;
	GArray *layouts;
	GHashTable *families, *handlers, *softirqs;
	unsigned serials;
	/* Instances repeat each other's records, so each kind is taken from the first that has it. */
	int instances[CLUE_KINDS];
	bool repeats_skipped, has_interrupts;
	struct clue clue;
};

void decoder_init(struct decoder *decoder, struct trace_file *file);
void decoder_clear(struct decoder *decoder);

typedef void clue_function(void *context, const struct clue *clue);
/* One pass over the records within the range, by time. */
bool read_clues(struct decoder *decoder, struct range range, clue_function *take_clue, void *context,
                GError **error);
