/* Takes numbers, texts and sections from a trace.dat, within its bounds and a budget of memory. */
#pragma once

#include "trace/dat_reader.h"

#define LARGEST_PART (64 * MB)
#define LONGEST_NAME 256

struct parser {
	struct trace_file *file;
	struct dat_file *dat;
	int64_t page_size, budget, options;
	bool packed;
	GString *stats;
	GArray *buffers; /* version 6: struct buffer */
	bool has_clock;
	const char *fault; /* the first thing that makes no sense */
};

/*
 * A stretch of the file, or of memory. After a fault or the end everything reads as zeros, so callers check
 * once.
 */
struct bytes {
	struct parser *parser;
	const uint8_t *memory;
	int64_t at, end;
};

bool going(const struct parser *parser);
void blame(struct parser *parser, const char *fault);
struct bytes file_from(struct parser *parser, int64_t offset);
struct bytes take_bytes(struct bytes *bytes, int64_t size);
int64_t take_number(struct bytes *bytes, size_t size);
bool afford(struct parser *parser, int64_t size);
char *take_text(struct bytes *bytes, int64_t size);
char *take_string(struct bytes *bytes);
struct bytes open_section(struct parser *parser, int64_t offset, enum dat_id id, struct chunk *chunk);
