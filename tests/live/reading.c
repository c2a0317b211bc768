/* `check FILE` on what this kernel and trace-cmd really write. */
#include "live/harness.h"

#include "support/made_trace.h"

static int64_t count_of(const char *command)
{
	return g_ascii_strtoll(must("%s", command), NULL, 10);
}

static void overrun_a_ring(void)
{
	skip_unless(cpu_count() > 1, "it needs two CPUs");
	afterwards("rmdir $I");
	must("mkdir $I && echo 8 >$I/buffer_size_kb && echo 2 >$I/tracing_cpumask && "
	     "echo 'comm == \"my [1] - task\"' >$I/events/syscalls/sys_enter_getsid/filter && echo $G "
	     ">$I/set_event && "
	     "load -c 1 -n 'my [1] - task' 20000 && echo 0 >$I/tracing_on");
}

TEST(saved_text_states_what_an_overwritten_ring_lost)
{
	overrun_a_ring();
	expect_refusal(shell("tracewitness check $I/trace_pipe"), "disturb");
	expect_verdict(judged("tracewitness check --json $I/trace"), "lossy");
	must("cat $I/trace >plain; for option in latency-format record-tgid noirq-info; do "
	     "echo $option >$I/trace_options; cat $I/trace >$option; echo nolatency-format "
	     ">$I/trace_options; done; "
	     "echo norecord-tgid >$I/trace_options; timeout 1 cat $I/trace_pipe >piped; test -s piped");

	int64_t kept = count_of("grep -c sys_getsid plain");

	for (const char *const *file = (const char *[]){ "plain", "latency-format", "record-tgid",
	                                                 "noirq-info", "piped", NULL };
	     *file; file++) {
		json_t *report = judged("tracewitness check --json %s", *file);

		expect_verdict(report, "lossy");
		expect_equal(number(report, "missing"), 20000 - kept);
		expect_equal(ledger_at(report, G, 1, "retained"), kept);
		expect_equal(number(find_finding(report, "ring-overrun"), "cpu"), 1);
		expect_finding(report, "no-witness", "sudo tracewitness record -e " G);
	}
	expect_equal(number(judged("gzip <plain | tracewitness check --json -"), "missing"), 20000 - kept);
	expect_equal(number(judged("head -n 40 plain | tracewitness check --json -"), "missing"),
	             20000 - count_of("head -n 40 plain | grep -c sys_getsid"));

	/* The time that the report prints is one that can be given back. */
	json_t *rest = judged("tracewitness check --json plain --from $(tracewitness check plain | sed -n "
	                      "'s/.*--from \\(.*\\)\\.$/\\1/p')");

	expect_verdict(rest, "unqualified");
	expect_equal(number(rest, "retained"), kept);
}

TEST(trace_cmd_and_check_read_a_capture_alike)
{
	json_t *bundle = record("-e sched_switch -e $G -T -- load 3000");
	int64_t records = trace_cmd_count(" \\[[0-9]{3}\\] ");

	must("trace-cmd convert --file-version 6 -i bundle/trace.dat -o six.dat && trace-cmd convert "
	     "--compression none -i six.dat -o plain.dat && "
	     "trace-cmd convert --compression zstd -i six.dat -o zstd.dat && trace-cmd report -i six.dat "
	     ">usual && "
	     "trace-cmd report -R -t -i six.dat >raw && trace-cmd report -l -i six.dat >latency && gzip "
	     "<six.dat >six.gz");
	for (const char *const *file =
	             (const char *[]){ "bundle/trace.dat", "six.dat", "plain.dat", "zstd.dat", "usual", "raw",
	                               "latency", "six.gz", "- <zstd.dat", NULL };
	     *file; file++) {
		json_t *report = judged("tracewitness check --json %s", *file);

		expect_equal(number(report, "retained"), records);
		expect_equal(ledger(report, "*sched_switch", "retained"),
		             ledger(bundle, "*sched_switch", "retained"));
		expect_equal(ledger(report, "*getsid", "retained"), ledger(bundle, G, "retained"));
		expect(!find_finding(report, "lines-not-understood") &&
		               !find_finding(report, "time-backwards"),
		       "%s", *file);
	}
	expect_equal(number(judged("cat zstd.dat | tracewitness check --json -"), "retained"), records);
}

/* The unit tests rest on these files, so another reader must find in them what they are meant to hold. */
TEST(trace_cmd_reads_the_made_traces)
{
	g_autoptr(GArray) forms = every_form();
	bool has_zlib = strstr(shell("trace-cmd list -c")->out, "zlib");

	EACH (struct made_form, form, forms) {
		if (strcmp(form->packing, "zlib") == 0 && !has_zlib)
			continue;
		form->flag_on_page[2] = 77;

		g_autoptr(GBytes) bytes = make_trace(form);

		g_file_set_contents("made.dat", g_bytes_get_data(bytes, NULL),
		                    (gssize)g_bytes_get_size(bytes), NULL);
		must("trace-cmd report -i made.dat >text");
		must("grep -q 'second: .*a b-1 \\[2\\]-42 *\\[001\\] *105.002993: tick: *serial=299 "
		     "minus=-299 label=tick function=late' text");

		json_t *report = judged("tracewitness check --json text");

		expect_equal(number(report, "retained"), 4 * MADE_RECORDS);
		expect_equal(number(report, "cpus.1.missing"), 77);
		expect_equal(number(judged("tracewitness check --json -B second text"), "retained"),
		             2 * MADE_RECORDS);
	}
}

TEST(endless_or_huge_input_needs_little_memory)
{
	const char *capped = "(ulimit -v 100000; exec tracewitness check --json";
	int64_t lines = scaled(2000000);

	expect_equal(number(judged("yes '            load-1 [000] ..... 1.000001: event: a long enough line "
	                           "of text' | head -n %" PRId64 " | %s -)",
	                           lines, capped),
	                    "retained"),
	             lines);
	expect_refusal(shell("%s /dev/zero)", capped), "binary data");
	expect_refusal(shell("yes | %s -)", capped), "no line of ftrace");
	expect_refusal(shell("seq 70000 | sed 's/.*/a-1 [000] 1.0: e&:/' | %s -)", capped),
	               "limit of 65,536");
	expect_refusal(shell("tracewitness check absent"), "No such file");
	expect_refusal(
		shell("echo '# tracer: nop' >page.html; tracewitness check page.html --html page.html"),
		"overwrite");
	expect_refusal(shell("tracewitness check page.html --html absent/page.html"), "cannot write");
	expect_refusal(shell("tracewitness check page.html --trace page.html"), "watch");
}
