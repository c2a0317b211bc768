/* Everything in a trace.dat that precedes the records. It all comes first, so a cut file still opens. */
#pragma once

#include "evidence/evidence.h"

/* The texts that make records readable. Each may be NULL. */
struct trace_symbols {
	char *task_names, *kallsyms, *printk_formats;
};

struct cpu_extent {
	int64_t cpu, offset, size;
};

/* The parts that do not depend on where the records lie. */
struct dat_header {
	GByteArray *bytes;
	GByteArray *options;
	size_t fixed_size;
};

struct dat_header dat_header_new(const struct evidence *evidence, const struct trace_symbols *symbols);
/* Completes header->bytes. Its size depends on the number of extents alone. `gap_extents` may be NULL. */
void dat_header_place(struct dat_header *header, const struct evidence *evidence, const GArray *extents,
                      const GArray *gap_extents, int64_t file_size);
/* In place of that: makes header->bytes a whole file, which holds a latency tracer's text. */
void dat_header_add_text(struct dat_header *header, const struct evidence *evidence, const char *text);
void dat_header_clear(struct dat_header *header);
