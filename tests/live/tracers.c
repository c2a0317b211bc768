/* Function and latency tracers, the top level, and captures that something else stops. */
#include "live/harness.h"

#define GETSID SYS "getsid"
#define CALLED "function:" GETSID

static char *top_level_settings(void)
{
	return must("cd $T; cat current_tracer tracing_on trace_clock tracing_cpumask buffer_size_kb "
	            "buffer_percent trace_options set_event "
	            "set_event_pid set_ftrace_pid set_ftrace_notrace_pid set_ftrace_filter "
	            "set_ftrace_notrace set_graph_function max_graph_depth "
	            "events/syscalls/sys_enter_getsid/filter; cat buffer_subbuf_size_kb 2>/dev/null; grep -v "
	            "'^#' trace; true");
}

TEST(selected_functions_are_counted_to_the_call)
{
	need_tracer("function");

	json_t *report = record("-p function -l " GETSID " -l '" SYS
	                        "prct?' -e $G -- sh -c 'load -t 2 500; load -k rename 70'");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, CALLED, "fired"), 1000);
	expect_equal(ledger(report, CALLED, "retained"), trace_cmd_count(" function: +" GETSID));
	expect_equal(ledger(report, G, "retained"), 1000);

	report = record("-p function -l " GETSID " --mode discard -b 8 -- load -c 1 5000");
	expect_equal(ledger(report, CALLED, "missing"), 5000 - trace_cmd_count(GETSID));
	expect_finding(report, "ring-dropped", "CPU 1");
}

TEST(a_function_s_scope_follows_command)
{
	need_tracer("function");
	background("load -r 2000 forever");

	json_t *report = record("-p function -l " GETSID " -F -c -- sh -c 'load -t 2 -r 1000 300; true'");

	expect_equal(ledger(report, CALLED, "retained"), 600);
	expect_equal(ledger(report, CALLED, "missing"), 0);
	expect_equal(ledger(report, CALLED, "surplus"), 0);
	expect(ledger(report, CALLED, "excluded") > 0, "the other task's calls are not counted");
}

TEST(a_function_that_cannot_be_traced_is_refused)
{
	need_tracer("function");
	expect_refusal(shell("tracewitness record -p function -l vfs_raed -- true"), "vfs_read");
	expect_refusal(
		shell("tracewitness record -p function -l vfs_read -l ring_buffer_lock_reserve -- true"),
		"cannot trace it");
	expect_refusal(shell("tracewitness record -p function -l vfs_read -n 'vfs_*' -- true"),
	               "nothing would be traced");
	expect_refusal(shell("tracewitness record -p function_graph -g vfs_read -l vfs_write -- true"),
	               "nothing would be traced");
	assert_string_equal(must("ls"), "");
}

TEST(tracer_options_are_checked_before_anything_starts)
{
	expect_refusal(shell("tracewitness record -p function -l 'vfs_read:traceoff' -- true"),
	               "name or a glob");
	expect_refusal(shell("tracewitness record -e $G -l vfs_read -- true"), "-p function");
	expect_refusal(shell("tracewitness record -p function -g vfs_read -- true"), "function_graph");
	expect_refusal(shell("tracewitness record -p funtcion -- true"), "try function");
	if (shell("grep -qw irqsoff $T/available_tracers")->status)
		expect_refusal(shell("tracewitness record -p irqsoff -- true"), "CONFIG_IRQSOFF_TRACER");
}

TEST(function_graph_is_counted_and_what_is_not_is_said)
{
	need_tracer("function_graph");
	must("echo 100 >$T/buffer_size_kb");

	char *before = top_level_settings();
	json_t *report = record_anywhere("-p function_graph -l " GETSID " -- load 1000");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, CALLED, "retained"), 1000);
	expect_finding(report, "event-not-witnessed", "returns");
	assert_string_equal(must("trace-cmd report -R -i bundle/trace.dat | grep -c funcgraph_exit"), "1000");

	report = record_anywhere("-p function_graph -g " SYS
	                         "prctl --max-graph-depth 2 -F -- load -k rename 100");
	expect_verdict(report, "unqualified");
	expect_equal(ledger(report, "function:" SYS "prctl", "retained"), 100);
	expect_equal(ledger(report, "function:" SYS "prctl", "missing"), 0);
	expect(ledger(report, "function:(others)", "retained") >= 100, "no children");
	expect_finding(report, "event-not-witnessed", "not counted");
	must("! trace-cmd report -R -i bundle/trace.dat | grep -q 'depth=2'");
	assert_string_equal(top_level_settings(), before);
}

TEST(the_whole_kernel_s_functions_are_never_complete)
{
	need_tracer("function");

	json_t *report = record("-p function -F -- load 10");

	expect(strcmp(text(report, "verdict"), "complete") != 0, "complete, with nothing counted");
	expect_equal(trace_cmd_count(" function: +" GETSID), 10);
}

