/* Each cause of loss, forced, and found to the record. */
#include "live/harness.h"

#include <stdlib.h>

static void expect_loss(const json_t *report, int64_t missing, const char *cause, const char *code,
                        const char *words)
{
	g_autofree char *path = g_strconcat("causes.", cause, NULL);

	expect_verdict(report, "lossy");
	expect_equal(number(report, "missing"), missing);
	expect_equal(ledger(report, "*", "uncertain"), 0);
	expect_equal(ledger(report, "*", "surplus"), 0);
	expect_equal(over_cpus(report, path), missing);
	expect_finding(report, code, words);
}

TEST(overwritten_records_are_counted_and_the_advice_holds)
{
	json_t *report = record("--mode overwrite -b 8 -e $G -- load -c 1 -a 20000 20000");
	int64_t kept = trace_cmd_count("sys_enter_getsid");

	expect_loss(report, 20000 - kept, "overrun", "ring-overrun", "CPU 1");
	expect_equal(number(report, "cpus.0.missing"), 0);
	expect_equal(trace_cmd_count("pid: 0x0*4e1f$"), 1);
	expect_verdict(record("--mode overwrite -b %" PRId64 " -e $G -- load -c 1 20000",
	                      number(report, "cpus.1.enough_buffer_kb")),
	               "complete");
}

TEST(dropped_records_are_counted_though_the_ring_leaves_no_mark)
{
	json_t *report = record("--mode discard -b 8 -e $G -- load -c 1 -a 20000 20000");

	expect_loss(report, 20000 - trace_cmd_count("sys_enter_getsid"), "dropped", "ring-dropped", "CPU 1");
	expect_equal(trace_cmd_count("pid: 0x0+$"), 1);
}

TEST(a_flight_recording_is_complete_from_where_it_is_whole)
{
	json_t *report = record("--mode overwrite -b 64 -e $G -- sh -c 'load -c 0 -r 200 100 & load -c 1 "
	                        "20000; wait; load -c 0 7'");
	int64_t whole = number(report, "window.whole_from_ns");
	json_t *tail = judged("tracewitness check --json --from %" PRId64 ".%09" PRId64 " bundle",
	                      whole / NS_PER_S, whole % NS_PER_S);

	expect_verdict(report, "lossy");
	expect_verdict(tail, "complete");
	expect_equal(ledger_at(tail, G, 1, "retained"), trace_cmd_count("\\[001\\].*getsid"));
	whole -= 1000;

	json_t *cut = judged("tracewitness check --json --from %" PRId64 ".%09" PRId64 " bundle",
	                     whole / NS_PER_S, whole % NS_PER_S);

	expect_verdict(cut, "unqualified");
	assert_in_range(ledger(cut, G, "uncertain"), 1, number(report, "missing"));
}

TEST(a_gap_is_located_with_the_events_it_swallowed)
{
	json_t *report =
		record("-e $G -e sys_enter_pipe2 -- sh -c 'load -c 1 100; sleep 0.8; echo 0 >$I/tracing_on; "
	               "load -c 1 -k mixed 30; echo 1 >$I/tracing_on; sleep 0.8; load -c 1 100'");
	json_t *intervals = member(report, "cpus.1.intervals");

	expect_loss(report, 60, "paused", "tracing-paused", "tracing_on was written");
	expect_equal(json_array_size(intervals), 3);
	expect_equal(number(intervals, "1.missing." G), 30);
	expect_equal(number(intervals, "1.missing.syscalls:sys_enter_pipe2"), 30);
	expect(number(intervals, "1.start_ns") - number(intervals, "0.start_ns") > 250 * NS_PER_MS,
	       "too early");
	expect(number(intervals, "2.end_ns") - number(intervals, "2.start_ns") > 250 * NS_PER_MS, "too late");
}

TEST(one_record_lost_under_full_load_is_found)
{
	full_load();
	must("echo 'comm != \"victim\"' >hide");

	json_t *report = record(
		ROOMY
		" -e sys_enter_pipe2 -e kmem -e sched -e $G -- sh -c 'E=$I/events/syscalls/sys_enter_getsid; "
		"cat hide >$E/filter; load -n victim 1; echo 0 >$E/filter'");

	expect_verdict(report, "lossy");
	expect(number(report, "missing") == 1, "%" PRId64 " are missing: %s; then %s",
	       number(report, "missing"), text(report, "findings.0.message"),
	       text(report, "findings.1.message"));
	expect_equal(ledger(report, G, "missing"), 1);
	expect_equal(ledger(report, "*", "uncertain"), 0);
}

