/* `watch` beside captures that scripts set up. */
#include "live/harness.h"

#define ENABLE "echo 1 >$I/events/syscalls/sys_enter_getsid/enable"
#define FILTER "$I/events/syscalls/sys_enter_getsid/filter"

/* The owner's instance, with G enabled. */
static void set_up(const char *more)
{
	afterwards("rmdir $I");
	must("mkdir $I && echo 4096 >$I/buffer_size_kb && %s && " ENABLE, more);
}

static json_t *watch(const char *flags, const char *script)
{
	return judged("rm -rf bundle; exec tracewitness watch --json -B $B -o bundle %s -- sh -ec '%s'",
	              flags, script);
}

static json_t *joined(const char *file)
{
	return judged("tracewitness check --json bundle --trace %s", file);
}

static void expect_change(const json_t *report, const char *file, const char *action)
{
	json_t *change;
	size_t i;

	json_array_foreach (member(report, "changes"), i, change)
		if (strstr(text(change, "file"), file) && strstr(text(change, "action"), action)) {
			expect(number(change, "time_ns") > 0, "%s has no time", file);
			return;
		}
	expect(false, "no change says that %s was %s", file, action);
}

/* A stop can fall between a firing's count and its record. Then nothing is proven, and nothing is charged. */
static void expect_no_alarm(const json_t *report)
{
	expect(strcmp(text(report, "verdict"), "lossy") != 0, "a false alarm: %s",
	       text(report, "findings.0.message"));
	expect(!json_array_size(member(report, "findings")) ||
	               strcmp(text(report, "findings.0.severity"), "error") != 0,
	       "a false alarm: %s", text(report, "findings.0.message"));
}

TEST(watch_proves_a_running_capture_complete_on_any_clock)
{
	static const char *const clocks[] = { "local", "mono", "boot", "perf", "counter", "x86-tsc" };

	set_up("true");
	for (size_t i = 0; i < (in_guest() ? 2 : G_N_ELEMENTS(clocks)); i++) {
		if (shell("echo %s >$I/trace_clock && load 77", clocks[i])->status)
			continue;

		json_t *report = watch("", "load -c 1 1000");

		expect_verdict(report, "complete");
		assert_string_equal(text(report, "manifest.clock"), clocks[i]);
		expect_equal(ledger_at(report, G, 1, "fired"), 1000);
		expect_equal(number(report, "cpus.1.retained"), 1000);
		expect_equal(number(report, "ledger.0.retained"), UNKNOWN);
		must("load 33; cat $I/trace >saved");
		expect_verdict(report = joined("saved"), "complete");
		expect_equal(ledger(report, G, "retained"), 1000);
	}
}

TEST(watch_counts_an_overrun_and_keeps_earlier_loss_apart)
{
	set_up("echo 8 >$I/buffer_size_kb");
	must("load -c 0 5000");

	int64_t earlier = g_ascii_strtoll(must("sed -n 's/^overrun: //p' $I/per_cpu/cpu0/stats"), NULL, 10);
	json_t *report = watch("", "load -c 1 10000");
	int64_t kept = g_ascii_strtoll(must("cat $I/trace >saved; grep -c '\\[001\\]' saved"), NULL, 10);

	expect_verdict(report, "lossy");
	expect_finding(report, "ring-overrun", "CPU 1");
	expect_equal(number(report, "missing"), 10000 - kept);
	expect_equal(number(report, "cpus.1.causes.overrun"), 10000 - kept);
	expect_equal(number(report, "cpus.0.missing"), 0);
	expect(earlier > 0, "no earlier loss");
	expect_equal(number(report, "cpus.0.lost_before"), earlier);
	expect_equal(ledger(report = joined("saved"), G, "missing"), 10000 - kept);
	expect_equal(over_cpus(report, "causes.overrun"), 10000 - kept);

	/* A full flight recorder overwrites older records, and none of the window's. */
	expect_verdict(watch("", "load -c 1 150"), "complete");
}

TEST(watch_counts_what_a_full_ring_drops)
{
	set_up("echo 8 >$I/buffer_size_kb && echo 0 >$I/options/overwrite");

	json_t *report = watch("", "load -c 1 10000");
	int64_t kept = g_ascii_strtoll(must("grep -c sys_getsid $I/trace"), NULL, 10);

	expect_finding(report, "ring-dropped", "CPU 1");
	expect_equal(over_cpus(report, "causes.dropped"), 10000 - kept);
}

