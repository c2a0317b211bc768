/* `latency` on real captures, against what the workload, the scheduler's statistics and perf measured. */
#include <stdlib.h>

#include "live/harness.h"
#include "support/latency_reports.h"

#define GRAPH "-p function_graph -l " SYS "clock_nanosleep -l hrtimer_nanosleep -l schedule"
#define ROUNDS 9
#define SPAN (4 * NS_PER_MS)

/*
 * Some hosted kernels keep their own threads from the witness, or from ftrace too. So the tests that are not
 * about proof give --unproven, and pass over a request that such a thread cut into.
 */
static json_t *latency(const char *flags)
{
	struct outcome *outcome = shell("tracewitness latency --json %s", flags);

	expect(outcome->report, "status %d: %s", outcome->status, outcome->err);
	expect_sound_latency(outcome->report);

	const char *verdict = text(outcome->report, "verdict");
	bool proven = strcmp(verdict, "complete") == 0 && json_is_true(member(outcome->report, "proven"));

	expect_equal(outcome->status, strcmp(verdict, "lossy") == 0 ? 1 : proven ? 0 : 3);
	return outcome->report;
}

/* Returns the workload's own measurements. */
static json_t *record_requests(const char *flags, const char *kinds)
{
	skip_unless(cpu_count() >= 2, "the workload needs two CPUs");
	record("%s -- sh -c 'exec requests %d %" PRId64 " %s >own.json'", flags, ROUNDS, SPAN / 1000, kinds);
	return shell("cat own.json")->report;
}

/* The scheduler reads its clock a little before each record, and on an emulated CPU a good while before. */
static void expect_at_least(const json_t *request, const char *key, int64_t least)
{
	expect(number(request, key) >= least / 2 - NS_PER_MS, "%s is under %" PRId64 " in %s", key, least,
	       json_dumps(request, 0));
}

static bool near(int64_t value, int64_t truth)
{
	return ABS(value - truth) <= truth / 10 + (in_guest() ? 2 * NS_PER_MS : NS_PER_MS / 5);
}

static bool agrees(const json_t *request, const json_t *own)
{
	const char *kind = text(own, "name");
	int64_t total = number(request, "total_ns"), blocked = number(request, "blocked_ns");
	int64_t runnable = number(request, "runnable_ns");

	assert_string_equal(text(request, "name"), kind);
	expect_equal(number(request, "tgid"), number(own, "pid"));
	expect(number(own, "inner") <= total && total <= number(own, "outer"), "%" PRId64 " against %s",
	       total, json_dumps(own, 0));
	if (number(request, "unknown_ns"))
		return false;
	if (!number(own, "sleeps"))
		expect_equal(blocked, 0);
	if (!in_guest())
		expect_at_least(request, "running_ns", number(own, "cpu"));
	if (runnable < number(own, "queued") && !near(runnable, number(own, "queued")))
		return false;
	if (strcmp(kind, "spin") == 0 || strcmp(kind, "contend") == 0)
		return number(request, "running_ns") >= SPAN * 9 / 10;
	if (strcmp(kind, "ask") == 0)
		return time_of(request, "woken_by", "partner") >= SPAN / 2;
	return blocked >= SPAN / 2 && (strcmp(kind, "migrate") != 0 || number(request, "migrations") == 2);
}

/* A busy machine can disturb any one request, but its markers' times are exact. */
static void expect_agreement(const json_t *report, const json_t *measured)
{
	int agreeing = 0;
	json_t *own;
	size_t i;

	expect_equal(json_array_size(member(report, "requests")), json_array_size(measured));
	json_array_foreach (measured, i, own) {
		agreeing += agrees(json_array_get(member(report, "requests"), i), own);
		if ((i + 1) % ROUNDS)
			continue;
		expect(agreeing >= ROUNDS / 3, "only %d of the %s requests agree: %s", agreeing,
		       text(own, "name"), json_dumps(json_array_get(member(report, "requests"), i), 0));
		agreeing = 0;
	}
}

TEST(latency_finds_known_sleeps_spins_and_rivals_across_migrations)
{
	json_t *measured = record_requests("-e sched_switch -e 'sched_wak*' -e sched_migrate_task -e irq",
	                                   "spin sleep contend migrate ask");
	json_t *report = latency("--unproven bundle"), *request;
	int64_t held = 0;
	size_t i;

	expect_agreement(report, measured);
	json_array_foreach (member(report, "requests"), i, request)
		held += time_of(request, "held_by", "hog");
	expect(held > 0 && held <= number(named(report, "tasks", "hog"), "total_ns"),
	       "the hog held for %" PRId64, held);

	/* The same from trace-cmd's text, which has no witness. */
	must("trace-cmd report -t -i bundle/trace.dat >report.txt");

	json_t *from_text = latency("--unproven report.txt");

	expect_equal(number(from_text, "counts.requests"), json_array_size(measured));
	expect(json_is_false(member(from_text, "proven")), "a file proves nothing");
	json_array_foreach (member(report, "requests"), i, request)
		for (const char *const *key =
		             (const char *[]){ "running_ns", "runnable_ns", "blocked_ns", NULL };
		     *key; key++)
			expect_equal(number(json_array_get(member(from_text, "requests"), i), *key),
			             number(request, *key));
}

