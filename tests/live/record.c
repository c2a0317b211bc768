/* Captures that lose nothing, and what they store. */
#include "live/harness.h"

#include <stdlib.h>

TEST(a_known_workload_is_counted_to_the_record)
{
	int64_t calls = scaled(1000000);
	json_t *report = record("-e $G -- load -c 1 %" PRId64, calls);

	expect_verdict(report, "complete");
	expect_equal(ledger_at(report, G, 1, "fired"), calls);
	expect_equal(ledger_at(report, G, 1, "retained"), calls);
	expect_equal(ledger_at(report, G, 0, "fired"), 0);
	expect(!find_finding(report, "cpu-not-covered"), "a CPU with no records is covered all the same");
	expect_equal(trace_cmd_count("^ +load-[0-9]+ +\\[001\\].*sys_enter_getsid"), calls);
}

TEST(check_repeats_the_report_without_root)
{
	json_t *recorded = judged(
		"SUDO_UID=65534 SUDO_GID=65534 tracewitness record --json -o bundle --mode discard -b 8 "
		"-e $G -- load 5000");

	assert_string_equal(must("stat -c '%%a %%u' bundle"), "700 65534");
	assert_string_equal(must("ls bundle | xargs"), "checkpoints.jsonl evidence.json trace.dat");
	expect(json_equal(recorded, judged("cp $(which tracewitness) . && as-user 65534 ./tracewitness check "
	                                   "--json bundle")),
	       "the reports differ");
}

TEST(a_small_ring_that_wraps_often_loses_nothing)
{
	json_t *report = record("-b 64 -e $G -- load -c 1 -r %d %" PRId64, in_guest() ? 2000 : 10000,
	                        scaled(20000) + 4000);

	expect_verdict(report, "complete");
	expect_equal(json_array_size(member(report, "findings")), 0);
}

TEST(many_events_agree_with_trace_cmd)
{
	json_t *report = record("-e sched -e irq -e syscalls -e kmem -- sh -c 'load -t 3 -k mixed %" PRId64
	                        "; ls -R /proc/sys'",
	                        scaled(4000));

	expect_nothing_lost(report);
	expect_equal(ledger(report, G, "retained"), 3 * scaled(4000));
	expect_equal(ledger(report, "syscalls:sys_exit_pipe2", "fired"), 3 * scaled(4000));
	expect_equal(ledger(report, "sched:sched_switch", "retained"), trace_cmd_count(" sched_switch: "));
	expect_equal(number(report, "retained"), trace_cmd_count(" \\[[0-9]{3}\\] +[0-9]+\\.[0-9]{6}: "));
}

TEST(slow_every_event_is_witnessed)
{
	json_t *report = record("-e all -- load -k mixed 200");

	expect(json_array_size(member(report, "manifest.events")) > 1000, "too few events");
	expect(!find_finding(report, "event-not-witnessed"), "%s",
	       text(find_finding(report, "event-not-witnessed"), "message"));
	expect_equal(ledger(report, G, "retained"), 200);
	expect_equal(ledger(report, "*", "uncertain"), 0);
	expect_nothing_lost(report);
}

TEST(windows_cut_out_of_full_load_all_balance)
{
	int64_t fired = 0;

	full_load();
	for (int64_t left = setting("WINDOWS", in_guest() ? 3 : 200); left > 0; left--) {
		json_t *report =
			record(ROOMY " %s -e kmem -e sched --duration %" PRId64 "ms",
		               left % 10 == 1 ? "-e syscalls" : "-e $G -e raw_syscalls -e sys_exit_close",
		               5 + left % 20);

		fired += ledger(report, G, "fired");
		expect_nothing_lost(report);
		forget_outcomes();
	}
	expect(fired > 0, "no load");
}

TEST(patterns_select_as_in_trace_cmd)
{
	json_t *report = record("-e sched/sched_switch -e 'sys_*_getsid' -e 'irq:softirq_*' -v -e "
	                        "softirq_raise -e '*exit*' -- true");
	json_t *events = member(report, "manifest.events");

	expect_equal(json_array_size(events), 3);
	assert_string_equal(text(events, "0.name"), "irq:softirq_entry");
	assert_string_equal(text(events, "1.name"), "sched:sched_switch");
	assert_string_equal(text(events, "2.name"), G);
	expect_finding(report, "event-never-fired", "getsid");
}

