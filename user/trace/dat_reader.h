/* Finds each CPU's records in a trace.dat that tracewitness wrote. */
#pragma once

#include "trace/dat_header.h"

struct dat_file {
	int fd;
	int64_t page_size, capture_id;
	GArray *extents; /* struct cpu_extent */
};

/* False if the header is not whole; then the file yields no record. */
bool dat_read_header(int fd, struct dat_file *file);
void dat_file_clear(struct dat_file *file);
