/* Requests and tasks, in traces whose every microsecond is known. */
#include <string.h>

#include "unit/script.h"

static void expect_split(const json_t *split, int running, int runnable, int blocked, int unknown)
{
	expect(number(split, "running_ns") == US(running) && number(split, "runnable_ns") == US(runnable) &&
	               number(split, "blocked_ns") == US(blocked) &&
	               number(split, "unknown_ns") == US(unknown),
	       "%d, %d, %d and %d us in %s", running, runnable, blocked, unknown, json_dumps(split, 0));
}

/*
 * Task 1 runs for 30, sleeps for 70 until task 2 wakes it, waits 50 behind task 3, and runs for 50 on CPU 1.
 */
static void write_one_sleep(struct script *script)
{
	wakes(script, "wakeup", 0, 1, 0, 3, 1);
	switches(script, 0, 1, 0, "R", 3);
	marks(script, 0, 0, 1, "work");
	line(script, 10, 0, 1, "irq_handler_entry: irq=24 name=disk");
	line(script, 14, 0, 1, "irq_handler_exit: irq=24 ret=handled");
	switches(script, 30, 0, 1, "D", 2);
	wakes(script, "waking", 100, 0, 2, 1, 0);
	wakes(script, "wakeup", 105, 0, 2, 1, 1);
	switches(script, 150, 1, 3, "R+", 1);
	marks(script, 200, 1, 1, NULL);
}

TEST(a_request_is_split_and_names_its_waker_its_rival_and_its_interrupts)
{
	auto_script script = script_new();

	write_one_sleep(&script);

	json_t *report = analysed(&script), *request = named(report, "requests", "work");

	expect_split(request, 80, 50, 70, 0);
	expect_equal(number(request, "uninterruptible_ns"), US(70));
	expect_equal(number(request, "migrations"), 1);
	expect_equal(time_of(request, "woken_by", "t2"), US(70));
	expect_equal(time_of(request, "held_by", "t3"), US(50));
	expect_equal(time_of(request, "interrupts", "disk"), US(4));
	expect_equal(number(report, "wakeup_latency.max_ns"), US(50));
	expect_split(named(report, "tasks", "t3"), 150, 50, 0, 0);
	expect(json_is_false(member(report, "proven")) && find_finding(report, "no-witness"),
	       "a file proves nothing");
	expect(strstr(script.shown, "Unproven") && strstr(script.shown, "held by t3-3 (50.0 us)"), "%s",
	       script.shown);
}

