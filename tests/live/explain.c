/* `explain`, on captures whose truth is known from the workload. */
#include "live/harness.h"

#include <sys/syscall.h>

#define SLEEPS "-e sys_enter_clock_nanosleep -e sys_exit_clock_nanosleep"
#define PAIR_SLEEPS "--pair sys_enter_clock_nanosleep sys_exit_clock_nanosleep --key common_pid"

static json_t *explain(const char *flags)
{
	struct outcome *outcome = shell("tracewitness explain --json bundle %s", flags);

	expect(outcome->report && outcome->status == 0, "%s: %s", flags, outcome->err);
	expect(*must("tracewitness explain bundle %s", flags), "it prints no text");
	return outcome->report;
}

static void expect_failing(const json_t *holder, const char *check)
{
	json_t *reason;
	size_t i;

	json_array_foreach (member(holder, "reasons"), i, reason)
		if (strcmp(text(reason, "check"), check) == 0 && !json_is_true(member(reason, "holds")))
			return;
	expect(false, "%s holds: %s", check, json_dumps(holder, 0));
}

/* `failing` names a check that must not hold, or is NULL. */
static json_t *expect_absence(const char *flags, const char *absence, const char *failing)
{
	json_t *report = explain(flags);

	expect(strcmp(text(report, "absence"), absence) == 0, "%s: %s", flags, json_dumps(report, 0));
	if (failing)
		expect_failing(report, failing);
	return report;
}

static char *seconds(int64_t ns)
{
	return must("echo %" PRId64 ".%09" PRId64, ns / NS_PER_S, ns % NS_PER_S);
}

TEST(a_cpu_with_no_records_is_trusted_since_its_count_is_0)
{
	skip_unless(cpu_count() > 1, "it needs two CPUs");

	json_t *report = record("-e $G -F -- taskset 2 load -c 1 1000");

	expect_verdict(report, "complete");
	expect(!find_finding(report, "cpu-not-covered"), "a false alarm");
	skip_unless(!ledger_at(report, G, 0, "fired"), "another process called getsid meanwhile");
	expect_absence("--event $G --cpu 0", "trusted", NULL);
	expect_equal(number(expect_absence("--event $G --cpu 1", "present", NULL), "retained"), 1000);
	expect_absence("--event $G --cpu 0 --from 0", "untrusted", "covered");
	expect_absence("--event $G --cpu 4000", "untrusted", "covered");
	expect_absence("--event sched_switch", "untrusted", "enabled");
	assert_non_null(
		strstr(must("tracewitness explain bundle/trace.dat --event $G --cpu 0"), "UNTRUSTED"));
}

TEST(an_event_that_fired_is_never_a_trusted_absence)
{
	skip_unless(cpu_count() > 1, "it needs two CPUs");
	record("-e $G -f 'pid == 77' -- load -c 1 100");
	expect(number(expect_absence("--event $G", "untrusted", "unfiltered"), "excluded") >= 100, "too few");
	record("-e $G -M 1 -- load -c 1 100");
	expect_absence("--event $G --cpu 1", "untrusted", "covered");

	/* The ring is full before chdir is called. */
	json_t *report = record("-e $G -e sys_enter_setdomainname -e sys_enter_chdir --mode discard -b "
	                        "8 -F -c -- taskset 2 sh -c 'load 5000; cd /'");

	expect_verdict(report, "lossy");
	expect(number(expect_absence("--event sys_enter_chdir --cpu 1", "untrusted", "retained"), "missing") >
	               0,
	       "none is missing");
	expect_absence("--event sys_enter_setdomainname", "trusted", "retained");
}

TEST(a_flight_recording_is_whole_from_where_it_says)
{
	skip_unless(cpu_count() > 1, "it needs two CPUs");

	json_t *report = record("--mode overwrite -b 64 -e $G -F -c -- sh -c 'load -c 0 -r 200 60 & load -c "
	                        "1 -r 100000 40000; wait'");
	int64_t start = number(report, "window.start_ns"),
		whole_from = number(report, "window.whole_from_ns");

	expect_verdict(report, "lossy");
	expect_equal(number(find_finding(report, "ring-overrun"), "cpu"), 1);
	expect_verdict(judged("tracewitness check --json bundle --from %s", seconds(whole_from)), "complete");

	/* The file alone tells the same. */
	json_t *alone = judged("tracewitness check --json bundle/trace.dat");
	int64_t first_kept = number(alone, "cpus.1.whole_from_ns");
	g_autofree char *lost = g_strdup_printf("--event $G --cpu 1 --from %s --to %s", seconds(start),
	                                        seconds(first_kept - 1));
	g_autofree char *kept = g_strdup_printf("--event $G --cpu 1 --from %s", seconds(first_kept));

	expect_verdict(alone, "lossy");
	expect_equal(number(alone, "cpus.1.missing"), number(report, "cpus.1.causes.overrun"));
	expect_absence(lost, "untrusted", "retained");
	expect_absence(kept, "present", NULL);
}

/*
 * Starts a long sleep on CPU 1 and waits until the task is in it. Returns the sleep's entry in unmatched[].
 */
