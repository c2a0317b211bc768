/*
 * The records of any stored trace: trace.dat of version 6 or 7, or ftrace's text in any of its forms.
 * docs/checking.md lists the forms and the limits.
 */
#pragma once

#include "trace/stats.h"

#define MOST_INSTANCES 64
#define MINOR_BITS 20 /* of a device number in a record */

/* Bytes of a record, not terminated. They last until the cursor moves. */
struct slice {
	const char *start;
	size_t size;
};

enum record_kind {
	RECORD_EVENT,       /* a tracepoint or a probe */
	RECORD_MARKER,      /* trace_marker; see trace_marker_text */
	RECORD_FUNCTION,    /* these three: see trace_call */
	RECORD_GRAPH_ENTRY, /* a leaf call in text gives an entry and an exit, both at the entry's time */
	RECORD_GRAPH_EXIT,
	RECORD_STACK,
	RECORD_TRACER, /* whatever else ftrace writes itself: wakeup, context_switch, timerlat, bprint... */

	/* From here on they are marks, not records. A mark has no event, and comes where the file has it. */
	MARK_LOST,    /* the ring overwrote `lost` records of this CPU, before its next one */
	MARK_STARTED, /* "CPU n buffer started": some CPU's ring overran, and this CPU's records begin here */
	MARK_DAMAGED, /* records of this CPU cannot be read here */
	MARK_CUT,     /* the rest is cut off: of this CPU, or of all if `cpu` is negative */
};

struct trace_event {
	char *name;       /* system:name where the file tells the system, else the bare name */
	const char *bare; /* within `name` */
	enum record_kind kind;
	size_t index; /* in trace_file.events: a key for the caller's own table */
	int64_t id;   /* UNKNOWN in text */
	char *format; /* NULL in text */
	struct event_details *details;
};

struct trace_record {
	enum record_kind kind;
	const struct trace_event *event;
	int64_t time; /* UNKNOWN throughout a file that is not `timed`. A mark's is near its neighbours' */
	int cpu, instance;
	int pid;      /* negative where function_graph text does not tell */
	int64_t lost; /* of MARK_LOST; UNKNOWN if the file gives no number */

	/* The binary record, or the text after the event's name. */
	struct slice body;
	/* Only text has these. */
	struct slice task, flags;
	int depth;
	int64_t duration;
};

/* One CPU's statistics, as the recorder saved them. */
struct trace_cpu {
	int64_t cpu;
	bool has_stats;
	struct ring_counts stats;
};

struct trace_instance {
	char *name;   /* "" is the top level */
	char *clock;  /* for clock_traits; see CLOCK_UNNAMED */
	GArray *cpus; /* struct trace_cpu: those that a trace.dat names, ascending; none in text */
};

/* The header of the latency format. Texts are NULL and numbers UNKNOWN where it has none. */
struct latency_header {
	bool present;
	int64_t latency_us, cpu, pid;
	char *task, *started_at, *ended_at;
};

/* In text, events and instances are added as they are met, and the counts are final after a whole pass. */
struct trace_file {
	char *path;
	char *format; /* such as "trace.dat 7, zstd" or "text, gzip" */
	bool is_text;
	bool timed;                       /* function_graph text may have no time column */
	int64_t resolution;               /* of its times */
	char *kernel, *tracer, *recorder; /* NULL if the file does not say */
	const char *clock;                /* of the instances that are read */
	bool mixed_clocks;                /* they differ, and so `clock` names none */
	int64_t cpu_count;                /* UNKNOWN if the file does not say */
	int64_t capture_id;
	GArray *instances; /* struct trace_instance */
	GPtrArray *events; /* struct trace_event; a trace.dat may describe many that it has no record of */

	struct latency_header latency;
	int64_t announced, written; /* a text header's entries-in-buffer/entries-written, or UNKNOWN */
	int64_t stray_lines, first_stray_line; /* between records, and not understood */
	bool open_end;                         /* the last line is a record, and has no newline */
	bool header_cut;                       /* a trace.dat ends before it has said where all records are */

	struct reading *reading;
};

/* Called from any thread as bytes are read; `done` equals `total` at the end of each pass. */
typedef void progress_function(int64_t done, int64_t total);

