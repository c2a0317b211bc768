/* Seeded worlds, each held against its own truth. */
#include "unit/world.h"

#include <string.h>

#define EVERY_FAULT ((1U << CAUSES) - 1)

typedef void property(const struct world *world, GRand *random);

static void for_all_worlds(property *check, bool preemptible, unsigned faults)
{
	for (int64_t seed = setting("SEED", 1), left = setting("WORLDS", 250); left > 0; seed++, left--) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct world_options options = { .preemptible = preemptible,
			                         .markers = seed % 2,
			                         .filtered = seed % 3 == 0 };

		options.cpus = (int)draw(random, 1, WORLD_CPUS);
		options.events = (int)draw(random, 1, WORLD_EVENTS);
		options.checkpoints = (int)draw(random, 1, 8);
		options.faults = faults & (seed % 4 ? 1U << draw(random, 0, CAUSES) : EVERY_FAULT);

		auto_world world = world_new(random, options);

		check(&world, random);
	}
}

static const char *name_of(const struct world *world, int event)
{
	return AT(world->evidence.manifest.events, struct event_facts, event)->name;
}

static int64_t all_lost(const struct world *world, struct range range)
{
	int64_t lost = 0;

	for (int event = MARKER; event < world->options.events; event++)
		lost += world_lost(world, ANY_CPU, event, range);
	return lost;
}

static void totals_are_true(const struct world *world, GRand *random)
{
	g_autoptr(json_t) report = world_report(world, WHOLE_RANGE);

	assert_string_equal(text(report, "verdict"), all_lost(world, WHOLE_RANGE) ? "lossy" : "complete");
	expect_equal(ledger(report, "*", "uncertain") + ledger(report, "*", "surplus"), 0);
	for (int event = 0; event < world->options.events; event++) {
		expect_equal(ledger(report, name_of(world, event), "fired"), world->fired[event]);
		expect_equal(ledger(report, name_of(world, event), "excluded"), world->excluded[event]);
		expect_equal(ledger(report, name_of(world, event), "missing"),
		             world_lost(world, ANY_CPU, event, WHOLE_RANGE));
		for (int cpu = 0; cpu < world->options.cpus && !world->options.preemptible; cpu++)
			expect_equal(ledger_at(report, name_of(world, event), cpu, "missing"),
			             world_lost(world, cpu, event, WHOLE_RANGE));
	}
}

TEST(the_ledger_tells_the_truth)
{
	for_all_worlds(totals_are_true, false, EVERY_FAULT);
}

TEST(the_ledger_tells_the_truth_when_tasks_migrate)
{
	for_all_worlds(totals_are_true, true, EVERY_FAULT);
}

static void causes_are_true(const struct world *world, GRand *random)
{
	g_autoptr(json_t) report = world_report(world, WHOLE_RANGE);
	int64_t truth[CAUSES + 1] = { 0 };

	EACH (struct deed, deed, world->deeds)
		truth[deed->fate]++;
	for (int cause = 0; cause < CAUSES; cause++) {
		g_autofree char *path = g_strconcat("causes.", cause_name(cause), NULL);

		if (world->options.faults != EVERY_FAULT)
			expect_equal(over_cpus(report, path), truth[cause]);
	}
	if (world->options.faults != EVERY_FAULT)
		expect_equal(over_cpus(report, "lost_other"),
		             world_lost(world, ANY_CPU, MARKER, WHOLE_RANGE));
}

TEST(each_loss_is_put_down_to_its_cause)
{
	for_all_worlds(causes_are_true, false, EVERY_FAULT);
}

static void retained_intervals_lost_nothing(const struct world *world, GRand *random)
{
	g_autoptr(json_t) report = world_report(world, WHOLE_RANGE);

	EACH (struct deed, deed, world->deeds) {
		json_t *interval;
		size_t i;

		json_array_foreach (member(json_array_get(member(report, "cpus"), deed->cpu), "intervals"), i,
		                    interval)
			if (deed->fate != KEPT && deed->time > number(interval, "start_ns") &&
			    deed->time < number(interval, "end_ns"))
				expect(strcmp(text(interval, "label"), "retained") != 0,
				       "CPU %d lost event %d at %" PRId64 " by %s", deed->cpu, deed->event,
				       deed->time, cause_name(deed->fate));
	}
}

TEST(no_retained_interval_hides_a_loss)
{
	for_all_worlds(retained_intervals_lost_nothing, false, EVERY_FAULT);
	for_all_worlds(retained_intervals_lost_nothing, true, EVERY_FAULT);
}

static void ranges_are_bounded(const struct world *world, GRand *random)
{
	struct range window = evidence_window(&world->evidence), range;

	range.from = draw(random, window.from + 1, window.to - 2);
	range.to = draw(random, range.from + 1, window.to - 1);

	g_autoptr(json_t) report = world_report(world, range);
	struct range inside = { range.from + 1, range.to - 1 };

	if (strcmp(text(report, "verdict"), "complete") == 0)
		expect_equal(all_lost(world, inside), 0);
	if (!all_lost(world, WHOLE_RANGE))
		assert_string_equal(text(report, "verdict"), "complete");
	for (int event = 0; event < world->options.events && !world->options.preemptible; event++) {
		int64_t missing = ledger(report, name_of(world, event), "missing");

		expect(missing <= world_lost(world, ANY_CPU, event, range), "%" PRId64 " is too many",
		       missing);
		expect(missing + ledger(report, name_of(world, event), "uncertain") >=
		               world_lost(world, ANY_CPU, event, inside),
		       "too few");
	}
}

TEST(a_part_of_the_window_gets_a_true_bound)
{
	for_all_worlds(ranges_are_bounded, false, EVERY_FAULT);
	for_all_worlds(ranges_are_bounded, true, EVERY_FAULT);
}

static void gaps_are_tight(const struct world *world, GRand *random)
{
	g_autoptr(json_t) report = world_report(world, WHOLE_RANGE);
	int64_t whole_from = evidence_window(&world->evidence).from;
	bool in_gap[WORLD_CPUS] = { false };

	EACH (struct deed, deed, world->deeds) {
		whole_from = deed->fate == KEPT && in_gap[deed->cpu] ? deed->time : whole_from;
		in_gap[deed->cpu] = deed->fate != KEPT;
	}
	if (!memchr(in_gap, true, sizeof(in_gap)))
		expect(number(report, "window.whole_from_ns") <= whole_from, "it is whole from %" PRId64,
		       whole_from);
}

TEST(an_overrun_ends_at_the_next_record)
{
	for_all_worlds(gaps_are_tight, false, 1U << CAUSE_OVERRUN);
}
