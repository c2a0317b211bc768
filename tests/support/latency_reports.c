#include "support/latency_reports.h"

#include <string.h>

json_t *find_named(const json_t *json, const char *list, const char *name)
{
	json_t *item;
	size_t i;

	json_array_foreach (member(json, list), i, item)
		if (strcmp(text(item, "name"), name) == 0)
			return item;
	return NULL;
}

json_t *named(const json_t *json, const char *list, const char *name)
{
	expect(find_named(json, list, name), "%s has no %s: %s", list, name,
	       json_dumps(member(json, list), 0));
	return find_named(json, list, name);
}

int64_t time_of(const json_t *json, const char *list, const char *name)
{
	int64_t sum = 0;
	json_t *item;
	size_t i;

	json_array_foreach (member(json, list), i, item)
		sum += g_pattern_match_simple(name, text(item, "name")) ? number(item, "ns") : 0;
	return sum;
}

static void expect_sound_split(const json_t *split)
{
	int64_t running = number(split, "running_ns"), runnable = number(split, "runnable_ns");
	int64_t blocked = number(split, "blocked_ns"), unknown = number(split, "unknown_ns");

	expect(running >= 0 && runnable >= 0 && blocked >= 0 && unknown >= 0 &&
	               running + runnable + blocked + unknown == number(split, "total_ns") &&
	               time_of(split, "interrupts", "*") <= running &&
	               number(split, "interrupt_ns") <= running &&
	               time_of(split, "held_by", "*") <= runnable &&
	               time_of(split, "woken_by", "*") <= blocked &&
	               number(split, "uninterruptible_ns") <= blocked,
	       "%s", json_dumps(split, 0));
}

static void expect_sound_distribution(const json_t *distribution)
{
	int64_t count = 0;
	json_t *bucket;
	size_t i;

	if (json_is_null(distribution))
		return;
	json_array_foreach (member(distribution, "histogram"), i, bucket)
		count += number(bucket, "count");
	expect_equal(count, number(distribution, "count"));
	expect(number(distribution, "min_ns") <= number(distribution, "p50_ns") &&
	               number(distribution, "p50_ns") <= number(distribution, "p99_ns") &&
	               number(distribution, "p99_ns") <= number(distribution, "max_ns"),
	       "%s", json_dumps(distribution, 0));
}

void expect_sound_latency(const json_t *report)
{
	json_t *item, *window = member(report, "worst_window");
	size_t i;

	json_array_foreach (member(report, "requests"), i, item)
		expect_sound_split(item);
	json_array_foreach (member(report, "tasks"), i, item)
		expect_sound_split(item);
	json_array_foreach (member(report, "worst_waits"), i, item)
		expect(time_of(item, "held_by", "*") <= number(item, "runnable_ns"), "%s",
		       json_dumps(item, 0));
	json_array_foreach (member(report, "slowest_calls"), i, item)
		expect(number(item, "self_ns") <= number(item, "total_ns") &&
		               number(item, "switched_out_ns") <= number(item, "total_ns"),
		       "%s", json_dumps(item, 0));
	expect_sound_distribution(member(report, "all_requests.latency"));
	expect_sound_distribution(member(report, "wakeup_latency"));
	expect_equal(number(report, "counts.requests"), number(report, "all_requests.whole") +
	                                                        number(report, "all_requests.broken") +
	                                                        number(report, "all_requests.unfinished"));
	if (!json_is_null(window))
		expect(time_of(window, "ran", "*") <= number(window, "end_ns") - number(window, "start_ns"),
		       "%s", json_dumps(window, 0));
}
