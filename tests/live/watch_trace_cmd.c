/* `watch` beside the real trace-cmd, which needs the top level and so runs in guests only. */
#include "live/harness.h"

static json_t *beside(const char *flags, const char *command)
{
	skip_unless(in_guest(), "trace-cmd resets the top level; this runs in the guests");
	afterwards("trace-cmd reset >/dev/null");
	return judged("rm -rf bundle; exec tracewitness watch --json -o bundle %s -- %s", flags, command);
}

static int64_t reported(const char *pattern)
{
	return g_ascii_strtoll(must("trace-cmd report -N -i trace.dat | grep -cE '%s' || true", pattern),
	                       NULL, 10);
}

static json_t *joined(void)
{
	return judged("tracewitness check --json bundle --trace trace.dat");
}

/* An edge can fall inside a firing, which proves nothing either way. */
static json_t *beside_until_decided(const char *command)
{
	json_t *report = beside("", command);

	for (int try = 1; try < 6 && strcmp(text(report, "verdict"), "unqualified") == 0; try++)
		report = beside("", command);
	return report;
}

TEST(beside_trace_cmd_record_a_clean_capture_is_complete)
{
	static const char *const flags[] = { "", "-B $B -C mono" };

	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
		g_autofree char *command = g_strdup_printf(
			"trace-cmd record -b 1024 %s -e $G -f 'pid < 4' load -a 10 2000", flags[i]);
		json_t *report = beside_until_decided(command);
		int64_t saved = reported("sys_enter_getsid");

		expect_verdict(report, "complete");
		expect_equal(ledger(report, G, "excluded"), 1200);
		expect_equal(number(report, "retained"), 800);
		expect(!saved || g_str_has_prefix(text(report, "manifest.readers.0"), "trace-cmd"),
		       "the recorder is not named");
		/* With -B, trace-cmd now and then saves none of a short capture. */
		expect_verdict(report = joined(), saved == 800 ? "complete" : "lossy");
		expect_equal(ledger(report, G, "retained"), saved);
		expect_equal(ledger(report, G, "missing"), 800 - saved);
	}
}

TEST(beside_trace_cmd_record_sched_is_witnessed_from_its_first_record)
{
	json_t *report = beside_until_decided("trace-cmd record -b 1024 -e sched load -k mixed -t 3 300");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, "*", "fired"), reported(" sched_[a-z_]+: "));
	expect_verdict(joined(), "complete");
}

TEST(beside_trace_cmd_record_an_overrun_is_counted)
{
	json_t *report = NULL;
	int64_t lost = 0;

	/* Now and then trace-cmd's reader keeps up. */
	for (int try = 0; try < 6 && !lost; try++) {
		report = beside("", "trace-cmd record -b 8 -s 1000000 -e $G load -f 1 -c 1 20000");
		lost = 20000 - reported("sys_enter_getsid");
		expect_verdict(report, lost ? "lossy" : "complete");
	}
	expect(lost > 0, "trace-cmd lost nothing");
	expect_equal(over_cpus(report, "causes.overrun"), lost);
	expect_equal(ledger(joined(), G, "missing"), lost);
}

TEST(beside_trace_cmd_a_rejected_filter_is_exposed)
{
	expect_finding(beside("", "trace-cmd record -b 1024 -e $G -f 'nofield == 1' load 100"),
	               "filter-not-installed", "unfiltered");
	expect_equal(reported("sys_enter_getsid"), 100);
}

TEST(beside_trace_cmd_start_and_extract_drops_and_pauses_are_counted)
{
	json_t *report = beside("-e $G", "sh -c 'trace-cmd start -b 1024 -e $G; load 1000; trace-cmd stop; "
	                                 "load 10; trace-cmd extract'");

	expect_verdict(report, "complete");
	expect_equal(ledger(joined(), G, "retained"), 1000);

	report = beside("-e $G", "sh -c 'trace-cmd start -b 8 -O nooverwrite -e $G; load -c 1 5000; "
	                         "trace-cmd stop; trace-cmd extract'");
	must("echo 1 >$T/options/overwrite");
	expect_equal(over_cpus(report, "causes.dropped"), 5000 - reported("sys_enter_getsid"));
	expect_equal(number(joined(), "missing"), number(report, "missing"));

	report = beside("-e $G",
	                "sh -c 'trace-cmd start -b 1024 -e $G; load 50; trace-cmd stop; load 70; trace-cmd "
	                "restart; load 50; trace-cmd stop; trace-cmd extract'");
	expect_equal(over_cpus(report, "causes.paused"), 70);
	expect_equal(ledger(joined(), G, "missing"), 70);
}
