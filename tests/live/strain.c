/* What `record` says of its own cost, and of a qualification. */
#include "live/harness.h"

#include <math.h>

#define SETUP "--mode discard -b 64 -M 2 -e $G"

TEST(record_states_its_cost_from_the_stored_tariff)
{
	json_t *report = record("-e $G -f 'pid == 0' -- load -c 1 -a 4 20000");
	json_t *evidence = shell("cat bundle/evidence.json")->report;
	double span = (double)(number(evidence, "manifest.end.boot_ns") -
	                       number(evidence, "manifest.start.boot_ns"));
	double ftrace = 5000.0 * (double)number(evidence, "tariff.record_ns") +
	                15000.0 * (double)number(evidence, "tariff.refusal_ns");

	expect_verdict(report, "complete");
	assert_true(number(evidence, "tariff.record_ns") > 0 &&
	            number(evidence, "tariff.recorder_cpu_ns") > 0);
	assert_true(fabs(json_real_value(member(report, "cost.ftrace")) * span / ftrace - 1) < 0.01);
	assert_true(json_is_null(member(report, "qualification")));
	assert_non_null(strstr(must("tracewitness check bundle"), "of one CPU"));
}

TEST(record_says_whether_it_stayed_within_its_qualification)
{
	must("tracewitness qualify --json --step 20ms " SETUP " >q.json");

	json_t *within = record("--qualification q.json " SETUP " -- load -c 1 1000");

	expect_finding(within, "within-qualification", "stayed within");
	assert_true(json_is_true(member(within, "qualification.within")));
	expect_equal(number(within, "qualification.peak_rate_per_s"), 1000 * 50);
	assert_true(json_equal(
		member(judged("mv q.json moved.json; tracewitness check --json bundle"), "qualification"),
		member(within, "qualification")));

	json_t *beyond = record("--qualification moved.json " SETUP " -- load -c 1 10000");

	expect_finding(beyond, "qualification-exceeded", "went beyond");
	assert_true(json_is_false(member(beyond, "qualification.within")));

	json_t *other = record("--qualification moved.json " SETUP " -b 16 -- load -c 1 10");

	expect_verdict(other, "complete");
	expect_finding(other, "qualification-mismatch", "rings of");
	assert_true(json_is_null(member(other, "qualification.within")));
	expect_finding(record("--qualification moved.json -e $G -- true"), "qualification-mismatch",
	               "mode discard");
}

TEST(a_file_that_is_no_qualification_is_refused_before_the_command_runs)
{
	must("echo '{\"schema\": 1}' >other.json");
	expect_refusal(shell("tracewitness record -o b --qualification other.json -e $G -- touch ran"),
	               "qualify --json");
	expect_refusal(shell("tracewitness record -o b --qualification /dev/zero -e $G -- touch ran"),
	               "qualify --json");
	expect_refusal(shell("tracewitness record -o b --qualification absent -e $G -- touch ran"),
	               "cannot read");
	must("test ! -e ran && test ! -e b");
}
