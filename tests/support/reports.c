#include "support/reports.h"

#include <stdlib.h>
#include <string.h>

json_t *member(const json_t *json, const char *path)
{
	g_auto(GStrv) steps = g_strsplit(path, ".", 0);
	json_t *at = (json_t *)json;

	for (char **step = steps; *step; step++)
		at = json_is_array(at) ? json_array_get(at, strtoul(*step, NULL, 10))
		                       : json_object_get(at, *step);
	expect(at, "the report has no %s", path);
	return at;
}

int64_t number(const json_t *json, const char *path)
{
	json_t *value = member(json, path);

	expect(json_is_integer(value) || json_is_null(value), "%s is no number", path);
	return json_is_null(value) ? UNKNOWN : json_integer_value(value);
}

const char *text(const json_t *json, const char *path)
{
	return json_string_value(member(json, path)) ?: "";
}

int64_t ledger_at(const json_t *report, const char *event, int64_t cpu, const char *column)
{
	int64_t sum = 0;
	json_t *row;
	size_t i;

	json_array_foreach (member(report, "ledger"), i, row)
		if (g_pattern_match_simple(event, text(row, "event")) &&
		    (cpu == ANY_CPU || number(row, "cpu") == cpu))
			sum = add_known(sum, number(row, column));
	return sum;
}

int64_t ledger(const json_t *report, const char *event, const char *column)
{
	return ledger_at(report, event, ANY_CPU, column);
}

int64_t over_cpus(const json_t *report, const char *path)
{
	int64_t sum = 0;
	json_t *cpu;
	size_t i;

	json_array_foreach (member(report, "cpus"), i, cpu)
		sum = add_known(sum, number(cpu, path));
	return sum;
}

json_t *find_finding(const json_t *report, const char *code)
{
	json_t *finding;
	size_t i;

	json_array_foreach (member(report, "findings"), i, finding)
		if (strcmp(text(finding, "code"), code) == 0)
			return finding;
	return NULL;
}

static void expect_balanced(const json_t *report, bool complete)
{
	const char *event = "";
	int64_t moved = 0;
	json_t *row;
	size_t i;

	json_array_foreach (member(report, "ledger"), i, row) {
		if (strcmp(event, text(row, "event")) != 0)
			expect(moved == 0, "%s moved %" PRId64 " in all", event, moved);
		event = text(row, "event");
		if (complete)
			expect(number(row, "missing") <= 0 && number(row, "surplus") <= 0 &&
			               number(row, "uncertain") <= 0,
			       "%s", event);
		if (number(row, "fired") == UNKNOWN || number(row, "retained") == UNKNOWN ||
		    number(row, "missing") == UNKNOWN)
			continue;
		expect_equal(number(row, "fired") + number(row, "surplus"),
		             number(row, "excluded") + number(row, "retained") + number(row, "missing") +
		                     number(row, "moved"));
		expect(number(row, "missing") >= 0 && number(row, "surplus") >= 0, "%s", event);
		moved += number(row, "moved");
	}
	expect(moved == 0, "%s moved %" PRId64 " in all", event, moved);
}

static bool is_foreign(const json_t *report)
{
	return json_object_get(report, "file");
}

/* A sum over the ledger is unknown where the rows are, although the total may be known. */
static void expect_total(int64_t total, int64_t sum)
{
	if (sum != UNKNOWN)
		expect_equal(total, sum);
}

static int64_t sum_members(json_t *object)
{
	int64_t sum = 0;
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value)
		sum += json_integer_value(value);
	return sum;
}

/* Returns whether one of them is lossy. */
static bool expect_tiled(const json_t *report, const json_t *cpu, bool complete)
{
	int64_t position = number(report, "window.start_ns"), located = 0;
	bool lossy = false;
	json_t *interval;
	size_t i;

	json_array_foreach (member(cpu, "intervals"), i, interval) {
		bool retained = strcmp(text(interval, "label"), "retained") == 0;

		expect_equal(number(interval, "start_ns"), position);
		expect(number(interval, "end_ns") > position, "an empty interval");
		position = number(interval, "end_ns");
		expect(retained || (!complete && position <= number(report, "window.whole_from_ns")),
		       "at %" PRId64, position);
		located += sum_members(member(interval, "missing"));
		if (json_object_get(interval, "lost_records"))
			located = add_known(located, number(interval, "lost_records"));
		located = located < 0 ? UNKNOWN : located;
		lossy |= strcmp(text(interval, "label"), "lossy") == 0;
	}
	expect_equal(position, number(report, "window.end_ns"));
	if (ledger(report, "*", "uncertain") == 0 && ledger(report, "*", "missing") != UNKNOWN &&
	    !is_foreign(report) && located != UNKNOWN)
		expect_equal(located, number(cpu, "missing"));
	return lossy;
}

void expect_sound(const json_t *report)
{
	bool complete = strcmp(text(report, "verdict"), "complete") == 0, lossy = false;
	json_t *cpu;
	size_t i;

	expect_equal(number(report, "schema"), 1);
	expect_balanced(report, complete);
	json_array_foreach (member(report, "cpus"), i, cpu) {
		expect_total(sum_members(member(cpu, "causes")),
		             add_known(number(cpu, "missing"), number(cpu, "lost_other")));
		expect_total(number(cpu, "retained"), ledger_at(report, "*", number(cpu, "cpu"), "retained"));
		expect(!complete || !number(cpu, "lost_other"), "complete, with other records lost");
		lossy |= expect_tiled(report, cpu, complete);
	}
	if (!complete)
		expect(strcmp(text(report, "findings.0.severity"), "note") != 0,
		       "no finding says why it is not complete");
	if (is_foreign(report)) {
		/* A file may state a loss without saying on which CPU, or when. */
		expect(!complete && (!lossy || strcmp(text(report, "verdict"), "lossy") == 0), "%s",
		       text(report, "verdict"));
		expect_total(number(report, "missing"), json_array_size(member(report, "cpus"))
		                                                ? over_cpus(report, "missing")
		                                                : UNKNOWN);
		return;
	}
	if (strcmp(text(report, "manifest.mode"), "watch") == 0)
		expect_total(number(report, "missing"), ledger(report, "*", "missing"));
	else
		expect_equal(number(report, "missing"), ledger(report, "*", "missing"));
	if (!find_finding(report, "bundle-altered"))
		expect_equal(lossy, strcmp(text(report, "verdict"), "lossy") == 0);
}