TEST(the_manifest_describes_the_capture)
{
	int64_t before = g_get_real_time() * 1000;
	json_t *report = record(
		"-e $G -b 256 -C boot -O sym-offset --user nobody -- sh -c "
		"'test $(id -u) = 65534 && echo ops=42 >&$TRACEWITNESS_MARKER_FD; echo noise; exit 7'");
	json_t *manifest = member(report, "manifest");

	expect_verdict(report, "complete");
	assert_string_equal(text(manifest, "kernel"), must("uname -r"));
	assert_string_equal(text(manifest, "tracer"), "nop");
	assert_string_equal(text(manifest, "clock"), "boot");
	assert_string_equal(text(manifest, "events.0.format"),
	                    shell("cat $T/events/syscalls/sys_enter_getsid/format")->out);
	assert_in_range(number(manifest, "buffers.1.size_kb"), 256, 260);
	expect_equal(number(manifest, "command.exit_status"), 7);
	expect_equal(number(manifest, "operations"), 42);
	assert_in_range(number(manifest, "start.wall_ns"), before, number(manifest, "end.wall_ns"));
	assert_in_range(number(manifest, "start.boot_ns"), number(manifest, "start.trace"),
	                number(manifest, "end.trace"));
	expect(strstr(must("tracewitness check bundle | head -1"), "failed with status 7"),
	       "the verdict line hides it");
}

TEST(masked_cpus_are_excluded)
{
	json_t *report = record("-M 2 -e $G -- sh -c 'load -c 0 300; load -c 1 500'");

	expect_verdict(report, "complete");
	expect_equal(ledger_at(report, G, 0, "excluded"), 300);
	expect_equal(ledger_at(report, G, 1, "retained"), 500);
	expect_equal(trace_cmd_count("getsid"), 500);
}

TEST(markers_and_stack_traces_are_no_events)
{
	json_t *report = record("-T -e $G -- sh -c 'echo hello >$TRACEWITNESS_MARKER; load 100'");

	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 100);
	expect_equal(trace_cmd_count("hello"), 1);
	expect(trace_cmd_count("=> (do_syscall_64|el0_svc)") >= 100, "the stacks have no symbols");
}

TEST(every_clock_gives_an_exact_count)
{
	static const struct {
		const char *name;
		bool unsuitable;
	} clocks[] = { { "local", true }, { "counter", true }, { "uptime", true },
		       { "global" },      { "tai" },           { "mono_raw" } };

	for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
		json_t *report = record("-C %s -e $G -- load -c 1 2000", clocks[i].name);

		expect_verdict(report, "complete");
		expect_equal(number(report, "retained"), 2000);
		expect_equal(find_finding(report, "clock-unsuitable") != NULL, clocks[i].unsuitable);
	}
}

TEST(short_lived_tasks_keep_their_names)
{
	record("-e $G -- sh -c 'for i in $(seq %d); do load -n job$i 1; done'", in_guest() ? 140 : 400);
	expect_equal(trace_cmd_count("^ +job[0-9]+-[0-9]+ "), in_guest() ? 140 : 400);
}

TEST(the_text_report_fits_a_screen_and_keeps_text_as_text)
{
	char *out = shell("ln -s $(which load) \"$(printf 'a\\033[2J')\"; tracewitness record -o bundle -b 8 "
	                  "--mode discard "
	                  "-e syscalls -e sched -- sh -c 'load 2000'; tracewitness record -o other -e $G -- "
	                  "./a?[[]2J")
	                    ->out;

	expect(g_str_has_prefix(out, "LOSSY: ") && strstr(out, "Gap on CPU") &&
	               strstr(out, "would have been enough"),
	       "%s", out);
	expect(!strchr(out, '\033') && strstr(out, "a\\x1b[2J failed"), "%s", out);
	assert_in_range(strtol(must("tracewitness check bundle | wc -l"), NULL, 10), 10,
	                26 + MIN(cpu_count(), 8));
}

TEST(tracefs_need_not_be_mounted)
{
	expect_verdict(
		judged("unshare -m sh -c 'umount /sys/kernel/tracing && tracewitness record --json -o bundle "
	               "-e $G -- "
	               "sh -c \"echo hi >\\$TRACEWITNESS_MARKER\" && test ! -e /sys/kernel/tracing/events'"),
		"complete");
	expect_equal(trace_cmd_count(" hi$"), 1);
}

TEST(the_duration_ends_the_command_and_its_children)
{
	json_t *report = record("-e $G --duration 1s -- sh -c 'sleep 100 & echo $! >pid; wait'");

	expect_verdict(report, "complete");
	assert_string_equal(text(report, "manifest.ended_by"), "duration");
	assert_in_range(number(report, "window.end_ns") - number(report, "window.start_ns"), NS_PER_S,
	                20 * NS_PER_S);
	must("! grep -qs '^State:.[RS]' /proc/$(cat pid)/status");
}

TEST(a_daemon_that_holds_the_marker_only_delays_the_removal)
{
	expect_verdict(record("-e $G -- sh -c 'sleep 100 & echo $! >pid'"), "complete");
	must("test ! -e $I || test $(cat $I/tracing_on) = 0");
	must("kill $(cat pid); for i in $(seq 100); do test -e $I || exit 0; sleep 0.1; done; exit 1");
}
