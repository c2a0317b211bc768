/*
 * `overhead`, against counts and sizes that are known by construction. How true its times are is for `make
 * bench`.
 */
#include "live/harness.h"

#include <math.h>

#define OVERHEAD(...) succeeded(shell("exec tracewitness overhead --json -B $B " __VA_ARGS__))

static json_t *succeeded(const struct outcome *outcome)
{
	expect(outcome->status == 0 && outcome->report, "status %d: %s", outcome->status, outcome->err);
	return outcome->report;
}

static double real(const json_t *json, const char *path)
{
	expect(json_is_number(member(json, path)), "%s is no number", path);
	return json_number_value(member(json, path));
}

static void expect_close(double actual, double expected)
{
	expect(fabs(actual - expected) <= 1e-6 * fabs(expected), "%g is not %g", actual, expected);
}

static void expect_estimate(const json_t *json, const char *path)
{
	const json_t *estimate = member(json, path);

	expect(real(estimate, "low") <= real(estimate, "estimate") &&
	               real(estimate, "estimate") <= real(estimate, "high"),
	       "%s lies outside its interval", path);
}

static json_t *row_of(const json_t *report, const char *event)
{
	size_t i;
	json_t *row;

	json_array_foreach (member(report, "events"), i, row)
		if (strcmp(text(row, "event"), event) == 0)
			return row;
	expect(false, "no row for %s", event);
}

/* Field case F16. The record is a header, the common fields, the call's number and its one argument. */
TEST(overhead_prices_an_event_inside_a_command_that_runs_once)
{
	json_t *report =
		OVERHEAD("--sample 0.0001 --html page.html -e $G -- sh -c 'echo >>runs; load -c 1 20000'");
	json_t *event = row_of(report, G);

	assert_string_equal(must("wc -l <runs"), "1");
	expect_equal(number(event, "fired"), 20000);
	assert_in_range(number(event, "timed"), 10000, 20000);
	expect_close(real(event, "bytes_per_record"), 4 + 8 + 8 + 8);
	expect_close(real(event, "rate_per_s"), 20000e9 / real(report, "duration_ns"));
	expect_estimate(event, "cost_ns");
	expect_close(real(event, "cpu_fraction"),
	             real(event, "rate_per_s") * real(event, "cost_ns.estimate") / 1e9);
	expect_equal(number(event, "cpus.0.cpu"), 1);
	expect_close(real(report, "cpus.1.cpu_fraction"), real(event, "cpu_fraction"));
	assert_in_range(number(event, "tail_ns.median"), 1, number(event, "tail_ns.p99"));
	assert_true(number(event, "tail_ns.p99") <= number(event, "tail_ns.max"));
	expect_close(real(event, "chance_of_none"), pow(0.9999, 20000));
	expect_estimate(report, "parts.witness.cost_ns");
	expect_estimate(report, "parts.drainer.cost_ns");
	expect_estimate(report, "reference.stack_trace_ns");
	expect_equal((int64_t)json_array_size(member(report, "reference.clocks")),
	             strtol(must("wc -w <$T/trace_clock"), NULL, 10));
	assert_true(json_is_null(member(report, "slowdown")));
	must("test ! -e $I && grep -q '<svg' page.html && grep -q sys_enter_getsid page.html");
}

TEST(overhead_sorts_firings_into_accepted_and_rejected_and_events_by_cost)
{
	json_t *report =
		OVERHEAD("-F -c -e raw_syscalls -e $G -f 'pid == 0' -e task_rename -e oom:mark_victim -- "
	                 "sh -c 'load -c 1 -a 4 20000; load -k rename 3000'");
	json_t *filtered = row_of(report, G), *idle = row_of(report, "oom:mark_victim");

	expect_estimate(filtered, "accepted_ns");
	expect_estimate(filtered, "rejected_ns");
	assert_true(fabs(real(filtered, "records_per_s") / real(filtered, "rate_per_s") - 0.25) < 0.03);
	assert_true(number(row_of(report, "raw_syscalls:sys_enter"), "timed") > 10000);
	assert_true(number(row_of(report, "task:task_rename"), "timed") > 1500);
	for (size_t i = 0; i < 3; i++)
		assert_true(real(json_array_get(member(report, "events"), i), "cpu_fraction") >=
		            real(json_array_get(member(report, "events"), i + 1), "cpu_fraction"));
	assert_ptr_equal(member(report, "events.4"), idle);
	assert_true(json_is_null(member(idle, "cost_ns")) && json_is_null(member(idle, "bytes_per_record")));
	expect_finding(report, "event-never-fired", "oom:mark_victim");
}