TEST(latency_follows_a_command_under_a_pid_scope)
{
	json_t *measured = record_requests("-F -c -e sched", "sleep ask");
	json_t *report = latency("--unproven bundle");

	expect_agreement(report, measured);
	expect_equal(number(report, "counts.tasks"), 2);
	expect_finding(report, "scope-limited", "PID scope");
}

TEST(latency_gives_no_time_to_what_the_ring_dropped)
{
	json_t *recorded = record(
		"-e sched_switch -e sched_waking -e $G --mode discard -b 16 -- sh -c 'taskset -p 1 $$; "
		"echo \"B|$$|slow\" >$TRACEWITNESS_MARKER; load -c 1 5000; sleep 0.05; "
		"echo \"E|$$\" >$TRACEWITNESS_MARKER'");

	expect_verdict(recorded, "lossy");
	skip_unless(trace_cmd_count("B\\|[0-9]+\\|slow"),
	            "other tasks filled the ring before the request began");

	json_t *report = latency("--unproven bundle"), *request = named(report, "requests", "slow");

	assert_string_equal(text(request, "status"), "broken");
	expect(number(request, "unknown_ns") >= 50 * NS_PER_MS, "%s", json_dumps(request, 0));
	expect(json_is_null(member(report, "all_requests.latency")),
	       "a broken request is in the percentiles");
	expect_finding(report, "ring-dropped", "CPU");
}

TEST(latency_names_a_better_clock_than_local)
{
	skip_unless(cpu_count() >= 2, "the workload needs two CPUs");

	json_t *recorded = record("-C local -e sched_switch -e 'sched_wak*' -- requests 200 0 ask");

	expect(strcmp(text(recorded, "verdict"), "lossy") != 0, "the clock alone is no loss");
	expect(strstr(text(find_finding(latency("bundle"), "clock-unsuitable"), "advice"), "mono"),
	       "no better clock");
	expect(strstr(text(find_finding(latency("bundle/trace.dat"), "clock-unsuitable"), "advice"), "mono"),
	       "no better clock");
}

/* Both record at once, each with its own clock and its own cost. */
TEST(latency_agrees_with_perf_sched_timehist)
{
	skip_unless(cpu_count() >= 2 && shell("perf --version")->status == 0, "it needs perf and two CPUs");
	record("-e sched_switch -e 'sched_wak*' -- perf sched record -q -o perf.data -- "
	       "sh -c 'sleep 0.01; exec requests 20 4000 sleep contend >/dev/null'");

	json_t *report = latency("--unproven bundle"), *task = named(report, "tasks", "hog");
	g_auto(GStrv) sums =
		g_strsplit(must("perf sched timehist -i perf.data 2>/dev/null | awk '$3 ~ /\\[%" PRId64
	                        "\\]$/ { wait += $4; run += $6 } END { printf \"%%.0f %%.0f\", "
	                        "run * 1e6, wait * 1e6 }'",
	                        number(task, "pid")),
	                   " ", 2);
	int64_t running = number(task, "running_ns"),
		away = number(task, "runnable_ns") + number(task, "blocked_ns");
	int64_t perf_running = strtoll(sums[0], NULL, 10), perf_away = strtoll(sums[1], NULL, 10);

	/* perf takes a task's first wait for 0, and gives all the time that is unknown here to one side. */
	int64_t leeway = number(task, "unknown_ns") + number(report, "wakeup_latency.max_ns") + 2 * NS_PER_MS;

	expect(running > 20 * NS_PER_MS && ABS(running - perf_running) <= leeway &&
	               ABS(away - perf_away) <= leeway,
	       "perf has %" PRId64 " running and %" PRId64 " away, against %s", perf_running, perf_away,
	       json_dumps(task, 0));
}

TEST(latency_writes_a_page_and_refuses_what_it_cannot_do)
{
	record("-e sched_switch -e sched_waking -- sh -c 'echo \"B|1|<script>x\" >$TRACEWITNESS_MARKER; "
	       "echo E >$TRACEWITNESS_MARKER'");
	latency("--unproven --html page.html bundle");
	must("grep -q '&lt;script&gt;x' page.html && ! grep -q '<script>x' page.html && grep -q '<svg' "
	     "page.html");
	expect_refusal(shell("tracewitness latency bundle --folded"), "function_graph");
	expect_refusal(shell("tracewitness latency bundle --folded bundle/trace.dat"), "overwrite a trace");
	expect_refusal(shell("tracewitness latency bundle -P 4194303"), "nothing on the task");
	record("-e $G -- load 10");
	expect_refusal(shell("tracewitness latency bundle"), "-e sched");
}

