/*
 * Writes trace.dat files in every form, with records that are known by construction. trace-cmd reads them
 * too.
 */
#pragma once

#include "base/base.h"

#define MADE_CPUS 3 /* the last has no records */
#define MADE_PER_PAGE 80
#define MADE_RECORDS 300 /* on each of the others, in each instance */
#define MADE_PID 42
#define MADE_FUNCTION 0x1000

struct made_form {
	int version, long_size;
	bool big_endian;
	const char *packing; /* none, zlib or zstd */
	bool second_instance;

	/* These befall CPU 1 of the last instance. A flag is a count, or UNKNOWN for one without a count. */
	int64_t flag_on_page[MADE_RECORDS / MADE_PER_PAGE + 1];
	int64_t overrun, dropped, stolen;
	bool no_stats, stats_before_reading;
	const char *time_offset;
};

/* Record n is made:tick, with serial=n, minus=-n, function=MADE_FUNCTION+n and label="tick". */
int64_t made_time(int instance, int cpu, int64_t n);
GBytes *make_trace(const struct made_form *form);
/* Every combination of version, word size, byte order and compression: struct made_form. */
GArray *every_form(void);
