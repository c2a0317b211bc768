/* The bytes of a file or a pipe, inflated if need be, and the lines in them. */
#pragma once

#include <zlib.h>

#include "trace/reading.h"

#define LONGEST_LINE (256 * KB)
#define SOURCE_SLACK 32 /* bytes after the data, so that a parser may read a word at a time */

struct source {
	struct trace_file *file; /* whose descriptor is read */
	bool stored;             /* not a pipe */
	int64_t offset;
	const char *packing; /* "gzip", "atrace -z" or NULL */
	z_stream inflater;
	uint8_t *packed;
	char *buffer, *next, *end;
	bool ended;
	bool within_member; /* at the end: the compressed data is cut or damaged */
	bool in_long_line;
	bool has_escapes; /* somewhere in the buffer */
	int failure;      /* an errno */
};

/* Leaves the first bytes between `next` and `end`. */
struct source *source_new(struct trace_file *file);
/* False for a pipe. */
bool source_rewind(struct source *source);
void source_free(struct source *source);
/* Keeps what lies between `next` and `end`, and adds to it. False at the end. */
bool source_fill(struct source *source);
/* Copies what is left to a scratch file, which takes the place of the file's descriptor. */
bool source_spool(struct source *source, GError **error);

/*
 * The next line, NUL-terminated in place of its newline, or NULL. Of one that is too long, only the start.
 * *terminated is false for a last line that had no newline.
 */
char *source_line_slowly(struct source *source, char **end, bool *terminated);

static inline char *source_line(struct source *source, char **end, bool *terminated)
{
	char *line = source->next, *newline = memchr(line, '\n', source->end - line);

	if (G_UNLIKELY(!newline))
		return source_line_slowly(source, end, terminated);
	source->next = newline + 1;
	*(*end = newline) = '\0';
	*terminated = true;
	return line;
}