struct trace_options {
	const char *instance; /* read only this one; NULL for all */
	bool one_pass;        /* lets text from a pipe be read without a temporary copy */
	bool ring_times; /* leave out the offset and scale that trace-cmd's --date and --tsc2nsec store */
	progress_function *progress;
};

/* `path` may be "-". A file that is no trace is refused, with what it looks like. `options` may be NULL. */
struct trace_file *trace_open(const char *path, const struct trace_options *options, GError **error);
/* Takes over the descriptor. `path` is for messages. */
struct trace_file *trace_open_fd(int fd, const char *path, const struct trace_options *options,
                                 GError **error);
void trace_close(struct trace_file *file);
#define auto_trace_file __attribute__((cleanup(trace_close_at))) struct trace_file *
void trace_close_at(struct trace_file **file);

/*
 * A stream holds all the records of some CPUs, each CPU's in ring order: one CPU of one instance in a
 * trace.dat, and everything in text. Different streams may be read by different threads.
 */
size_t trace_stream_count(const struct trace_file *file);
struct trace_cursor *trace_read_stream(struct trace_file *file, size_t stream);
/* Calls `job` for each stream, from as many threads as this machine has CPUs, until one fails. */
typedef bool stream_job(void *context, size_t stream, GError **error);
bool trace_each_stream(struct trace_file *file, stream_job *job, void *context, GError **error);
/* All streams by time; text in the order of its lines. Text bears one cursor at a time. */
struct trace_cursor *trace_read_merged(struct trace_file *file);
/* NULL at the end. The record lasts until the next call. */
const struct trace_record *trace_next(struct trace_cursor *cursor);
/* Frees the cursor. False if reading stopped early, at an I/O error or a limit. */
bool trace_finish(struct trace_cursor *cursor, GError **error);

static inline bool is_mark(const struct trace_record *record)
{
	return record->kind >= MARK_LOST;
}

/* Whether `name`, with or without its system, is this event's. */
bool trace_event_is(const struct trace_event *event, const char *name);
/* The same for two names, of which either may lack its system. */
bool event_name_is(const char *one, const char *other);

/*
 * Look a field up once for each event, by its name in the format file; common_pid and common_cpu work too.
 * The result lasts as long as the file. It is NULL if the format lacks the field. Text has no formats, so
 * there it is never NULL, and reading it may fail. Text yields what is printed as name=value or name: value,
 * and the fields of the scheduler's, block, workqueue, system call and tracers' own layouts.
 */
const struct trace_field *trace_field(struct trace_file *file, const struct trace_event *event,
                                      const char *name);
/* The names of a format's own fields, or NULL. Free with g_strfreev. */
char **trace_field_names(const struct trace_event *event);
/* Both bear a NULL field. Text may print a number as a word, as prev_state=S: then only trace_text has it. */
bool trace_number(const struct trace_record *record, const struct trace_field *field, int64_t *value);
bool trace_text(const struct trace_record *record, const struct trace_field *field, struct slice *text);

/* Without its newline. */
struct slice trace_marker_text(struct trace_file *file, const struct trace_record *record);

enum record_context {
	CONTEXT_UNKNOWN,
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ /* or NMI */
};

enum record_context trace_context(const struct trace_file *file, const struct trace_record *record);

/*
 * What follows is for one thread at a time. Names last as long as the file, and equal names are one pointer.
 */

const char *trace_intern(struct trace_file *file, struct slice text);
/* The task that was running, as the file names it; "<...>" if it does not. */
const char *trace_task(struct trace_file *file, const struct trace_record *record);
/* A field that holds a function: its address in a trace.dat, its name in text. NULL if it is absent. */
const char *trace_function(struct trace_file *file, const struct trace_record *record,
                           const struct trace_field *field);

struct trace_call {
	const char *function; /* NULL for a bare "}" in text */
	const char *caller;   /* of RECORD_FUNCTION, or NULL */
	int depth;            /* of a graph's entry or exit */
	int64_t duration;     /* of an exit, or UNKNOWN */
};

struct trace_call trace_call(struct trace_file *file, const struct trace_record *record);
