/* Dynamic events. Their definitions are global, so each test's are in a group named after its instance. */
#include "live/harness.h"

#define GROUP "g=$(echo $B | tr - _); "
#define DEFINE(line) GROUP "echo \"" line "\" >>$T/dynamic_events"

static void define(const char *command, const char *requirement)
{
	skip_unless(shell("test -e $T/%s", requirement)->status == 0,
	            "this kernel lacks that kind of dynamic event");
	afterwards(GROUP "for e in $(ls $T/events/$g | grep -vE '^(enable|filter)$'); do echo -:$g/$e "
	                 ">>$T/dynamic_events; done");
	must("%s", command);
}

TEST(kprobes_and_kretprobes_are_witnessed_with_filters)
{
	define(DEFINE("p:$g/tw_in " SYS "getsid pid=" FIRST_SAVED ":s32 name=\\$comm") "; " DEFINE(
		       "r:$g/tw_out " SYS "getsid result=\\$retval:s64") "; " DEFINE("p:$g/tw_open "
	                                                                             "do_sys_openat2 "
	                                                                             "path=+0(\\$arg2):"
	                                                                             "ustring"),
	       "kprobe_events");

	json_t *report =
		record("-e tw_in -f 'pid >= 4000 && name ~ \"lo?d\"' -e tw_out -- load -a 5000 5000");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, "*:tw_in", "excluded"), 4000);
	expect_equal(ledger(report, "*:tw_in", "retained"), 1000);
	expect_equal(ledger(report, "*:tw_out", "retained"), 5000);

	report = record("--mode discard -b 8 -e tw_out -f 'result != 12345' -- load -c 1 5000");
	expect_equal(number(report, "missing"), 5000 - trace_cmd_count("tw_out"));

	report = record("-F -e tw_open -f 'path ~ \"*/wanted\"' -- cat ./wanted ./other ./wanted");
	expect_equal(number(report, "missing") + ledger(report, "*", "surplus"), 0);
	expect_equal(number(report, "retained"), 2);
}

TEST(a_kretprobe_that_the_kernel_misses_is_never_complete)
{
	define(DEFINE("r1:$g/tw_slept " SYS "clock_nanosleep"), "kprobe_events");

	json_t *report = record("-e tw_slept -- load -t 8 -r 100 48");

	expect_verdict(report, "unqualified");
	expect_finding(report, "witness-missed", "MAXACTIVE");
	expect(ledger(report, "*", "retained") + ledger(report, "*", "uncertain") >= 24,
	       "the bound is too low");
}

TEST(uprobes_are_witnessed_with_filters)
{
	must("cp $(which load) probed");
	define(DEFINE("p:$g/tw_in $PWD/probed:$(./probed -o) index=" FIRST_REGISTER
	              ":u32") "; " DEFINE("r:$g/tw_out $PWD/probed:$(./probed -o)"),
	       "uprobe_events");

	json_t *report = record("-e tw_in -f 'index < 30' -e tw_out -- ./probed -t 6 100");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, "*:tw_in", "retained"), 6 * 30);
	expect_equal(ledger(report, "*:tw_in", "excluded"), 6 * 70);
	expect_equal(ledger(report, "*:tw_out", "retained"), 600);

	/* With tasks inside the probe at the edges there may be only a bound, and there is no alarm. */
	int busy = background("./probed -t 6 forever");

	expect(strcmp(text(record("-e tw_in --duration 100ms"), "verdict"), "lossy") != 0, "a false alarm");
	must("kill -9 %d; sleep 0.5; rm probed; cp $(which load) probed", busy);
	report = record("-e tw_in -- ./probed 100");
	expect_verdict(report, "unqualified");
	expect_finding(report, "event-not-witnessed", "replaced");
}

TEST(an_event_that_cannot_be_witnessed_is_named)
{
	must("cp $(which load) first; cp first second");
	define(DEFINE("p:$g/tw_twice $PWD/first:$(./first -o)") "; " DEFINE(
		       "p:$g/tw_twice $PWD/second:$(./first -o)"),
	       "uprobe_events");

	json_t *report = record("-e tw_twice -e $G -- ./second 100");

	expect_verdict(report, "unqualified");
	expect_finding(report, "event-not-witnessed", "tw_twice");
	expect_equal(ledger(report, "*:tw_twice", "fired"), UNKNOWN);
	expect_equal(ledger(report, "*:tw_twice", "retained"), 100);
	expect_equal(number(report, "missing"), UNKNOWN);
}

TEST(events_of_one_name_are_counted_apart)
{
	must("cp $(which load) probed");
	define(DEFINE("p:$g/task_rename $PWD/probed:$(./probed -o)"), "uprobe_events");

	json_t *report = record("-F -e task_rename -- ./probed -k rename -n x 40");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, "test_*:task_rename", "retained"), 40);
	expect_equal(ledger(report, "task:task_rename", "retained"),
	             1 + 1 + 40); /* exec, -n, and each call */
}
