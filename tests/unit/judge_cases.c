/* One flaw at a time in a capture that is otherwise complete. */
#include "unit/world.h"

#include <stdlib.h>
#include <string.h>

#include "render/text.h"

static struct world flawless(bool preemptible)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(7);

	return world_new(random,
	                 (struct world_options){
				 .cpus = 2, .events = 2, .checkpoints = 3, .preemptible = preemptible });
}

static struct cpu_facts *first_cpu(struct world *world)
{
	return AT(world->evidence.cpus, struct cpu_facts, 0);
}

static struct checkpoint *end_of(struct world *world)
{
	return LAST(first_cpu(world)->checkpoints, struct checkpoint);
}

static struct firings *last_count(struct world *world)
{
	return LAST(end_of(world)->firings, struct firings);
}

static struct event_facts *last_event(struct world *world)
{
	return LAST(world->evidence.manifest.events, struct event_facts);
}

static void expect_judgement(struct world *world, const char *verdict, const char *code, int64_t missing,
                             int64_t uncertain)
{
	g_autoptr(json_t) report = world_report(world, WHOLE_RANGE);

	assert_string_equal(text(report, "verdict"), verdict);
	expect(!code || find_finding(report, code), "%s", code);
	expect_equal(number(report, "missing"), missing);
	expect_equal(ledger(report, "*", "uncertain"), uncertain);
}

TEST(one_firing_without_a_record_is_loss)
{
	auto_world world = flawless(true);

	expect_judgement(&world, "complete", NULL, 0, 0);
	last_count(&world)->fired++;
	expect_judgement(&world, "lossy", "unexplained-loss", 1, 0);
}

TEST(one_record_without_a_firing_proves_nothing)
{
	auto_world world = flawless(false);

	last_count(&world)->fired--;
	expect_judgement(&world, "unqualified", "witness-missed", 0, 0);
}

TEST(a_surplus_never_cancels_a_loss_across_an_exact_checkpoint)
{
	auto_world world = flawless(false);

	last_count(&world)->fired--;
	LAST(end_of(&world)[-1].firings, struct firings)->fired++;
	expect_judgement(&world, "lossy", "witness-missed", 1, 0);
}

TEST(doubt_at_an_edge_is_a_bound_and_no_alarm)
{
	auto_world world = flawless(false);

	end_of(&world)->doubt = 2;
	expect_judgement(&world, "unqualified", "count-uncertain", 0, 4);
	last_count(&world)->fired += 2;
	expect_judgement(&world, "unqualified", "count-uncertain", 2, 4);
	last_count(&world)->fired++;
	expect_judgement(&world, "lossy", "unexplained-loss", 3, 4);
}

TEST(an_edge_that_was_not_settled_gives_no_bound_for_a_preemptible_event)
{
	auto_world world = flawless(true);

	end_of(&world)->settled = false;
	expect_judgement(&world, "unqualified", "count-uncertain", 0, UNKNOWN);
}

TEST(a_parked_task_excuses_only_system_calls)
{
	auto_world world = flawless(false);

	end_of(&world)[-1].parked = 1;
	LAST(end_of(&world)[-1].firings, struct firings)->fired++;
	last_count(&world)->fired--;
	expect_judgement(&world, "lossy", NULL, 1, 0);
	last_event(&world)->can_park = true;
	expect_judgement(&world, "complete", NULL, 0, 0);
}

TEST(a_task_that_may_have_crossed_the_cpu_mask_is_a_bound)
{
	auto_world world = flawless(true);

	first_cpu(&world)->crossings = 1;
	last_count(&world)->fired++;
	expect_judgement(&world, "unqualified", "count-uncertain", 1, 1);
}

TEST(misses_of_a_shared_program_make_all_its_events_uncertain)
{
	auto_world world = flawless(false);

	last_event(&world)->shared_program = 1;
	*AT(end_of(&world)->blind, int64_t, 1) = 3;
	expect_judgement(&world, "unqualified", "witness-missed", 0, 3);
}

TEST(an_undecided_firing_is_certain_only_if_it_was_recorded)
{
	auto_world world = flawless(false);

	last_count(&world)->undecided = 1;
	expect_judgement(&world, "complete", NULL, 0, 0);
	last_count(&world)->fired++;
	last_count(&world)->undecided = 2;
	expect_judgement(&world, "unqualified", "count-uncertain", 0, 1);
}

TEST(an_event_without_a_witness_is_unknown_and_not_zero)
{
	auto_world world = flawless(false);

	last_event(&world)->unwitnessed = g_strdup("it is made up");
	expect_judgement(&world, "unqualified", "event-not-witnessed", UNKNOWN, UNKNOWN);
}

TEST(a_flawed_bundle_is_never_complete)
{
	for (int flaw = 0; flaw < 6; flaw++) {
		static const char *const codes[] = { "bundle-altered",  "bundle-altered",  "collector-error",
			                             "collector-error", "cpu-not-covered", "clock-changed" };
		auto_world world = flawless(false);

		world.evidence.damage = flaw == 0 ? g_strdup("evidence.json") : NULL;
		world.evidence.trace_differs = flaw == 1;
		world.evidence.finished = flaw != 2;
		world.evidence.ended_by = g_strdup(flaw == 3 ? "disk" : "command");
		world.evidence.uncovered_firings = flaw == 4;
		end_of(&world)->clock = flaw == 5;
		expect_judgement(&world, "unqualified", codes[flaw], 0, 0);
	}
}

TEST(a_reset_is_never_complete_because_markers_may_be_gone)
{
	auto_world world = flawless(false);

	first_cpu(&world)->last_ring = (struct ring_counts){ 0 };
	expect_judgement(&world, "unqualified", "buffer-reset", 0, 0);
}

TEST(a_window_shorter_than_a_tick_is_complete)
{
	auto_world world = { .options.cpus = 1 };

	blank_evidence(&world.evidence, 1, 1);
	add_checkpoint(first_cpu(&world), 500);
	add_checkpoint(first_cpu(&world), world.evidence.end_edge.opened = 500);
	expect_judgement(&world, "complete", NULL, 0, 0);
}

TEST(the_text_report_of_many_lossy_cpus_fits_a_screen)
{
	auto_evidence evidence;
	auto_report report = { 0 };
	struct census census;
	char *page = NULL;
	size_t size, lines = 0;

	blank_evidence(&evidence, 512, 40);
	EACH (struct cpu_facts, cpu, evidence.cpus) {
		add_checkpoint(cpu, 1);
		cpu->last_ring.dropped = 40;

		struct checkpoint *end = add_checkpoint(cpu, evidence.end_edge.opened = NS_PER_S);

		for (int event = 0; event < 40; event++)
			*APPEND(end->firings, struct firings) = (struct firings){ event, 1 };
	}
	census_init(&census, &evidence, WHOLE_RANGE);
	judge(&evidence, &census, &report);
	census_clear(&census);

	FILE *stream = open_memstream(&page, &size);

	render_report_text((struct terminal){ stream }, &report, "bundle");
	fclose(stream);
	for (char *line = page; *line; line = strchr(line, '\n') + 1, lines++)
		assert_in_range(strcspn(line, "\n"), 0, SCREEN_WIDTH);
	expect(strstr(page, "20,480 of 20,480 events") && strstr(page, "511 more"), "%s", page);
	assert_in_range(lines, 20, 32);
	free(page);
}