TEST(watch_charges_a_pause_and_leaves_the_switch_alone)
{
	set_up("echo 0 >$I/tracing_on");

	json_t *report = watch("", "load 1000");

	expect_finding(report, "tracing-paused", "");
	expect_equal(over_cpus(report, "causes.paused"), 1000);
	assert_string_equal(must("cat $I/tracing_on"), "0");

	report = watch("", "load 11; echo 1 >$I/tracing_on; load 100; echo 0 >$I/tracing_on; load 222; "
	                   "echo 1 >$I/tracing_on; load 100; echo 0 >$I/tracing_on; load 33");
	expect_finding(report, "tracing-paused", "switched off by sh");
	expect_equal(number(report, "missing"), 222);
	expect_equal(ledger(report, G, "fired"), 422);
}

TEST(watch_takes_its_edges_from_command_alone)
{
	set_up("echo 0 >$I/tracing_on");

	json_t *report =
		watch("", "load 11; echo 1 >$I/tracing_on; load 100; echo 0 >$I/tracing_on; load 33");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "fired"), 100);
	expect_change(report, "tracing_on", "switched on");

	must("echo 1 >$I/tracing_on; mkfifo go done");
	background("sh -c 'read line <go; echo 0 >$I/tracing_on; echo >done'");
	report = watch("", "load 100; echo >go; read line <done; load 33");
	expect_equal(over_cpus(report, "causes.paused"), 33);

	must("echo 1 >$I/tracing_on; echo traceoff >$I/events/syscalls/sys_enter_sync/trigger");
	report = watch("", "load 100; sync; load 44; echo 0 >$I/tracing_on");
	expect_equal(over_cpus(report, "causes.paused"), 44);
}

TEST(watch_follows_an_instance_from_mkdir_to_rmdir)
{
	json_t *report = watch("-e $G", "mkdir $I; " ENABLE "; load 1000; cat $I/trace >saved; rmdir $I");

	expect_no_alarm(report);
	expect_change(report, "the instance", "created");
	expect_change(report, "the instance", "removed");
	report = watch("-e $G -e sched_process_wait",
	               "mkdir $I; sleep 0.3; " ENABLE "; load 1000; cat $I/trace >saved; rmdir $I");
	expect_verdict(report, "complete");
	expect_equal(json_array_size(member(report, "manifest.events")), 1);
	expect_equal(ledger(joined("saved"), G, "retained"), 1000);
	expect_refusal(shell("tracewitness watch -B $B -o never -- true"), "never was an instance");
	must("test ! -e never");
}

TEST(watch_follows_events_and_filters_that_come_later)
{
	set_up("true");

	json_t *report = watch(
		"", "load 100; echo 1 >$I/events/task/task_rename/enable; sleep 0.5; load -k rename 500; "
		    "echo \"pid < 3\" >" FILTER "; sleep 0.5; load -a 10 1000");

	expect_verdict(report, "unqualified");
	expect_finding(report, "event-not-witnessed", "before the witness");
	expect_change(report, "task_rename/enable", "set to 1");
	expect_change(report, "sys_enter_getsid/filter", "changed");
	expect(ledger(report, "task:task_rename", "fired") >= 500, "the new event is not counted");
	expect_equal(ledger(report, G, "fired"), 1100);
	expect_equal(ledger(report, G, "excluded"), 700);
	/* Once a task has migrated in flight, the counts balance only over the whole window. */
	expect(number(report, "window.whole_from_ns") < number(report, "window.end_ns") ||
	               shell("grep '\"strays\": [1-9]' bundle/evidence.json")->status == 0,
	       "it never recovers");
}

TEST(watch_excludes_what_filters_pid_lists_and_the_mask_leave_out)
{
	set_up("echo 'pid >= 6' >" FILTER
	       " && echo 'oom_score_adj == 77' >$I/events/task/task_rename/filter && "
	       "echo 1 >$I/events/task/task_rename/enable && echo 2 >$I/tracing_cpumask");

	json_t *report = watch("", "load -c 1 -a 10 1000; load -c 0 -a 10 500; load -c 1 -k rename 50");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "excluded"), 600 + 500);
	expect_equal(number(report, "retained"), 400);
	must("echo 0 >" FILTER "; echo $$ >$I/set_event_notrace_pid");
	report = watch("", "echo $$ >$I/set_event_pid; load -c 1 300; exec load -c 1 200");
	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "excluded"), 300);
	expect_equal(number(report, "retained"), 200);
	expect_equal(json_array_size(member(report, "manifest.pids")), 1);
}

TEST(watch_exposes_a_rejected_filter)
{
	set_up("{ echo 'nofield == 1' >" FILTER " || true; }");

	json_t *report = watch("", "load 100");

	expect_verdict(report, "complete");
	expect_finding(report, "filter-not-installed", "unfiltered");
}

