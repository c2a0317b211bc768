/* The facts of one capture. No verdict is ever stored. docs/bundle.md describes each field. */
#pragma once

#include "evidence/qualification.h"
#include "evidence/tariff.h"

#define EVIDENCE_FORMAT 1
#define MOST_EVENT_ID 65535

struct event_facts {
	char *name; /* system:event */
	int64_t id;
	char *format;
	char *filter;
	char *rejected_filter; /* what the owner of a watched capture wrote, and the kernel refused */
	char *probe;           /* a dynamic event's definition */
	int64_t probe_misses;  /* hits that the kernel gave to neither ftrace nor the witness */
	char *unwitnessed;     /* why BPF could not count it */
	bool can_park;         /* checkpoint.parked counts the tasks between its count and its record */
	bool preemptible;      /* a task could be preempted between its count and its record */
	bool by_tracer;        /* a tracer's records: it is no event of tracefs */
	int64_t function_start,
		function_size;  /* of those, the ones of this function; the address lacks its top bit */
	bool conditional;       /* a depth or an option may leave a call out */
	bool part_time;         /* the owner of a watched capture had it disabled for part of the window */
	bool has_namesake;      /* in another system; known only while recording */
	int64_t shared_program; /* indexes checkpoint.blind if one program counts it with others; else UNKNOWN
	                         */
};

/* How the recording kernel reads a filter, where kernels differ. */
struct filter_dialect {
	int64_t cpu_count;
	bool digit_starts_literal; /* a glob that begins with a digit is no glob */
	bool suffix_ends_array;    /* "*x" is matched at the end of an array, not of the text in it */
	bool class_takes_nul; /* [!x] matches the end of the text, and the glob goes on into what follows */
	bool large_cpu_fails; /* a number that is no CPU fails even != CPUS{} */
	bool stale_strings;   /* a string that cannot be read is taken to be the last one that could */
	bool probes_fault;    /* a system call's probe may fault the user's string in */
};

struct clock_reading {
	int64_t trace, boot_ns, wall_ns;
};

struct command_facts {
	char **argv;
	char *user;
	int64_t exit_status, signal; /* UNKNOWN unless it ended that way */
	bool stopped_by_recorder;
};

/* Something that another process did to the capture. */
struct change {
	int64_t time;
	char *file;   /* within the instance; or "recorder" */
	char *action; /* written, opened or stopped; under `watch` also what came of it, such as enabled */
	char *by;     /* the process, if it still held the file */
};

struct manifest {
	char *recorder, *kernel, *kernel_build, *machine;
	char **kernel_config;
	char *instance, *tracer, *clock, *mode, *cpu_mask;
	char **options;
	bool overwrite, coarse_clock, follows_children;
	bool until_stopped;
	char **functions, **not_functions, **graph_functions;
	int64_t graph_depth;
	int64_t max_latency_ns; /* of a latency tracer; 0 if it saw none */
	int64_t page_size;
	GArray *pids, *notrace_pids; /* the PID scope */
	GArray *events;              /* struct event_facts */
	struct filter_dialect dialect;
	char **readers;
	struct clock_reading start, end;
	struct command_facts command;
};

/* The ring's own statistics for one CPU, since it was created or last reset. */
struct ring_counts {
	int64_t committed, overrun, dropped, commit_overrun, read;
};

/* Since the checkpoint before. */
struct firings {
	int64_t event; /* an index of manifest.events */
	int64_t fired;
	int64_t excluded;  /* of those, outside the filter or the PID scope */
	int64_t undecided; /* of those, neither known to be outside nor inside */
	int64_t skipped;   /* of those, the ones that the kernel counted in place of the witness */
	int64_t paused;    /* of the others, the ones that `watch` saw fire while tracing was off */
};

#define SHARED_PROGRAMS 4

/* What `watch` adds to a checkpoint. Its ring counts run on through resets. */
struct watch_notes {
	int64_t last_stamp;     /* of the newest record */
	int64_t cleared;        /* unread records that resets have destroyed so far */
	int64_t on_reader_page; /* records that the ring cannot overwrite */

