/* The container of a trace.dat: what it says of the capture, and where each CPU's records lie. */
#pragma once

#include "trace/chunk.h"
#include "trace/dat.h"
#include "trace/dat_header.h"
#include "trace/page.h"
#include "trace/reading.h"

struct dat_stream {
	int instance;
	struct cpu_extent extent;
	int64_t page_size;
	bool compressed;
};

struct dat_file {
	int64_t size;
	int version;
	struct page_form form;
	bool zlib;
	GArray *streams;                   /* struct dat_stream */
	struct dat_stream text;            /* a latency tracer's, if its extent has an offset */
	int64_t parts[DAT_CMDLINES + 1];   /* where the header's parts lie, or 0 */
	const struct trace_event **events; /* by type; `unknown` stands in for NULL */
	const struct trace_event *unknown;
	int64_t time_offset;
	uint32_t time_factor, time_shift;
};

/* A file that is cut short opens, with file->header_cut set. */
bool dat_open(struct trace_file *file, GError **error);
void dat_free(struct dat_file *dat);
/* DAT_KALLSYMS or DAT_CMDLINES; empty if the file lacks it. */
char *dat_read_table(struct trace_file *file, enum dat_id id);
struct chunk dat_chunk_new(const struct dat_file *dat);