TEST(overhead_prices_stack_traces_apart_on_the_live_system)
{
	background("load -c 1 -r 20000 forever");

	json_t *event = row_of(OVERHEAD("-T -e $G --duration 500ms"), G);

	expect_estimate(event, "stack_trace_ns");
	assert_true(real(event, "bytes_per_record") > 28 + 16);
}

/* Each run notes whether it was traced. */
TEST(overhead_interleaves_runs_and_compares_their_requests)
{
	json_t *report =
		OVERHEAD("--runs 2 -e $G -- sh -c 'cat $I/events/syscalls/sys_enter_getsid/enable >>order; "
	                 "exec >$TRACEWITNESS_MARKER; echo \"B|$$|x\"; load 2000; sleep 0.02; echo \"E|$$\"; "
	                 "echo ops=7'");
	double first = real(report, "runs.traced_ns.0") / real(report, "runs.untraced_ns.0");
	double second = real(report, "runs.traced_ns.1") / real(report, "runs.untraced_ns.1");

	assert_string_equal(must("tr -d '\\n' <order"), "10110");
	expect_estimate(report, "slowdown");
	expect_close(real(report, "slowdown.estimate"), sqrt(first * second));
	expect_estimate(report, "predicted_slowdown");
	expect_close(real(report, "runs.operations_per_s.traced"),
	             3.5e9 / real(report, "runs.traced_ns.0") + 3.5e9 / real(report, "runs.traced_ns.1"));
	assert_true(real(report, "runs.request_ns.p99.untraced") >= 20e6);
	expect_equal(find_finding(report, "noise-exceeds-effect") != NULL,
	             real(report, "slowdown.low") <= 1 && real(report, "slowdown.high") >= 1);
}

TEST(overhead_gives_every_run_the_priority_and_signals_that_it_was_given)
{
	OVERHEAD("--runs 1 --no-witness -e oom -- sh -c 'echo $(cut -d\" \" -f19 /proc/$$/stat; ulimit -n; "
	         "grep Cpus_allowed: /proc/$$/status) >>seen; "
	         "exec grep SigBlk /proc/self/status >>seen'");
	assert_string_equal(must("wc -l <seen; sort -u seen | wc -l"), "6\n2");
}

TEST(overhead_invents_no_figure_for_a_command_that_fails)
{
	struct outcome *outcome =
		shell("tracewitness overhead --json --runs 5 -e $G -- sh -c 'echo >>runs; exit 7'");

	expect_equal(outcome->status, 2);
	expect_finding(outcome->report, "command-failed", "status 7");
	assert_true(json_is_null(member(outcome->report, "slowdown")) &&
	            json_is_null(member(outcome->report, "cpu_fraction")));
	assert_string_equal(must("wc -l <runs"), "1");
	expect_refusal(shell("tracewitness overhead -e $G -- ./absent"), "cannot run");
	expect_refusal(shell("tracewitness overhead -e $G --runs 3"), "give one after --");
	expect_refusal(shell("tracewitness overhead -e $G --sample 2 -- true"), "probability");
	expect_refusal(shell("tracewitness overhead -p wakeup -- true"), "only function and function_graph");
}

TEST(overhead_ends_at_a_signal_with_a_report_and_nothing_left)
{
	struct outcome *outcome = shell("mkdir s; tracewitness overhead -B $B --scratch s -e $G -- sh -c "
	                                "'load 100; kill -TERM $PPID; exec sleep 60'");

	expect_equal(outcome->status, 0);
	assert_non_null(strstr(outcome->out, "of one CPU for 1 event"));
	must("test ! -e $I && rmdir s");
}

TEST(overhead_prices_the_function_tracers)
{
	skip_unless(in_guest(), "tracers are tested in a guest");
	for (int graph = 0; graph < 2; graph++) {
		const char *tracer = graph ? "function_graph" : "function";
		json_t *report = succeeded(shell("tracewitness overhead --json --runs 1 -p %s -l '" SYS
		                                 "getsid' -- load 2000",
		                                 tracer));

		expect_equal(number(report, "events.0.fired"), 2000 << graph);
		expect_estimate(report, "events.0.cost_ns");
		expect_finding(report, "priced-by-reference", tracer);
		assert_true(real(report, "slowdown.estimate") > 0);
		assert_string_equal(must("cat $T/current_tracer"), "nop");
	}
}