TEST(watch_cannot_vouch_for_a_ring_cleared_midway_until_it_sees_the_file)
{
	set_up("true");

	json_t *report = watch(
		"",
		"load -c 1 300; cat $I/trace >first; echo >$I/trace; load -c 1 500; cat $I/trace >second");

	expect_verdict(report, "unqualified");
	expect_finding(report, "buffer-reset", "cleared");
	expect_equal(number(report, "missing"), UNKNOWN);
	expect_equal(number(report = joined("second"), "missing"), 300);
	expect_finding(report, "buffer-reset", "300");
	must("grep -v '^#' second | cat first - >both");
	expect_verdict(joined("both"), "complete");
}

TEST(watch_needs_the_file_to_tell_markers_from_events)
{
	set_up("true");
	expect_verdict(watch("", "load 100; echo hello >$I/trace_marker; cat $I/trace >saved"),
	               "unqualified");
	expect_verdict(joined("saved"), "complete");
}

TEST(watch_names_readers_and_minds_only_a_second_consumer)
{
	set_up("true");
	must("echo %d >reader", background("cat $I/trace_pipe >piped"));
	must("load 1; until test -s piped; do sleep 0.05; done");

	json_t *report =
		watch("", "load -c 1 1000; until test $(wc -l <piped) -ge 1001; do sleep 0.05; done");

	expect_verdict(report, "complete");
	expect(g_str_has_prefix(text(report, "manifest.readers.0"), "cat (PID"), "the reader is not named");
	expect_verdict(joined("piped"), "complete");

	/* The first reader is held up, so that the second gets its share. */
	report = watch("", "kill -STOP $(cat reader); load -c 1 1000; dd if=$I/per_cpu/cpu1/trace_pipe_raw "
	                   "of=raw bs=4096 count=1 2>&1; "
	                   "kill -CONT $(cat reader); sleep 0.5");
	expect_finding(report, "foreign-reader", "dd (PID");

	int64_t piped = g_ascii_strtoll(must("wc -l <piped"), NULL, 10) - 1001;

	expect(piped < 1000, "the second consumer took nothing");
	expect_equal(over_cpus(joined("piped"), "causes.foreign_read"), 1000 - piped);
}

TEST(a_pipe_that_a_child_inherited_is_one_consumer)
{
	set_up("true");
	background("sh -c 'exec 3<$I/trace_pipe; cat <&3 >piped; true'");
	must("load 1; until test -s piped; do sleep 0.05; done");

	json_t *report = watch("", "load -c 1 100; until test $(wc -l <piped) -ge 101; do sleep 0.05; done");

	expect_verdict(report, "complete");
	expect_equal(json_array_size(member(report, "manifest.readers")), 2);
}

TEST(seven_lines_cut_from_a_saved_file_are_found_as_seven)
{
	set_up("true");
	watch("", "load -c 1 1000; cat $I/trace >saved");
	must("sed '500,506d' saved >cut");

	json_t *report = joined("cut");

	expect_equal(ledger_at(report, G, 1, "missing"), 7);
	expect_equal(over_cpus(report, "causes.collector"), 7);
	expect_finding(report, "trace-truncated", "7 records");

	must("echo >$I/trace; load -c 1 1000; cat $I/trace >other");
	expect_refusal(shell("tracewitness check bundle --trace other"), "another capture");
}

TEST(watch_raises_no_alarm_when_command_starts_and_stops_under_full_load)
{
	int64_t rounds = setting("WATCHES", in_guest() ? 2 : 12), complete = 0;

	set_up("echo 65536 >$I/buffer_size_kb && echo 0 >$I/tracing_on && echo 1 "
	       ">$I/events/syscalls/sys_exit_close/enable");
	background("load -s -t %d -k mixed -r 20000 forever", cpu_count());
	for (int64_t round = 0; round < rounds; round++) {
		json_t *report = watch("", "echo >$I/trace; echo 1 >$I/tracing_on; sleep 0.05; echo 0 "
		                           ">$I/tracing_on; cat $I/trace >saved; echo >$I/trace");

		expect_no_alarm(report);
		expect(ledger(report, G, "fired") > 0, "no load");
		expect_no_alarm(joined("saved"));
		complete += strcmp(text(report, "verdict"), "complete") == 0;
	}
	expect(in_guest() || complete > 0, "none was proven complete");
}

