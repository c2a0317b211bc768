/*
 * The worst window. The fixtures are the text of `trace` in a guest; their headers are the kernel's answer.
 */
#include <string.h>

#include "unit/script.h"

#define FIXTURES "tests/fixtures/latency/"

TEST(the_irqsoff_window_is_read_from_saved_text)
{
	auto_script script = script_new();
	json_t *window = member(analysed_file(&script, FIXTURES "irqsoff.txt"), "worst_window");

	assert_string_equal(text(window, "tracer"), "irqsoff");
	assert_string_equal(text(window, "task"), "cyclictest");
	assert_string_equal(text(window, "began_in"), "_raw_spin_lock_irqsave");
	assert_string_equal(text(window, "ended_in"), "__raw_spin_unlock_irqrestore");
	expect_equal(number(window, "length_ns"), US(831));
	expect_equal(number(window, "pid"), 59);
	expect_equal(number(window, "cpu"), 0);
	expect_equal(number(window, "unknown_ns"), 0);
	/* The stack trace comes after the window, and is no step of it. */
	expect_equal(json_array_size(member(window, "steps")), 1);
	expect_equal(number(window, "steps.0.length_ns"), US(828 - 1));
	expect_equal(json_array_size(member(script.report, "functions")), 0);

	window = member(analysed_file(&script, FIXTURES "irqsoff-graph.txt"), "worst_window");
	expect_equal(number(window, "length_ns"), US(499));
	expect_equal(number(window, "end_ns") - number(window, "start_ns"), US(497));
	expect_equal(number(window, "steps.0.length_ns"), US(13));
}

TEST(the_wakeup_window_is_read_from_saved_text)
{
	auto_script script = script_new();
	json_t *window = member(analysed_file(&script, FIXTURES "wakeup_rt.txt"), "worst_window");

	assert_string_equal(text(window, "tracer"), "wakeup_rt");
	assert_string_equal(text(window, "ended_in"), "__schedule");
	expect_equal(number(window, "length_ns"), US(940));
	expect_equal(number(window, "pid"), 89);
	expect_equal(number(window, "moments.1.offset_ns"), US(802 - 36));
	expect_equal(number(window, "steps.0.length_ns"), US(560 - 36));
	expect(!find_finding(script.report, "window-incomplete"), "all of it is there");
}

TEST(a_window_whose_beginning_is_overwritten_says_so)
{
	auto_script script = script_new();
	g_autofree char *saved = NULL;

	expect(g_file_get_contents(FIXTURES "irqsoff.txt", &saved, NULL, NULL), "no fixture");
	g_string_assign(script.text, saved);
	g_string_replace(script.text, "    1us!", "  700us!", 1);
	expect_equal(number(analysed(&script), "worst_window.unknown_ns"), US(831 - (828 - 700)));
	expect(find_finding(script.report, "window-incomplete"), "no warning");
}

TEST(without_a_header_the_longest_section_is_an_estimate)
{
	static const int lengths[] = { 30, 90, 500, 60 };
	auto_script script = script_new();

	for (int i = 0; i < 4; i++) {
		line(&script, 1000 * i, 1, 7, "lock <-caller%d", i);
		line(&script, 1000 * i + lengths[i], 1, 7, "unlock <-ender%d", i);
		line(&script, 1000 * i + lengths[i] + 1, 1, 7, "tracer_hardirqs_on <-ender%d", i);
		if (i != 2)
			line(&script, 1000 * i + lengths[i] + 2, 1, 7, "<stack trace>");
	}

	json_t *window = member(analysed(&script), "worst_window");

	expect_equal(number(window, "length_ns"), US(90));
	assert_string_equal(text(window, "began_in"), "caller1");
	assert_string_equal(text(window, "ended_in"), "ender1");
	expect(json_is_true(member(window, "estimated")), "the kernel gave no figure");
}

