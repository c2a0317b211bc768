/* What the parts of the reader share, and its callers do not see. */
#pragma once

#include <stdatomic.h>
#include <string.h>

#include "trace/reader.h"

/* Times stay below this, and counts far below, so that no sum of them overflows. */
#define LATEST_TIME (INT64_MAX / 2)
#define LARGEST_COUNT (INT64_C(1) << 44)
#define MOST_EVENTS 65536

struct event_details {
	bool swapped;       /* the byte order of its records */
	GHashTable *fields; /* those that have been looked up, by name */
	GArray *declared;   /* struct event_field, once the format has been parsed */
	bool call_resolved;
	const struct trace_field *function, *caller, *depth, *called, *returned;
	int lines_seen, equals_signs; /* of its first lines of text; see text_reader.c */
};

struct reading {
	int fd;
	struct trace_options options;
	struct dat_file *dat;     /* NULL for text */
	struct text_reader *text; /* NULL for binary records; a trace.dat can hold text */
	GMutex lock;              /* over the events' details */
	GStringChunk *names;
	GString *scratch;
	GHashTable *tasks, *functions; /* names by PID, and by address */
	GArray *symbols;
	char *symbol_names;
	atomic_int_least64_t done;
	int64_t total;
};

/* `system` may be NULL. Takes over `format`. */
struct trace_event *add_event(struct trace_file *file, const char *system, const char *bare, char *format);
/* The instance's index, or -1 past the limit. */
int find_or_add_instance(struct trace_file *file, struct slice name);
void note_progress(struct trace_file *file, int64_t bytes);
void end_progress(struct trace_file *file);
void event_details_free(struct event_details *details);

static inline struct slice slice_of(const char *text)
{
	return (struct slice){ text, strlen(text) };
}

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){ start, end - start };
}

static inline bool slice_is(struct slice slice, const char *text)
{
	return strlen(text) == slice.size && (!slice.size || memcmp(slice.start, text, slice.size) == 0);
}

static inline bool slice_begins(struct slice slice, const char *text)
{
	return strlen(text) <= slice.size && memcmp(slice.start, text, strlen(text)) == 0;
}

static inline struct slice slice_trim(struct slice slice)
{
	while (slice.size && g_ascii_isspace(*slice.start))
		slice = (struct slice){ slice.start + 1, slice.size - 1 };
	while (slice.size && g_ascii_isspace(slice.start[slice.size - 1]))
		slice.size--;
	return slice;
}