TEST(the_top_level_is_borrowed_only_when_free_and_then_restored)
{
	need_tracer("nop");
	afterwards("trace-cmd reset; echo 0 >$T/options/stacktrace");
	must("cd $T; echo 120 >buffer_size_kb; echo boot >trace_clock; echo 1 >tracing_cpumask; echo 1 "
	     ">options/stacktrace; echo 1 >set_event_pid; "
	     "echo 'pid == 7' >events/syscalls/sys_enter_getsid/filter; echo vfs_read >set_ftrace_filter");

	char *before = top_level_settings();
	json_t *report =
		record_anywhere("--top-level -e $G -- sh -c 'load -c 1 100; echo hello >$T/trace_marker'");

	expect_verdict(report, "complete");
	expect_equal(trace_cmd_count("hello|sys_enter_getsid"), 101);
	assert_string_equal(top_level_settings(), before);

	shell("tracewitness record --top-level -p function -l vfs_write -e $G -o dead -- sh -c 'kill -9 "
	      "$PPID'");
	expect_refusal(shell("tracewitness record --top-level -e $G -- true"), "doctor --clean");
	must("tracewitness doctor --clean");
	assert_string_equal(top_level_settings(), before);

	must("taskset 1 sh -c 'echo precious >$T/trace_marker'");
	expect_refusal(shell("tracewitness record --top-level -e $G -- true"), "holds records");
	must("grep -q precious $T/trace; echo >$T/trace; echo 1 >$T/events/syscalls/sys_enter_sync/enable");
	expect_refusal(shell("tracewitness record --top-level -e $G -- true"), "sys_enter_sync is enabled");
}

static void expect_end_at_spike(const char *after_stop)
{
	json_t *report = record("--until-stopped -e $G -- sh -c 'load 300; echo spike >$I/trace_marker; echo "
	                        "0 >$I/tracing_on; %s'",
	                        after_stop);

	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "fired"), 300);
	assert_string_equal(text(report, "manifest.ended_by"), "stopped");
	expect_finding(report, "tracing-stopped", "\"spike\"");
	assert_string_equal(must("trace-cmd report -t -i bundle/trace.dat | sed -n 's/.* "
	                         "\\([0-9]*\\)\\.\\([0-9]*\\): .*spike/\\1\\2/p'"),
	                    must("echo %" PRId64, number(report, "window.end_ns")));
}

TEST(a_stop_by_somebody_else_ends_the_window_when_asked)
{
	expect_end_at_spike("load 5000");
	expect_end_at_spike("sleep 0.3");

	json_t *report = record("--until-stopped -e $G -- sh -c 'load 300; echo traceoff "
	                        ">$I/events/syscalls/sys_enter_sync/trigger; sync; load forever'");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "fired"), 300);
}

TEST(a_stop_under_full_load_raises_no_alarm)
{
	full_load();
	for (int64_t left = setting("WINDOWS", in_guest() ? 2 : 10); left > 0; left--) {
		json_t *report = record("--until-stopped -b 65536 -e $G -e sched_switch -e kmalloc -- sh -c "
		                        "'sleep 0.02; echo 0 >$I/tracing_on'");

		expect(strcmp(text(report, "verdict"), "lossy") != 0, "%s",
		       text(report, "findings.0.message"));
		expect(ledger(report, G, "fired") > 0, "no load");
	}
}

TEST(cyclictest_stops_a_flight_recording_at_its_spike)
{
	need_tracer("wakeup_rt");

	json_t *report =
		record_anywhere("--top-level --mode overwrite --until-stopped -e sched_switch -e "
	                        "sched_waking -e timer -e irq "
	                        "--duration 60 -- cyclictest -q -p 90 -i 1000 --breaktrace=1 --tracemark");

	assert_string_equal(text(report, "manifest.ended_by"), "stopped");
	expect_finding(report, "tracing-stopped", "hit latency threshold");
	expect(!find_finding(report, "tracing-paused"), "its stop counts as a fault");
	expect_equal(trace_cmd_count("hit latency threshold"), 1);
}

TEST(latency_tracers_keep_their_worst_case)
{
	static const char *const tracers[] = { "wakeup", "wakeup_rt", "irqsoff", "preemptoff",
		                               "preemptirqsoff" };

	need_tracer("wakeup");
	for (size_t i = 0; i < G_N_ELEMENTS(tracers); i++) {
		if (shell("grep -qw %s $T/available_tracers", tracers[i])->status)
			continue;

		struct outcome *outcome = shell(
			"rm -rf bundle; tracewitness record --json -o bundle -p %s -- load -f 5 -r 2000 200",
			tracers[i]);
		g_autofree char *header = g_strdup_printf(
			"latency: %" PRId64 " us", number(outcome->report, "manifest.max_latency_ns") / 1000);

		expect_equal(outcome->status, 3);
		expect_finding(outcome->report, "worst-case", tracers[i]);
		expect(strstr(must("trace-cmd report -i bundle/trace.dat"), header),
		       "trace-cmd does not show %s", header);
	}
}

TEST(timerlat_s_samples_are_kept_beside_witnessed_events)
{
	need_tracer("timerlat");

	json_t *report = record_anywhere("-p timerlat -e $G -- load -r 1000 300");

	expect_verdict(report, "unqualified");
	expect_equal(ledger(report, G, "retained"), 300);
	expect(ledger(report, "ftrace:timerlat", "retained") > 0 &&
	               number(report, "manifest.max_latency_ns") > 0,
	       "no samples");
}
