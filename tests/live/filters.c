/* Filters and PID scopes in `record`, and the `filters` command. */
#include "live/harness.h"

#include <stdlib.h>
#include <sys/syscall.h>

#define GETSID_FILTER "$I/events/syscalls/sys_enter_getsid/filter"

TEST(excluded_is_counted_with_loss_and_without)
{
	json_t *report = record("-e $G -f 'pid < 3' -e task_rename -f 'newcomm ~ \"k*\"' -F -c -- sh -c "
	                        "'load -n keep -a 10 20000; load -n drop 0'");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "excluded"), 14000);
	expect_equal(ledger(report, G, "retained"), 6000);
	expect_equal(ledger(report, "task:task_rename", "retained"), 1);

	report = record("--mode discard -b 8 -e $G -f 'pid < 3' -- load -c 1 -a 10 20000");
	expect_verdict(report, "lossy");
	expect_equal(ledger(report, G, "excluded"), 14000);
	expect_equal(ledger(report, G, "missing"), 6000 - trace_cmd_count("getsid"));
	expect_equal(ledger(report, G, "uncertain"), 0);
}

TEST(a_sole_filter_reads_fields_of_every_size_and_place)
{
	static const char *const filters[] = { "oom_score_adj == 77 && newcomm == \"keep\"",
		                               "newcomm == \"keep\" && pid > 0",
		                               "pid > 0 && newcomm ~ \"k*\"" };

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		json_t *report = record("-e task_rename -f '%s' -- sh -c 'echo 77 >/proc/self/oom_score_adj; "
		                        "load -n keep 0; load -n drop 0'",
		                        filters[i]);

		expect_verdict(report, "complete");
		expect_equal(number(report, "retained"), 1);
	}
}

TEST(filters_stay_exact_at_edges_under_full_load)
{
	full_load();
	for (int64_t left = in_guest() ? 2 : 20; left > 0; left--)
		expect_verdict(record("-e $G -f 'CPU == 1' -e sys_enter_close -f 'fd & 1' --duration 20ms"),
		               "complete");
}

TEST(a_filter_that_lets_too_much_through_is_told_from_loss)
{
	/*
	 * The bad write removes the filter. Then the ring overflows too, so the counts alone would show only
	 * loss.
	 */
	json_t *report = record("--mode overwrite -b 8 -e $G -f 'pid == 0' -- sh -c 'load -c 1 5000; echo "
	                        "nonsense >" GETSID_FILTER "; load -c 1 -a 10 50'");

	expect_verdict(report, "lossy");
	expect_finding(report, "filter-mismatch", "45 records");
	expect_equal(ledger(report, G, "surplus"), 45);
	expect_equal(ledger(report, G, "missing"), 5050 - trace_cmd_count("getsid"));
}

TEST(a_field_that_the_witness_cannot_read_is_named)
{
	json_t *report = record("-e $G -f 'pid == 1 && common_flags == 77' -- load -a 10 100");

	expect_verdict(report, "unqualified");
	expect_equal(ledger(report, G, "uncertain"), 10);
	expect_finding(report, "count-uncertain", "cannot read common_flags");
}

TEST(a_filter_that_does_not_fit_stops_the_capture)
{
	static const char *const cases[][2] = {
		{ "-e sched -f 'prev_pid == 1'", "fits: -e sched:sched_switch" },
		{ "-e 'sched_wak*' -f 'prev_pid == 1'", "sched:sched_wakeup, " },
		{ "-e sched_switch -f 'next_prio > 1 && prev_pdi == 1'",
		  "\n                     ^ there is no field prev_pdi\n    Did you mean prev_pid?" },
		{ "-e sched_switch -f 'prev_comm == sh'", "needs quotes" },
		{ "-e $G -f 'pid == -1'", "unsigned" },
		{ "-e kmalloc -f 'call_site.function == no_such_function'", "this kernel says" },
		{ "-e $G -f \"$(for i in $(seq 500); do printf 'pid == 1 || '; done)pid == 2\"",
		  "up to 4095 bytes" },
		{ "-f 'pid == 1' -e $G", "before it" },
		{ "-e $G -P 4194000", "no task" },
		{ "-e $G -c", "-P or -F" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		expect_refusal(shell("tracewitness record -B $B %s -- touch ran", cases[i][0]), cases[i][1]);
		assert_string_equal(must("test ! -e $I && ls"), "");
	}
}

TEST(the_longest_filter_works)
{
	json_t *report = record("-e $G -f \"$(for i in $(seq 1000 1370); do printf 'pid==%%d||' $i; "
	                        "done)pid==2\" -- load -a 1100 1100");

	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 101);
}

TEST(the_scope_follows_forks_and_threads_only_with_c)
{
	background("load -r 2000 forever");

	json_t *report = record("-F -e $G -- sh -c 'load 7; exec load 100'");

	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 100);
	expect(ledger(report, G, "excluded") >= 7, "the child is in the scope");
	expect_equal(number(record("-F -e $G -- load -t 3 100"), "retained"), 0);

	report = record("-F -c -e $G -- sh -c 'load 7; (load -t 3 100; true); exec load 20'");
	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 327);
}

