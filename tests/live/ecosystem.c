/* What other programs make of our files. */
#include "live/harness.h"

#define NOT_IN_GUESTS() skip_unless(!in_guest(), "the guest has no Python")

TEST(bundles_and_streamed_lines_fit_the_schema)
{
	NOT_IN_GUESTS();
	afterwards("rmdir $I");
	record("--mode discard -b 8 -e $G -f 'pid == 0' -- load 5000");
	shell("mkdir $I; echo 8 >$I/buffer_size_kb; echo $G >$I/set_event; "
	      "tracewitness watch -B $B -o seen --json-lines -- sh -c 'load 5000; echo >$I/trace; echo 0 "
	      ">$I/tracing_on' >lines");
	must("sed '$d' lines >lines.jsonl; tail -1 lines >last; $SOURCE/tests/validate watch_line "
	     "lines.jsonl; $SOURCE/tests/validate report last");
	must("for b in bundle seen $SOURCE/tests/fixtures/format-1; do $SOURCE/tests/validate evidence "
	     "$b/evidence.json && "
	     "$SOURCE/tests/validate checkpoint $b/checkpoints.jsonl || exit; done");
	must("sed 's/\"finished\"/\"done\"/' bundle/evidence.json >wrong; ! $SOURCE/tests/validate evidence "
	     "wrong");
}

TEST(trace_cmd_shows_gaps_that_the_ring_does_not_mark)
{
	json_t *report = record("--mode discard -b 8 -e $G -- load -c 1 5000");
	g_autofree char *dropped =
		g_strdup_printf("CPU:1 \\[%" PRId64 " EVENTS DROPPED\\]", number(report, "missing"));

	expect_equal(trace_cmd_count(dropped), 1);
	expect_equal(trace_cmd_count("\\[001\\].*a gap begins"), 1);
	expect_equal(trace_cmd_count("sys_enter_getsid"), number(report, "retained"));
	expect_equal(number(judged("tracewitness check --json bundle/trace.dat"), "missing"),
	             number(report, "missing"));

	record("-e $G -- sh -c 'load -c 1 10; echo 0 >$I/tracing_on; load -c 1 77; echo 1 >$I/tracing_on; "
	       "load -c 1 10'");
	expect_equal(trace_cmd_count("77 records are missing"), 1);
	record("-e $G -- load 10");
	expect_equal(trace_cmd_count("gap"), 0);
}

static int64_t count_events(const json_t *export, const char *phase, const char *prefix)
{
	int64_t count = 0;
	json_t *event;
	size_t i;

	json_array_foreach (member(export, "traceEvents"), i, event)
		count += strcmp(text(event, "ph"), phase) == 0 &&
		         g_str_has_prefix(json_string_value(json_object_get(event, "name")) ?: "", prefix);
	return count;
}

TEST(perfetto_gets_events_requests_and_gaps)
{
	json_t *report = record(
		"--mode discard -b 64 -e $G -e sched_switch -- sh -c 'echo \"B|1|a \\\"job\\\"\" "
		">$TRACEWITNESS_MARKER; "
		"load -c 1 -n worker -r 2000 100; echo \"E|1\" >$TRACEWITNESS_MARKER; load -c 1 9000'");

	expect_equal(shell("tracewitness check bundle --perfetto out.json")->status, 1);

	g_autoptr(json_t) export = json_load_file("out.json", 0, NULL);

	expect_equal(count_events(export, "i", G), ledger(report, G, "retained"));
	expect_equal(count_events(export, "X", "lossy"), 1);
	expect_equal(count_events(export, "B", "a \"job\""), 1);
	expect_equal(count_events(export, "E", ""), 1);
	expect(count_events(export, "X", "worker") > 0, "no task ran");
	expect_refusal(shell("tracewitness check bundle/trace.dat --perfetto bundle/trace.dat"), "overwrite");
	expect_refusal(shell("tracewitness check bundle --perfetto bundle/trace.dat"), "overwrite");
	expect_refusal(shell("tracewitness check bundle --html bundle/evidence.json"), "overwrite");
}

/* Runs as root already, in one shell that stops at the first status that the guide does not give. */
TEST(the_guide_s_examples_run_as_they_say)
{
	skip_unless(!in_guest(), "the guest has no manual");
	afterwards("test ! -e $T/instances/guide || rmdir $T/instances/guide");
	must("sed -n '/^```sh/,/^```$/{/^```/!p}' $SOURCE/docs/guide.md | sed -E 's/^sudo //; s/^(.*)  # "
	     "([13])$/s=0; \\1 || s=$?; test $s = \\2/' >guide.sh");
	expect(g_ascii_strtoll(must("grep -c ^tracewitness guide.sh"), NULL, 10) > 5,
	       "no examples were found");
	/* A second try, for the rare record that a hosted kernel keeps from BPF. */
	must("for try in 1 2; do mkdir $try; (cd $try && bash -ex ../guide.sh 2>../trail) && exit; done; "
	     "tail -5 trail >&2; false");
}