TEST(timerlat_and_osnoise_give_their_worst_sample)
{
	auto_script script = script_new();

	line(&script, 0, 1, 9, "1000000 2000 99.80000 450 0 0 5 0 1");
	line(&script, 1, 0, 8, "1000000 3000 99.70000 70 0 0 5 0 1");
	expect_equal(number(analysed(&script), "worst_window.length_ns"), US(450));
	expect_equal(number(script.report, "worst_window.cpu"), 1);
	expect_equal(number(script.report, "worst_window.start_ns"), UNKNOWN);

	g_string_truncate(script.text, 0);
	for (int i = 1; i <= 3; i++) {
		int late = i == 2 ? 300 : 20;

		line(&script, 1000 * i + 5, 1, 4, "#%d context    irq timer_latency      5000 ns", i);
		switches(&script, 1000 * i + late - 2, 1, 4, "R", 9);
		line(&script, 1000 * i + late, 1, 9, "#%d context thread timer_latency %d000 ns", i, late);
		switches(&script, 1000 * i + late + 2, 1, 9, "S", 4);
	}

	json_t *window = member(analysed(&script), "worst_window");

	expect_equal(number(window, "start_ns"), EPOCH + US(2000));
	expect_equal(number(window, "length_ns"), US(300));
	expect_equal(number(window, "moments.1.offset_ns"), US(5));
	expect_equal(time_of(window, "ran", "t4"), US(298));
	expect_equal(number(script.report, "samples.timerlat_thread.p50_ns"), US(20));
}

/* The timer is due at 1000. Task 2 has interrupts off until 1400, and the thread reads the clock at 1510. */
static void write_spike(struct script *script, int64_t clock_offset, const char *figures)
{
	if (clock_offset != UNKNOWN)
		line(script, 0, 1, 1,
		     "hrtimer_start: hrtimer=00000000a1b2c3d4 function=hrtimer_wakeup expires=%" PRId64
		     " softexpires=%" PRId64 " mode=ABS",
		     EPOCH + US(1000) + clock_offset, EPOCH + US(1000) + clock_offset);
	switches(script, 5, 1, 1, "S", 2);
	line(script, 1400, 1, 2, "local_timer_entry: vector=236");
	if (clock_offset != UNKNOWN)
		line(script, 1402, 1, 2,
		     "hrtimer_expire_entry: hrtimer=00000000a1b2c3d4 function=hrtimer_wakeup now=%" PRId64,
		     EPOCH + US(1402) + clock_offset);
	wakes(script, "waking", 1405, 1, 2, 1, 1);
	line(script, 1420, 1, 2, "local_timer_exit: vector=236");
	switches(script, 1500, 1, 2, "R+", 1);
	line(script, 1530, 1, 1, "tracing_mark_write: hit latency threshold (%s)", figures);
}

TEST(the_spike_before_cyclictests_marker_shows_what_ran)
{
	static const struct {
		int64_t clock_offset;
		const char *figures;
		int start;
	} cases[] = {
		{ 0, "510 > 400", 1000 },
		{ 0, "510000 > 400000", 1000 },
		{ 7 * NS_PER_S, "510 > 400", 1000 },
		{ UNKNOWN, "510 > 400", 1020 },
		{ UNKNOWN, "510000 > 400000", 1020 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_script script = script_new();

		write_spike(&script, cases[i].clock_offset, cases[i].figures);

		json_t *window = member(analysed(&script), "worst_window");

		expect_equal(number(window, "length_ns"), US(510));
		expect_equal(number(window, "limit_ns"), US(400));
		expect_equal(number(window, "start_ns"), EPOCH + US(cases[i].start));
		expect_equal(json_is_true(member(window, "estimated")), cases[i].clock_offset != 0);
		expect_equal(time_of(window, "ran", "t2"), US(1400 - cases[i].start + 80));
		expect_equal(time_of(window, "ran", "local_timer"), US(20));
		expect_equal(time_of(window, "ran", "*"), US(510));
		assert_string_equal(text(window, "timeline.3.name"), "t1");
		assert_string_equal(text(window, "steps.0.to.name"), "local_timer_entry");
	}
}

TEST(the_part_of_a_spike_before_the_trace_is_unknown)
{
	auto_script script = script_new();

	switches(&script, 900, 1, 2, "R", 1);
	line(&script, 1000, 1, 1, "tracing_mark_write: hit latency threshold (700 > 100)");
	expect_equal(number(analysed(&script), "worst_window.unknown_ns"), US(600));
	expect_equal(number(script.report, "worst_window.steps.0.length_ns"), US(100));
}

TEST(a_gap_in_the_spike_is_unknown_and_no_step)
{
	auto_script script = script_new();

	script_gap(&script, 1, 5, 1400, LABEL_LOSSY);
	write_spike(&script, 0, "510 > 400");

	json_t *window = member(analysed(&script), "worst_window");

	expect_equal(number(window, "unknown_ns"), US(400));
	expect_equal(time_of(window, "ran", "*"), US(110));
	expect_equal(number(window, "steps.0.length_ns"), US(80));
}