static json_t *record_a_sleep(const char *flags, const char *then, json_t **report)
{
	must("rm -f go; mkfifo go");

	int sleeper = background("taskset 2 sh -c 'read line <go; exec sleep 100'");
	json_t *item;
	size_t i;

	record("-e $G " SLEEPS
	       " %s -- taskset 2 sh -c 'echo >go; until grep -q \"^%d \" /proc/%d/syscall; do :; done; %s'",
	       flags, SYS_clock_nanosleep, sleeper, then);
	*report = explain(PAIR_SLEEPS);
	json_array_foreach (member(*report, "unmatched"), i, item)
		if (number(item, "key.common_pid") == sleeper)
			return item;
	expect(false, "the sleep is not listed: %s", json_dumps(*report, 0));
}

TEST(a_lost_completion_is_told_from_one_that_never_came)
{
	skip_unless(cpu_count() > 1, "it needs two CPUs");

	json_t *report, *sleep = record_a_sleep("--mode discard -b 64", "load 5000; sleep 0.01", &report);

	assert_string_equal(text(sleep, "status"), "unknown");
	expect_failing(sleep, "retained");
	assert_non_null(strstr(text(report, "advice"), "tracewitness record -b "));

	sleep = record_a_sleep("", "sleep 0.01", &report);
	expect(strcmp(text(sleep, "status"), "no-completion") == 0 || withheld_records(), "%s",
	       json_dumps(sleep, 0));
	expect(number(report, "longest_ns") >= 10 * NS_PER_MS && number(sleep, "age_ns") >= 10 * NS_PER_MS,
	       "the age");

	sleep = record_a_sleep("-C local", "true", &report);
	assert_string_equal(text(sleep, "status"), "unknown");
	expect_equal(number(sleep, "age_ns"), UNKNOWN);
	expect_finding(report, "clock-unsuitable", "-C mono");
}

TEST(real_block_requests_pair_up)
{
	struct outcome *attached = shell("truncate -s 4M disk && losetup --find --show disk >device");

	skip_unless(attached->status == 0, "there is no loop device");
	afterwards("losetup -d $(cat device)");

	const char *io = "sh -c 'dd if=/dev/zero of=$(cat device) bs=4k count=50 oflag=direct,dsync; dd "
			 "if=$(cat device) of=/dev/null bs=4k count=50 iflag=direct'";
	int64_t device = (7 << 20) + g_ascii_strtoll(must("tr -dc 0-9 <device"), NULL, 10);
	json_t *item, *report;
	size_t i;

	record("-e block -e softirq_entry -e softirq_exit -e irq_handler_* -e workqueue -- %s", io);
	report = explain("--preset block");
	expect(number(report, "matched") >= 100, "too few");
	json_array_foreach (member(report, "unmatched"), i, item)
		expect(number(item, "key.dev") != device, "%s", json_dumps(item, 0));
	expect(number(report, "matched") <= trace_cmd_count(" block_rq_issue:"), "too many");
	must("trace-cmd report -i bundle/trace.dat >text");
	for (const char *const *preset = (const char *[]){ "block", "softirq", "workqueue", NULL }; *preset;
	     preset++) {
		json_t *binary = shell("tracewitness explain --json bundle --preset %s", *preset)->report;

		expect(number(binary, "matched") > 0, "%s", *preset);
		expect_equal(
			number(shell("cat text | tracewitness explain --json - --preset %s", *preset)->report,
		               "matched"),
			number(binary, "matched"));
	}

	record("-e block_rq_issue -f 'dev == %" PRId64
	       " && bytes == 4096' -e block_rq_complete -f 'sector != 80' -- %s",
	       device, io);
	report = explain("--pair block_rq_issue block_rq_complete --key dev,sector");
	expect(number(report, "unknown") > 0 && !number(report, "no_completion"), "%s",
	       json_dumps(report, 0));
	expect_equal(number(report, "unmatched.0.key.sector"), 80);
	expect_failing(member(report, "unmatched.0"), "unfiltered");
}

TEST(system_calls_pair_up_raw_or_by_name)
{
	record("-e sys_enter_getsid -e sys_exit_getsid -e sys_enter_exit_group -F -c -- load -t 3 500");

	json_t *report = explain("--preset syscall");

	expect_equal(number(report, "matched"), 1500);
	expect_equal(json_array_size(member(report, "unmatched")), 0);
	expect_refusal(shell("tracewitness explain bundle --pair sys_enter_getsid sys_exit_getsid --key pid"),
	               "it has __syscall_nr, ret");
	expect_refusal(shell("tracewitness explain bundle --preset block"),
	               "tracewitness record -e block:block_rq_issue");
	expect_refusal(shell("tracewitness explain bundle --preset blok"), "softirq");
	expect_refusal(shell("tracewitness explain bundle --pair a b"), "--key");
	expect_refusal(shell("tracewitness explain bundle --pair a --key b"), "two events");
	expect_refusal(shell("tracewitness explain bundle"), "one question");

	record("-e raw_syscalls -F -c -- load -t 3 500");
	report = explain("--preset syscall");
	expect(number(report, "matched") > 1500, "too few");
	expect_equal(json_array_size(member(report, "unmatched")), 0);
}