	/* Since the checkpoint before. */
	int64_t raced;  /* at most this many were recorded although a switch seemed to be against them */
	bool uncounted; /* an event was enabled and not witnessed */
	bool reset, reset_running; /* the second: while tracing was on and an event enabled */
	bool contested;            /* two consumers had the ring open */
};

/* One CPU's counters at one instant. Its records up to `time` came before that instant. */
struct checkpoint {
	int64_t cpu, time;
	int64_t doubt;  /* at most this many firings may be on the wrong side; UNKNOWN if there is no bound */
	int64_t parked; /* the same, for the events that can park only */
	bool settled;   /* firings of preemptible events are placed too, as at the window's edges */
	int64_t ahead;  /* firings in the ring before `time` that a settled edge placed after it */
	struct ring_counts ring;
	bool ring_off, offline;
	int64_t ring_pages, ring_swaps, clock;
	GArray *blind;   /* firings that each shared program missed since the checkpoint before */
	GArray *firings; /* struct firings, in the order of events; none that are all 0 */
	int64_t leeway; /* at most this many of those were counted just before a switch turned against them */
	struct watch_notes watch;
};

struct cpu_facts {
	int64_t cpu;
	bool masked;
	int64_t buffer_kb;
	char *stats_before, *stats_after;
	struct ring_counts last_ring; /* after the last read */
	int64_t drained;              /* records that the collector took from the ring */
	int64_t trimmed_before, trimmed_within,
		trimmed_after; /* of those, outside the window; by ring position */
	bool gap_at_end;       /* the ring flagged a gap after the last record that was kept */
	int64_t slowest_write_ns;
	char *error;
	int64_t strays, crossings; /* firings that may have moved to another CPU, and over the CPU mask */
	int64_t head_bytes, tail_offset; /* the stretches of the spool that the edges can fall in */
	GArray *checkpoints;
};

/* Records of this task and event that are later than `stamp` lie after the edge. */
struct cut {
	int64_t pid, event_id, stamp;
};

struct edge {
	int64_t opened; /* every record up to this time lies before the edge */
	GArray *cuts;
};

/* What a trace.dat needs besides the events' formats. */
struct trace_layout {
	char *header_page, *header_event;
	char **ftrace_formats;
};

struct evidence {
	int64_t format, capture_id;
	bool finished;
	char *ended_by; /* command, duration, signal, stopped or disk */
	struct manifest manifest;
	GArray *cpus;    /* struct cpu_facts, ascending */
	GArray *changes; /* struct change */
	GArray *recorder_pids;
	int64_t uncovered_firings; /* on CPUs that were plugged in during the capture */
	struct edge start_edge, end_edge;
	struct trace_layout layout;
	char *trace_digest, *checkpoints_digest;
	struct tariff tariff;
	struct qualification qualification;

	/* Found on opening the bundle, not stored. */
	char *damage;
	bool trace_differs;
};

extern const struct shape evidence_shape, manifest_shape, event_shape, checkpoint_shape;

void evidence_clear(struct evidence *evidence);
#define auto_evidence __attribute__((cleanup(evidence_clear))) struct evidence

/* Keeps the first few hundred and the last. */
const struct change *add_change(struct evidence *evidence, int64_t time, const char *file, const char *action,
                                const char *by);

/* An event's name without its system. */
const char *bare_name(const char *name);
/* The ID in an event's format file. Negative if there is none, or `format` is NULL. */
int64_t format_id(const char *format);
bool manifest_has_option(const struct manifest *manifest, const char *option);

struct cpu_facts *evidence_cpu(const struct evidence *evidence, int64_t cpu);
bool ring_restarted(const struct ring_counts *before, const struct ring_counts *after);
/* Adds what the counters gained. After a reset they count from 0. */
void add_ring_growth(struct ring_counts *sum, const struct ring_counts *before,
                     const struct ring_counts *after);

/* Whether `watch` gathered it, beside a capture that somebody else took. */
bool evidence_is_watched(const struct evidence *evidence);
/* Whether it holds only the worst case that a latency tracer kept, and so no checkpoint. */
bool evidence_is_worst_case(const struct evidence *evidence);
bool evidence_clock_changed(const struct evidence *evidence);
/* Checks what the judge takes for granted. */
bool evidence_validate(const struct evidence *evidence, GError **error);
