/* What each ftrace clock can bear. */
#pragma once

#include "base/text.h"

/* Text does not name its clock. Its stamps show only whether they are seconds. */
#define CLOCK_UNNAMED "unnamed"
#define CLOCK_UNNAMED_TICKS "unnamed-ticks"
/* x86-tsc, in a trace.dat that says how to turn it into nanoseconds. */
#define CLOCK_SCALED_TSC "tsc2nsec"

struct clock_traits {
	bool nanoseconds;
	bool orders_cpus;
};

struct clock_traits clock_traits(const char *name);
/* As traces print it, rounded up so that it is safe to give to --from. */
struct phrase stamp_phrase(struct clock_traits clock, int64_t stamp);
struct phrase span_phrase(struct clock_traits clock, int64_t span);
