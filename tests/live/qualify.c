/* `qualify`: its ledger against arithmetic and `record`, and its advice against a real capture. */
#include "live/harness.h"

#define QUALIFY(...) sound(shell("exec tracewitness qualify --json -B $B --step 20ms " __VA_ARGS__))

static json_t *sound(const struct outcome *outcome)
{
	size_t i, j;
	json_t *step, *cpu;

	expect(outcome->status == 0 && outcome->report, "status %d: %s", outcome->status, outcome->err);
	expect_equal(number(outcome->report, "steps.0.missing"), 0);
	json_array_foreach (member(outcome->report, "steps"), i, step) {
		int64_t missing = 0;

		json_array_foreach (member(step, "cpus"), j, cpu)
			missing += number(cpu, "missing");
		expect_equal(missing, number(step, "missing"));
		expect_equal(number(step, "retained") + missing, number(step, "produced"));
		expect_equal(number(step, "repeated") + number(step, "reordered"), 0);
		assert_true(!missing || number(step, "wanted_rate_per_s") >
		                                number(outcome->report, "lossless_rate_per_s"));
	}
	return outcome->report;
}

/* Its own system calls are among the named events, and must not take room. */
TEST(qualify_finds_where_a_ring_that_is_not_drained_is_full)
{
	for (int discard = 0; discard < 2; discard++) {
		json_t *report = QUALIFY("--html page.html --mode %s -b 16 -M 2 -e sys_enter_writev",
		                         discard ? "discard" : "overwrite");
		json_t *top =
			json_array_get(member(report, "steps"), json_array_size(member(report, "steps")) - 1);
		int64_t holds = number(report, "ring_records"), page = 4080 / number(report, "record_bytes");

		assert_in_range(number(report, "record_bytes"), 4 + 8 + 8 + 3 * 8, 4 + 8 + 8 + 3 * 8 + 4);
		expect_equal(number(top, "cpus.0.cpu"), 1);
		expect_equal((int64_t)json_array_size(member(top, "cpus")), 1);
		if (find_finding(report, "generator-limit"))
			continue;
		assert_in_range(number(top, "steady.retained"), holds - page, holds + page);
		assert_in_range(number(report, "lossless_rate_per_s") / 50, holds / 2, holds + page);
	}
	must("test ! -e $I && grep -q '<svg' page.html");
}

TEST(the_advised_ring_loses_nothing_where_the_tried_one_did)
{
	static const char *const modes[] = { "discard", "overwrite", "stream" };

	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
		json_t *report = QUALIFY("--mode %s -b 8 -M 2 -e $G -- load -c 1 10000", modes[i]);

		expect_equal(number(report, "workload.records"), 10000);
		assert_true(number(report, "advised_buffer_kb") <= 512);
		if (strcmp(modes[i], "stream") != 0)
			expect_verdict(record("--mode %s -b 8 -e $G -- load -c 1 10000", modes[i]), "lossy");
		expect_verdict(record("--mode %s -b %" PRId64 " -e $G -- load -c 1 10000", modes[i],
		                      number(report, "advised_buffer_kb")),
		               "complete");
	}
}

TEST(qualify_applies_filters_and_keeps_to_its_budget)
{
	json_t *report =
		QUALIFY("--memory 1 --mode discard -b 8 -e $G -f 'pid == 0' -- load -c 1 -a 2 60000");

	expect_equal(number(report, "workload.records"), 30000);
	expect_equal(number(report, "advised_buffer_kb"), 1024 / cpu_count());
	expect_finding(report, "over-budget", "budget allows");
}

TEST(qualify_takes_no_rates_from_a_command_that_fails_or_fires_nothing)
{
	json_t *failed = QUALIFY("--mode discard -b 8 -e $G -- sh -c 'load 100; exit 3'");
	json_t *silent = QUALIFY("--mode discard -b 8 -e oom:mark_victim -- true");

	expect_finding(failed, "command-failed", "status 3");
	expect_finding(silent, "event-never-fired", "None of the events");
	assert_true(json_is_null(member(failed, "workload")) && json_is_null(member(silent, "workload")));
	assert_true(number(failed, "advised_buffer_kb") > 0);
	expect_refusal(shell("tracewitness qualify -e $G --step 1ms"), "10ms to 10s");
	expect_refusal(shell("tracewitness qualify -e $G -f 'nothing == 1'"), "nothing");
	expect_refusal(shell("tracewitness qualify -e $G -O nomarkers"), "nomarkers");
}

TEST(qualify_ends_at_a_signal_with_a_report_and_nothing_left)
{
	struct outcome *outcome = shell("exec tracewitness qualify --json -B $B -e $G -- sh -c 'load 100; "
	                                "kill -TERM $PPID; exec sleep 60'");

	expect_equal(outcome->status, 0);
	expect_finding(outcome->report, "interrupted", "stopped early");
	assert_true(json_is_null(member(outcome->report, "lossless_rate_per_s")));
	must("test ! -e $I");
}