TEST(watch_opens_nothing_in_the_instance_and_writes_no_tracefs_file)
{
	set_up("echo 'pid == 0' >" FILTER);
	must("strace -f -y -o calls -e trace=%%file,write,pwrite64,writev,ftruncate tracewitness watch -B $B "
	     "-o bundle --duration 300ms >report");
	must("grep -q 'inotify_add_watch.*instances/'$B calls && grep -q 'open.*tracing/available_events' "
	     "calls");
	assert_string_equal(
		must("grep tracing/ calls | grep -vE 'inotify_add_watch|stat[a-z]*\\(|readlink|access' | "
	             "grep -E "
	             "'instances/|O_WRONLY|O_RDWR|O_TRUNC|O_CREAT| "
	             "(p?write|mkdir|rmdir)[a-z0-9]*\\(|/trace(_pipe.*)?\"' || "
	             "true"),
		"");
}

TEST(watch_never_keeps_the_owner_from_removing_the_instance)
{
	expect_no_alarm(watch("-e $G --interval 10ms",
	                      "for i in $(seq 10); do mkdir $I; " ENABLE
	                      "; load 10; echo 0 >$I/events/enable; rmdir $I; done"));
	expect_equal(
		number(shell("tracewitness check --json bundle")->report, "manifest.command.exit_status"), 0);
}

TEST(watch_streams_lines_and_draws_a_table)
{
	set_up("echo 8 >$I/buffer_size_kb");

	const char *script =
		"--interval 50ms -- sh -c 'load -c 1 -r 20000 4000; echo 0 >$I/tracing_on; sleep 0.2'";
	g_auto(GStrv) lines = g_strsplit(
		g_strstrip(shell("tracewitness watch -B $B -o a --json-lines %s", script)->out), "\n", 0);
	g_autoptr(GString) types = g_string_new("");

	for (char **line = lines; *line; line++) {
		g_autoptr(json_t) json = json_loads(*line, 0, NULL);

		expect(json, "not JSON: %s", *line);
		g_string_append_printf(types, "%s ", line[1] ? text(json, "type") : text(json, "verdict"));
	}
	expect(g_regex_match_simple("^start loss .*change .*lossy $", types->str, 0, 0), "%s", types->str);
	expect(strstr(shell("tracewitness watch -B $B -o b -- sh -c 'echo 1 >$I/tracing_on'")->out,
	              "tracing_on was switched on by sh"),
	       "no line");
	skip_unless(!in_guest(), "the guest has no terminal program");
	expect(strstr(shell("TERM=xterm script -qec \"tracewitness watch -B $B -o c %s\" /dev/null", script)
	                      ->out,
	              "wraps in"),
	       "no table");
}

TEST(metrics_reach_prometheus)
{
	skip_unless(shell("command -v promtool && command -v prometheus-node-exporter")->status == 0,
	            "Prometheus is not installed");
	set_up("echo 8 >$I/buffer_size_kb && mkdir metrics");
	shell("tracewitness watch -B $B -o bundle --metrics metrics/trace.prom -- load -c 1 10000");

	g_autofree char *lost = g_strdup_printf(
		"tracewitness_lost_records_total{cause=\"overrun\",cpu=\"1\",trace_instance=\"%s\"} %s\n",
		g_getenv("B"), must("sed -n 's/^overrun: //p' $I/per_cpu/cpu1/stats"));

	must("promtool check metrics <metrics/trace.prom && test $(ls metrics | wc -l) = 1");
	/* A network of its own keeps the port from clashing. */
	expect(strstr(must("unshare -n sh -c 'ip link set lo up; prometheus-node-exporter "
	                   "--web.listen-address=127.0.0.1:9100 "
	                   "--collector.disable-defaults --collector.textfile "
	                   "--collector.textfile.directory=metrics 2>/dev/null & "
	                   "curl -sf --noproxy \"*\" --retry 30 --retry-connrefused --retry-delay 1 "
	                   "http://127.0.0.1:9100/metrics; kill $!'"),
	              lost),
	       "the exporter does not serve %s", lost);
	must("promtool test rules $SOURCE/tests/fixtures/alert-test.yml");
	expect_refusal(shell("tracewitness watch -B $B -o other --metrics absent/trace.prom -- true"),
	               "--metrics");
}

TEST(a_killed_watch_leaves_what_it_had_saved)
{
	set_up("true");
	shell("tracewitness watch -B $B -o bundle --interval 100ms -- sh -c 'load 100; until test -e "
	      "bundle/checkpoints.jsonl; do sleep 0.1; done; kill -9 $PPID'");

	json_t *report = judged("tracewitness check --json bundle");

	expect_verdict(report, "unqualified");
	expect_equal(ledger(report, G, "fired"), 100);
}