TEST(loss_under_full_load_is_put_down_to_the_ring)
{
	static const char *const modes[] = { "overwrite", "discard" };

	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
		full_load();

		json_t *report =
			record("--mode %s -b 64 -e $G -e kmalloc -e sched_switch --duration 700ms", modes[i]);

		expect_verdict(report, "lossy");
		expect_equal(ledger(report, "*", "uncertain"), 0);
		expect_equal(over_cpus(report, i ? "causes.dropped" : "causes.overrun"),
		             number(report, "missing"));
		expect_equal(over_cpus(report, "lost_other"), 0);
		end_load();
		expect_equal(number(report, "retained"),
		             trace_cmd_count(" (sys_enter_getsid|kmalloc|sched_switch): "));
	}
}

TEST(lost_markers_are_not_blamed_on_events)
{
	json_t *report = record("--mode discard -b 8 -e $G -- taskset 2 sh -c 'load 5000; for i in 1 2 3; do "
	                        "echo x >$TRACEWITNESS_MARKER; done; true'");

	expect_equal(number(report, "missing"), 5000 - trace_cmd_count("getsid"));
	expect_equal(number(report, "cpus.1.lost_other"), 3);
}

TEST(another_reader_is_counted_and_named)
{
	json_t *report =
		record("--mode overwrite -e $G -- sh -c 'load -c 1 1000; cat $I/trace_pipe >taken & "
	               "until test $(wc -l <taken) -ge 1000; do sleep 0.2; done; sleep 0.3; kill $!'");

	expect_loss(report, 1000, "foreign_read", "foreign-reader", "by cat (PID ");
}

/* 100 calls before, 70 under the interference, and 100 after. */
static json_t *interfere(const char *flags, const char *begin, const char *end)
{
	return record("%s -e $G -- sh -c 'E=$I/events/syscalls/sys_enter_getsid; load -c 1 100; %s; load -c "
	              "1 70; %s; load -c 1 100'",
	              flags, begin, end);
}

TEST(tracing_switched_off_and_on_again)
{
	expect_loss(interfere("", "echo 0 >$I/tracing_on", "echo 1 >$I/tracing_on"), 70, "paused",
	            "tracing-paused", "tracing_on");
}

TEST(a_traceoff_trigger)
{
	json_t *report = interfere("", "echo traceoff >$I/events/sched/sched_process_exec/trigger", ":");

	expect_loss(report, 170, "paused", "tracing-paused", "traceoff");
}

TEST(trace_opened_under_pause_on_trace)
{
	expect_loss(interfere("-O pause-on-trace", "exec 9<$I/trace", "exec 9<&-"), 70, "paused",
	            "tracing-paused", "trace was opened");
}

TEST(the_cpu_mask_changed_and_changed_back)
{
	json_t *report = interfere("", "all=$(cat $I/tracing_cpumask); echo 1 >$I/tracing_cpumask",
	                           "echo $all >$I/tracing_cpumask");

	expect_loss(report, 70, "paused", "config-changed", "tracing_cpumask");
}

TEST(an_event_disabled_for_a_while)
{
	expect_loss(interfere("", "echo 0 >$E/enable", "echo 1 >$E/enable"), 70, "unexplained",
	            "config-changed", "sys_enter_getsid/enable");
}

TEST(a_filter_slipped_in)
{
	expect_loss(interfere("", "echo pid==1 >$E/filter", "echo 0 >$E/filter"), 70, "unexplained",
	            "config-changed", "filter");
}

TEST(the_ring_cleared)
{
	expect_loss(interfere("--mode overwrite", ":", "echo >$I/trace"), 170, "unexplained", "buffer-reset",
	            "trace was written");
}

TEST(the_ring_shrunk)
{
	json_t *report = record("--mode overwrite -b 1024 -e $G -- sh -c 'load -c 1 20000; echo 8 "
	                        ">$I/buffer_size_kb; load -c 1 100'");

	expect_loss(report, 20100 - trace_cmd_count("getsid"), "overrun", "config-changed", "buffer_size_kb");
}

TEST(the_ring_snapshotted)
{
	skip_unless(instance_has("snapshot"), "this kernel has no snapshots");
	expect_loss(interfere("--mode overwrite -b 256", ":", "echo 1 >$I/snapshot"), 170, "unexplained",
	            "buffer-reset", "snapshot");
}

TEST(the_clock_switched)
{
	expect_loss(interfere("--mode overwrite", ":", "echo counter >$I/trace_clock"), 170, "unexplained",
	            "clock-changed", "switched");

	/* Even when all was drained before the switch, the trace is of no use as a whole. */
	json_t *report = interfere("", ":", "sleep 1; echo tai >$I/trace_clock");

	expect_verdict(report, "unqualified");
	expect_equal(number(report, "retained"), 270);
}

TEST(a_record_too_large_for_the_ring)
{
	g_autofree char *slashes = g_strnfill(4080, '/');

	must("cp $(which load) l");
	expect_loss(record("-b 512 -e sched_process_exec -- .%sl 1", slashes), 1, "unexplained",
	            "unexplained-loss", "larger than a sub-buffer");
}