TEST(latency_finds_the_sleep_inside_a_graphs_frames)
{
	need_tracer("function_graph");
	record_anywhere(GRAPH " -e sched_switch -F -- requests 5 20000 sleep");

	json_t *report = latency("bundle --folded stacks");
	json_t *function = named(report, "functions", SYS "clock_nanosleep");
	json_t *path = member(function, "slowest.path");

	expect_equal(number(function, "calls"), 5);
	expect_equal(number(report, "counts.broken_frames"), 0);
	expect(number(function, "total_ns") >= 100 * NS_PER_MS &&
	               number(function, "switched_out_ns") >= 20 * NS_PER_MS &&
	               number(function, "switched_out_ns") < number(function, "total_ns"),
	       "%s", json_dumps(function, 0));
	expect(json_array_size(path) > 1, "%s", json_dumps(path, 0));
	expect_equal(strtoll(must("awk '/^requests;" SYS "clock_nanosleep/ { sum += $NF } END { printf "
	                          "\"%%.0f\", sum }' stacks"),
	                     NULL, 10),
	             number(function, "total_ns"));

	record_anywhere(GRAPH " --mode discard -b 8 -F -- requests 300 10 sleep");
	function = named(latency("bundle"), "functions", SYS "clock_nanosleep");
	expect(number(function, "calls") + number(function, "broken") ==
	                       strtoll(must("trace-cmd report -R -i bundle/trace.dat | grep -c "
	                                    "'funcgraph_entry.*" SYS "clock_nanosleep '"),
	                               NULL, 10) &&
	               number(function, "calls") < 300,
	       "%s", json_dumps(function, 0));
}

TEST(latency_shows_each_latency_tracers_maximum)
{
	need_tracer("wakeup");

	g_auto(GStrv) tracers =
		g_strsplit(must("grep -Eow '[a-z]+off|wakeup(_rt)?' $T/available_tracers"), "\n", 0);

	for (size_t i = 0; tracers[i]; i++) {
		json_t *recorded = shell("rm -rf bundle; tracewitness record --json -o bundle -p %s -- load "
		                         "-f 5 -r 2000 200",
		                         tracers[i])
		                           ->report;
		json_t *window = member(latency("bundle"), "worst_window");

		assert_string_equal(text(window, "tracer"), tracers[i]);
		expect_equal(number(window, "length_ns"), number(recorded, "manifest.max_latency_ns"));
		expect(number(window, "steps.0.length_ns") <= number(window, "length_ns"), "%s",
		       json_dumps(window, 0));
		must("trace-cmd report -i bundle/trace.dat >saved.txt");
		expect(json_equal(window, member(latency("saved.txt"), "worst_window")),
		       "the text reads otherwise");
	}
}

TEST(latency_shows_timerlats_worst_sample)
{
	need_tracer("timerlat");
	record_anywhere("-p timerlat -e sched_switch -e " TIMER_EVENTS " --duration 300ms");

	json_t *report = latency("bundle"), *window = member(report, "worst_window");
	char *worst = must("trace-cmd report -R -i bundle/trace.dat | sed -n 's/.*timer_latency=//p' | "
	                   "while read n; do echo $((n)); done | sort -n | tail -1");

	expect_equal(number(window, "length_ns"), strtoll(worst, NULL, 10));
	/* The worst sample may lie just outside the capture's window, where nothing tells what ran. */
	expect(number(window, "unknown_ns") > 0 || time_of(window, "ran", "local_timer") > 0, "%s",
	       json_dumps(window, 0));
}

/* A real-time task above cyclictest's holds its CPU for a while. */
TEST(latency_shows_what_made_cyclictest_late)
{
	need_tracer("wakeup_rt");
	skip_unless(cpu_count() >= 2, "the rival needs a CPU to itself");
	record_anywhere(
		"--top-level --mode overwrite --until-stopped --duration 100 -e sched_switch -e sched_waking "
		"-e hrtimer_start -e hrtimer_expire_entry -e " TIMER_EVENTS
		" -- sh -c '(sleep 2; load -n rival "
		"-c 1 "
		"-f 90 1500000) & cyclictest -q -a 1 -p 80 -i 5000 --breaktrace=300000 --tracemark "
		">cyclictest.out; "
		"wait'");

	json_t *window = member(latency("bundle"), "worst_window");
	int64_t late =
		1000 *
		strtoll(must("trace-cmd report -i bundle/trace.dat | sed -n 's/.*latency threshold (//p'"),
	                NULL, 10);

	assert_string_equal(text(window, "tracer"), "cyclictest");
	expect_equal(number(window, "length_ns"), late);
	expect_equal(number(window, "cpu"), 1);
	expect(json_is_false(member(window, "estimated")), "the timer was not found: %s",
	       json_dumps(window, 0));
	expect_equal(time_of(window, "ran", "*"), late);
	assert_string_equal(text(window, "ran.0.name"), "rival");
}