TEST(the_scope_keeps_switches_and_wake_ups_both_ways)
{
	int sleeper = background("load -n sleeper -r 1600 forever");

	full_load();

	json_t *report = record("-P %d -e sched_switch -e sched_waking -e sched_wakeup -f 'prio > 0' -e "
	                        "kmalloc -e $G --duration 500ms",
	                        sleeper);

	expect_equal(number(report, "missing"), 0);
	assert_in_range(ledger(report, "*", "surplus"), 0,
	                withheld_records() + ledger(report, "*", "uncertain"));
	expect_equal(
		ledger(report, "sched:sched_switch", "uncertain") + ledger(report, "kmem:*", "uncertain"), 0);
	expect(ledger(report, "sched:sched_switch", "excluded") > 0, "nothing else ran");
	expect(trace_cmd_count("prev_comm=sleeper") && trace_cmd_count("next_comm=sleeper") &&
	               trace_cmd_count("waking: +comm=sleeper"),
	       "one way only");
	expect_equal(ledger(report, "sched:sched_switch", "retained"),
	             trace_cmd_count("sched_switch:.*_comm=sleeper"));
}

TEST(the_scope_survives_an_exec_from_a_thread)
{
	json_t *report = record("-F -c -e $G -e sched -e raw_syscalls -- load -t 2 -x 50");

	expect_nothing_lost(report);
	expect(ledger(report, G, "retained") >= 50, "the new program left the scope");
}

TEST(the_scope_and_a_filter_exclude_each_firing_once)
{
	background("load -r 2000 forever");

	json_t *report = record("-F -e raw_syscalls:sys_enter -f 'id == %d' -- load -r 1000 100", SYS_getsid);

	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 100);
}

TEST(the_scope_works_inside_a_pid_namespace)
{
	json_t *report =
		judged("unshare -pf --mount-proc tracewitness record --json -o bundle -F -e $G -- load 100");

	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 100);
}

static json_t *audit(int status, const char *flags)
{
	struct outcome *outcome = shell("tracewitness filters --json %s", flags);

	expect(outcome->status == status && outcome->report, "status %d: %s%s", outcome->status, outcome->out,
	       outcome->err);
	return outcome->report;
}

static json_t *entry(const json_t *report, const char *event)
{
	json_t *filter;
	size_t i;

	json_array_foreach (member(report, "filters"), i, filter)
		if (strcmp(text(filter, "event"), event) == 0)
			return filter;
	expect(false, "%s is not listed", event);
}

TEST(an_audit_finds_the_filter_that_a_subsystem_filter_wiped)
{
	const char *settings = "cat $I/set_event $I/events/irq/*/filter $I/tracing_on $I/error_log; grep -c "
			       "precious $I/trace";

	afterwards("rmdir $I");
	must("mkdir $I; cd $I; echo precious >trace_marker; echo 0 >tracing_on; echo 1 >events/irq/enable; "
	     "echo 'vec == 1' >events/irq/softirq_entry/filter; echo 'irq == 5' >events/irq/filter; "
	     "echo 1 >events/syscalls/sys_enter_getsid/enable");

	char *before = must("%s", settings);
	json_t *report = audit(1, "-B $B");

	assert_string_equal(text(entry(report, "irq:softirq_entry"), "state"), "failed");
	assert_string_equal(text(entry(report, "irq:softirq_entry"), "expression"), "irq == 5");
	assert_string_equal(text(entry(report, "irq:irq_handler_entry"), "state"), "installed");
	assert_string_equal(text(entry(report, G), "state"), "absent");
	expect_equal(number(entry(report, G), "fired"), UNKNOWN);
	expect_finding(report, "filter-not-installed", "irq:softirq_entry");
	expect_equal(number(entry(audit(1, "-B $B -- load 55"), G), "fired"), 55);
	assert_string_equal(must("%s", settings), before);
	expect_refusal(shell("tracewitness filters -B no-such-instance"), "no instance");
}

TEST(an_audit_finds_a_name_that_is_too_long)
{
	json_t *report = audit(
		1, "-e $G -f 'comm == \"a-very-long-worker-name\"' -- load -n a-very-long-worker-name 100");

	assert_string_equal(text(entry(report, G), "state"), "installed");
	expect_equal(number(entry(report, G), "fired"), 100);
	expect_equal(number(entry(report, G), "matched"), 0);
	expect_finding(report, "filter-matches-nothing", "100 times");
	expect_finding(report, "filter-suspicious", "Write: comm == \"a-very-long-wor\"");
}

TEST(an_audit_finds_a_process_id_used_for_its_threads)
{
	must("mkfifo go");

	int process = background("sh -c 'while read word <go; do :; break; done; exec load -t 2 50'");
	g_autofree char *flags = g_strdup_printf("-e $G -f 'common_pid == %d' -- sh -c 'echo >go; until grep "
	                                         "-q ^State:.Z /proc/%d/status; do sleep 0.1; done'",
	                                         process, process);
	json_t *report = audit(0, flags);

	expect_equal(number(entry(report, G), "fired"), 100);
	expect_finding(report, "filter-matches-nothing", "thread");
	expect_equal(ledger(record("-e $G -f 'common_pid == 1' -- load -t 2 50"), G, "excluded"), 100);
}

TEST(an_audit_tells_a_glob_after_equals_from_a_glob)
{
	json_t *report = audit(1, "-e $G -f 'comm == \"lo*\"' -- load 100");

	expect_finding(report, "filter-suspicious", "Write: comm ~ \"lo*\"");
	expect_finding(report, "filter-matches-nothing", "");
	report = audit(0, "-e $G -f 'comm ~ \"lo*\"' -- load 100");
	expect_equal(number(entry(report, G), "matched"), 100);
	expect_equal(json_array_size(member(report, "findings")), 1);
	expect_finding(report, "filter-matches-all", "");
}

TEST(a_correct_filter_on_a_quiet_event_is_no_error)
{
	expect_equal(json_array_size(member(audit(0, "-e $G -f 'pid == 1' --duration 50ms"), "findings")), 0);
	expect_finding(audit(1, "-e 'sched_switch' -f 'prev_pdi == 1'"), "filter-not-installed",
	               "Did you mean prev_pid?");
}
