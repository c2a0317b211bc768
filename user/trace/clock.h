/* What each ftrace clock can bear. */
#pragma once

#include "base/text.h"

struct clock_traits {
	bool nanoseconds;
	bool orders_cpus;
};

struct clock_traits clock_traits(const char *name);
/* As traces print it, rounded up so that it is safe to give to --from. */
struct phrase stamp_phrase(struct clock_traits clock, int64_t stamp);
struct phrase span_phrase(struct clock_traits clock, int64_t span);
