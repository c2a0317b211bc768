#include "trace/clock.h"

#include <stdio.h>

struct clock_traits clock_traits(const char *name)
{
	static const char *const in_nanoseconds[] = { "local",          "global", "perf", "mono",
		                                      "mono_raw",       "boot",   "tai",  CLOCK_UNNAMED,
		                                      CLOCK_SCALED_TSC, NULL };
	static const char *const ordering[] = {
		"global", "counter", "mono", "mono_raw", "boot", "tai", NULL
	};

	return (struct clock_traits){ g_strv_contains(in_nanoseconds, name),
		                      g_strv_contains(ordering, name) };
}

struct phrase stamp_phrase(struct clock_traits clock, int64_t stamp)
{
	int64_t microseconds = (stamp + 999) / 1000;
	struct phrase phrase;

	if (stamp == UNKNOWN)
		return grouped(UNKNOWN);
	if (clock.nanoseconds)
		snprintf(phrase.text, sizeof(phrase.text), "%" PRId64 ".%06" PRId64, microseconds / 1000000,
		         microseconds % 1000000);
	else
		snprintf(phrase.text, sizeof(phrase.text), "%" PRId64, stamp);
	return phrase;
}

struct phrase span_phrase(struct clock_traits clock, int64_t span)
{
	struct phrase phrase = clock.nanoseconds && span != UNKNOWN ? duration_phrase(span) : grouped(span);

	if (!clock.nanoseconds && span != UNKNOWN)
		g_strlcat(phrase.text, " ticks", sizeof(phrase.text));
	return phrase;
}