TEST(a_gap_makes_time_unknown_up_to_the_next_record_that_tells_the_state)
{
	static const struct {
		struct script_gap gap;
		bool accept_unproven;
		int running, runnable, blocked, unknown;
	} cases[] = {
		{ { 1, 15, 25, LABEL_LOSSY }, false, 80, 50, 70, 0 }, /* it runs on another CPU meanwhile */
		{ { 0, 15, 25, LABEL_LOSSY }, false, 65, 50, 70, 15 },
		{ { 1, 40, 50, LABEL_LOSSY }, false, 80, 50, 10, 60 }, /* any CPU could have woken it */
		{ { 0, 90, 110, LABEL_LOSSY }, false, 80, 0, 60, 60 },
		{ { 1, 40, 50, LABEL_UNQUALIFIED }, false, 80, 50, 10, 60 },
		{ { 1, 40, 50, LABEL_UNQUALIFIED }, true, 80, 50, 70, 0 },
		{ { 1, 40, 50, LABEL_LOSSY }, true, 80, 50, 10, 60 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_script script = script_new();

		*APPEND(script.gaps, struct script_gap) = cases[i].gap;
		script.witnessed = true;
		script.choice.accept_unproven = cases[i].accept_unproven;
		write_one_sleep(&script);

		json_t *report = analysed(&script), *request = named(report, "requests", "work");

		expect_split(request, cases[i].running, cases[i].runnable, cases[i].blocked,
		             cases[i].unknown);
		assert_string_equal(text(request, "status"), cases[i].unknown ? "broken" : "whole");
		expect_equal(json_is_null(member(report, "all_requests.latency")), cases[i].unknown > 0);
		expect_equal(json_is_true(member(report, "proven")),
		             !cases[i].accept_unproven || cases[i].gap.label == LABEL_LOSSY);
	}
}

TEST(a_files_own_mark_of_loss_makes_time_unknown)
{
	auto_script script = script_new();

	marks(&script, 0, 0, 1, "work");
	switches(&script, 30, 0, 1, "S", 0);
	g_string_append(script.text, "CPU:0 [LOST 7 EVENTS]\n");
	wakes(&script, "wakeup", 100, 0, 0, 1, 0);
	switches(&script, 110, 0, 0, "R", 1);
	marks(&script, 120, 0, 1, NULL);
	expect_split(named(analysed(&script), "requests", "work"), 40, 10, 0, 70);
	assert_string_equal(text(script.report, "verdict"), "lossy");
}

TEST(time_is_unknown_without_the_events_that_would_split_it)
{
	auto_script script = script_new();

	marks(&script, 0, 0, 1, "work");
	marks(&script, 50, 0, 1, NULL);
	expect_split(named(analysed(&script), "requests", "work"), 0, 0, 0, 50);
	expect_equal(number(script.report, "all_requests.latency.max_ns"), US(50));
	expect_equal(number(script.report, "requests.0.interrupt_ns"), UNKNOWN);
	expect(find_finding(script.report, "events-not-recorded"), "no advice");

	marks(&script, 60, 0, 1, "more");
	switches(&script, 70, 0, 1, "S", 2);
	switches(&script, 90, 0, 2, "R", 1);
	switches(&script, 95, 0, 1, "R", 2);
	switches(&script, 99, 0, 2, "S", 1);
	marks(&script, 100, 0, 1, NULL);
	expect_split(named(analysed(&script), "requests", "more"), 16, 4, 0, 20);
	expect(!find_finding(script.report, "records-contradict"), "nothing is amiss");
}

TEST(a_wake_up_that_overtakes_the_switch_is_not_lost)
{
	for (int with_wakeup = 0; with_wakeup < 2; with_wakeup++) {
		auto_script script = script_new();

		marks(&script, 0, 0, 1, "work");
		wakes(&script, "waking", 9, 1, 2, 1, 0);
		switches(&script, 10, 0, 1, "S", 0);
		if (with_wakeup)
			wakes(&script, "wakeup", 13, 0, 0, 1, 0);
		switches(&script, 20, 0, 0, "R", 1);
		marks(&script, 30, 0, 1, NULL);
		expect_split(named(analysed(&script), "requests", "work"), 20, 10 - 3 * with_wakeup,
		             3 * with_wakeup, 0);
		assert_string_equal(text(script.report, "worst_waits.0.waker.name"), "t2");
	}
}

TEST(a_switch_that_is_missing_with_no_mark_is_noticed)
{
	auto_script script = script_new();

	marks(&script, 0, 0, 1, "work");
	switches(&script, 10, 0, 1, "R", 2);
	switches(&script, 40, 0, 1, "R", 3);
	switches(&script, 50, 0, 3, "S", 1);
	marks(&script, 60, 0, 1, NULL);
	expect_split(named(analysed(&script), "requests", "work"), 20, 10, 0, 30);
	expect_equal(number(named(script.report, "tasks", "t2"), "running_ns"), 0);
	expect(find_finding(script.report, "records-contradict"), "no warning");
}

TEST(one_cpus_records_after_anothers_are_not_taken_for_instant_requests)
{
	auto_script script = script_new();

	for (int cpu = 0; cpu < 2; cpu++) {
		marks(&script, 0, cpu, 1 + cpu, "work");
		marks(&script, cpu ? 3000 : 5000, cpu, 1 + cpu, NULL);
	}
	expect_equal(number(analysed(&script), "all_requests.latency.min_ns"), US(5000));
	expect(find_finding(script.report, "records-out-of-order"), "no warning");
}

static void write_crowd(struct script *script, int tasks, int turns)
{
	for (int pid = 2; pid <= tasks; pid++)
		wakes(script, "wakeup_new", 0, 0, 1, pid, 0);
	marks(script, 0, 0, 1, "work");
	for (int turn = 1; turn <= tasks * turns; turn++)
		switches(script, turn, 0, (turn - 1) % tasks + 1, "R", turn % tasks + 1);
	marks(script, tasks * turns, 0, 1, NULL);
}

TEST(on_a_long_run_queue_a_request_or_a_chosen_task_still_has_its_holders)
{
	const int tasks = 60, turns = SPARE_STEPS / (tasks - LONG_QUEUE) / tasks + 20;
	auto_script script = script_new();

	write_crowd(&script, tasks, turns);
	expect_equal(number(analysed(&script), "requests.0.held_by.0.ns"), US(turns));
	expect(number(named(script.report, "tasks", "t2"), "held_by.0.ns") < US(turns),
	       "no limit was reached");
	expect(find_finding(script.report, "limit-reached"), "it is not said");
	script.choice.only_pid = 2;
	expect_equal(number(analysed(&script), "tasks.0.held_by.0.ns"), US(turns));
	expect(!find_finding(script.report, "limit-reached"), "nothing is left out");
}

TEST(interrupts_nest_and_a_softirq_is_preempted_with_its_task)
{
	auto_script script = script_new();

	line(&script, 0, 0, 1, "softirq_entry: vec=1 [action=TIMER]");
	line(&script, 1, 0, 1, "softirq_exit: vec=1 [action=TIMER]");
	marks(&script, 10, 0, 1, "work");
	line(&script, 20, 0, 1, "softirq_entry: vec=3 [action=NET_RX]");
	line(&script, 25, 0, 1, "local_timer_entry: vector=236");
	line(&script, 27, 0, 1, "local_timer_exit: vector=236");
	switches(&script, 30, 0, 1, "R+", 2);
	switches(&script, 70, 0, 2, "S", 1);
	line(&script, 73, 0, 1, "softirq_exit: vec=3 [action=NET_RX]");
	line(&script, 80, 0, 1, "reschedule_entry: vector=253");
	line(&script, 90, 0, 1, "nmi_handler: perf_event_nmi_handler() delta_ns: 5000 handled: 1");
	marks(&script, 100, 0, 1, NULL);

	json_t *request = named(analysed(&script), "requests", "work");

	expect_split(request, 50, 40, 0, 0);
	expect_equal(time_of(request, "interrupts", "NET_RX"), US(11));
	expect_equal(number(named(request, "interrupts", "NET_RX"), "count"), 1);
	expect_equal(time_of(request, "interrupts", "local_timer"), US(2));
	expect_equal(time_of(request, "interrupts", "NMI"), US(5));
	expect_equal(number(request, "interrupt_ns"), US(18)); /* an entry with no exit has no length */
	expect_equal(time_of(request, "held_by", "t2"), US(40));
}

static void scope_to_task_1(struct examination *examination)
{
	*APPEND(examination->evidence.manifest.pids, int64_t) = 1;
}

TEST(a_task_outside_the_pid_scope_is_not_taken_to_have_run)
{
	auto_script script = script_new();

	script.witnessed = true;
	script.alter = scope_to_task_1;
	marks(&script, 0, 0, 1, "inside");
	marks(&script, 0, 1, 5, "outside");
	switches(&script, 10, 0, 1, "R", 2);
	switches(&script, 40, 0, 3, "S", 1);
	marks(&script, 50, 0, 1, NULL);
	marks(&script, 50, 1, 5, NULL);
	expect_split(named(analysed(&script), "requests", "inside"), 20, 30, 0, 0);
	expect_split(named(script.report, "requests", "outside"), 0, 0, 0, 50);
	expect(json_is_false(member(script.report, "requests.0.held_by.0.exact")),
	       "task 3 had only the end of it");
	expect_equal(number(script.report, "counts.tasks"), 1);
	expect(!find_finding(script.report, "records-contradict"), "the scope explains it");
}

static void filter_the_switches(struct examination *examination)
{
	EACH (struct event_facts, event, examination->evidence.manifest.events)
		event->filter = g_strdup("prev_prio < 100");
}

static void mask_cpu_1(struct examination *examination)
{
	evidence_cpu(&examination->evidence, 1)->masked = true;
}

TEST(what_a_filter_or_the_cpu_mask_could_hide_is_unknown)
{
	auto_script script = script_new();

	script.witnessed = true;
	write_one_sleep(&script);
	script.alter = filter_the_switches;
	expect_split(named(analysed(&script), "requests", "work"), 0, 0, 0, 200);
	script.alter = mask_cpu_1;
	expect_split(named(analysed(&script), "requests", "work"), 30, 0, 0, 170);
	expect(strstr(text(find_finding(script.report, "time-unproven"), "advice"), "--unproven"),
	       "no way out");
}

TEST(a_pid_that_is_used_again_is_another_task)
{
	auto_script script = script_new();

	marks(&script, 0, 0, 1, "cut short");
	switches(&script, 10, 0, 1, "Z", 2);
	wakes(&script, "wakeup_new", 50, 0, 2, 1, 0);
	switches(&script, 55, 0, 2, "S", 1);
	marks(&script, 70, 0, 1, NULL);

	json_t *report = analysed(&script);

	assert_string_equal(text(report, "requests.0.status"), "unfinished");
	expect_equal(number(report, "requests.0.total_ns"), US(10));
	expect_equal(number(report, "counts.unmatched_ends"), 1);
	expect_split(member(report, "tasks.1"), 15, 5, 0, 0);
	expect_split(member(report, "tasks.2"), 10, 0, 0, 0);
}

TEST(past_its_limits_latency_keeps_the_slowest_requests_and_counts_all)
{
	auto_script script = script_new();
	int64_t time = 0, count = MOST_REQUEST_NAMES + 50;

	script.choice.most_listed = 3;
	for (int64_t i = 1; i <= count; i++) {
		g_autofree char *name = g_strdup_printf("\033[2J;%" PRId64, i);

		marks(&script, time, 0, 1, name);
		marks(&script, time += i * 11 % count + 1, 0, 1, NULL);
	}
	for (int i = 0; i < 2 * MOST_OPEN_REQUESTS; i++)
		marks(&script, time, 0, 2, "never ends");

	json_t *report = analysed(&script);

	expect_equal(json_array_size(member(report, "requests")), 3);
	expect_equal(number(report, "requests.0.total_ns") + number(report, "requests.1.total_ns") +
	                     number(report, "requests.2.total_ns"),
	             US(3 * count - 3));
	expect_equal(number(report, "all_requests.latency.p50_ns"), US(count / 2));
	expect_equal(number(report, "all_requests.unfinished"), 2 * MOST_OPEN_REQUESTS);
	expect_equal(json_array_size(member(report, "request_groups")), MOST_REQUEST_NAMES + 1);
	expect(!strchr(script.shown, '\033'), "a name steers the terminal");
}

TEST(a_trace_with_nothing_to_time_is_refused_with_advice)
{
	auto_script script = script_new();

	line(&script, 0, 0, 1, "kfree: call_site=x ptr=0");
	expect(!analysed(&script) && strstr(script.refusal, "-e sched"), "%s", script.refusal);
}
