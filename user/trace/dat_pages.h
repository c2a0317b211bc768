/* One CPU's pages in a trace.dat, a few at a time, and the records on them. */
#pragma once

#include "trace/dat_reader.h"

enum page_status {
	PAGE_READ,
	PAGES_DAMAGED, /* some were passed over; there may be more */
	PAGES_CUT,     /* the file ends before they do */
	PAGES_TOO_LARGE,
	PAGES_ENDED,
};

struct dat_pages {
	struct trace_file *file;
	const struct dat_stream *stream;
	struct chunk chunk;
	int64_t offset, end;
	int64_t chunks;  /* still to come; UNKNOWN before the count has been read */
	size_t position; /* in chunk.plain */
	bool ended;
};

#define auto_dat_pages __attribute__((cleanup(dat_pages_end))) struct dat_pages

struct dat_pages dat_pages_of(struct trace_file *file, const struct dat_stream *stream);
struct dat_pages dat_pages_begin(struct trace_file *file, size_t stream);
/* Replaces pages->chunk.plain. */
enum page_status dat_block_next(struct dat_pages *pages);
enum page_status dat_page_next(struct dat_pages *pages, struct page_cursor *cursor);
void dat_pages_end(struct dat_pages *pages);

struct dat_records {
	struct dat_pages pages;
	struct page_cursor page;
	struct trace_record record;
};

/* Replaces records->record. */
bool dat_record_next(struct dat_records *records, GError **error);
