/* ftrace's text, in the forms that people have it in. */
#include "unit/foreign.h"

#include <zlib.h>

#define SWITCH(pid, cpu, time, next)                          \
	"            task-" #pid " [00" #cpu "] d..2. " #time \
	": sched_switch: prev_comm=task prev_pid=" #pid       \
	" prev_prio=120 prev_state=S ==> next_comm=task next_pid=" #next " next_prio=120\n"
#define THREE SWITCH(1, 0, 5.000001, 2) SWITCH(7, 1, 5.000002, 8) SWITCH(2, 0, 5.000003, 3)
#define HEADER(counts) "# tracer: nop\n#\n# entries-in-buffer/entries-written: " counts "\n#\n"

/* "task pid cpu time event", the call or the marker, and the fields that were asked for. */
static void describe(GString *out, struct trace_file *file, const struct trace_record *record,
                     const char *fields)
{
	g_auto(GStrv) names = g_strsplit(fields, " ", 0);

	g_string_append_printf(out, "%s%s|%d|%d|%" PRId64 "|%s", out->len ? "; " : "",
	                       trace_task(file, record), record->pid, record->cpu, MAX(record->time, -1),
	                       record->event->name);
	if (record->kind == RECORD_MARKER)
		g_string_append_printf(out, "|%s", trace_intern(file, trace_marker_text(file, record)));
	if (record->kind >= RECORD_FUNCTION && record->kind <= RECORD_GRAPH_EXIT) {
		struct trace_call call = trace_call(file, record);

		g_string_append_printf(out, "|%s<%s %d %" PRId64, call.function ?: "", call.caller ?: "",
		                       call.depth, MAX(call.duration, -1));
	}
	for (char **name = names; *name; name++) {
		const struct trace_field *field = trace_field(file, record->event, *name);
		struct slice words;
		int64_t value;

		if (trace_number(record, field, &value))
			g_string_append_printf(out, "|%" PRId64, value);
		else
			g_string_append_printf(out, "|%s",
			                       trace_text(record, field, &words) ? trace_intern(file, words)
			                                                         : "?");
	}
}

static void expect_records(const char *lines, const char *fields, const char *expected)
{
	g_autoptr(GError) error = NULL;
	auto_trace_file file = trace_open(file_of_text(lines), NULL, &error);
	g_autoptr(GString) seen = g_string_new("");

	expect(file, "%s: %s", lines, error->message);

	struct trace_cursor *cursor = trace_read_merged(file);

	for (const struct trace_record *record; (record = trace_next(cursor));)
		describe(seen, file, record, fields);
	expect(trace_finish(cursor, NULL), "it stopped early");
	assert_string_equal(seen->str, expected);
}

TEST(each_layout_of_a_line_gives_its_values)
{
	static const char *const cases[][3] = {
		{ "  a-1 [002] 3.000004: e: x=5 y=-6 z=two words w=0x10\n", "x y z w v",
		  "a|1|2|3000004000|e|5|-6|two words|16|?" },
		{ "  a-1 (    9) [002] d.h1. 3.000000004: e: x=5 [ns]\n", "x", "a|1|2|3000000004|e|5" },
		{ "<...>-1 (-------) [100] .... 1234567: e:\n", "common_pid common_cpu",
		  "<...>|1|100|1234567|e|1|100" },
		{ "  <idle>-0         3dNh4.   17us+: f <-g\n", "",
		  "<idle>|0|3|17000|ftrace:function|f<g 0 -1" },
		{ "[ 12.345678]      cat-5       1d.... 12000us : f <-g\n", "",
		  "cat|5|1|12000000|ftrace:function|f<g 0 -1" },
		{ "a-1 [0] 1.0: function:   f <-- g\n", "", "a|1|0|1000000000|ftrace:function|f<g 0 -1" },
		{ "a-1 [0] 1.0: sys_read(fd: 1f, buf: 0x20)\n", "fd buf",
		  "a|1|0|1000000000|syscalls:sys_enter_read|31|32" },
		{ "a-1 [0] 1.0: sys_read -> 0xfffffffffffffff5\n", "ret",
		  "a|1|0|1000000000|syscalls:sys_exit_read|-11" },
		{ "a-1 [0] 1.0: sys_exit: NR 7 = -4\n", "id ret", "a|1|0|1000000000|sys_exit|7|-4" },
		{ "a-1 [0] 1.0: tracing_mark_write: B|1|x: y\n", "",
		  "a|1|0|1000000000|ftrace:print|B|1|x: y" },
		{ "a-1 [0] 1.0: print:   tracing_mark_write: E\n", "", "a|1|0|1000000000|ftrace:print|E" },
		{ "a-1 [0] 1.0: <stack trace>\n => f\n => g\n", "", "a|1|0|1000000000|ftrace:kernel_stack" },
		{ "a-1 [0] 1.0: sched_switch: a:b:1 [120] D ==> c d:2 [-1]\n",
		  "prev_comm prev_state next_comm next_pid", "a|1|0|1000000000|sched_switch|a:b|D|c d|2" },
		{ "a-1 [0] 1.0: sched_switch: prev_comm=x next_pid=9 prev_pid=1 prev_prio=1 prev_state=R+ "
		  "==> next_comm= prev_pid=8 next_pid=2 next_prio=1\n",
		  "prev_pid next_pid prev_comm", "a|1|0|1000000000|sched_switch|1|2|x next_pid=9" },
		{ "a-1 [0] 1.0: block_rq_issue: 8,16 WS 4096 () 77 + 8 be,0,4 [dd]\n", "dev sector bytes",
		  "a|1|0|1000000000|block_rq_issue|8388624|77|4096" },
		{ "a-1 [0] 1.0: block_rq_complete: 8,16 WS () 77 + 8 [0]\n", "dev sector",
		  "a|1|0|1000000000|block_rq_complete|8388624|77" },
		{ "a-1 [0] 1.0: workqueue_execute_end: work struct 00ff: function f\n", "work function",
		  "a|1|0|1000000000|workqueue_execute_end|255|f" },
		{ "a-1 0d.h3 2us : 1:120:R   + [001]  19: 98:R b c\n", "next_pid next_comm",
		  "a|1|0|2000|ftrace:wakeup|19|b c" },
		{ "a-1 [0] 1.0: #7     context    irq timer_latency      9022 ns\n", "context timer_latency",
		  "a|1|0|1000000000|ftrace:timerlat|irq|9022" },
		{ " 1)               |  f() {\n 1) + 12.345 us   |    g();\n 1) $ 1234567 us |  }\n", "",
		  "<...>|-1|1|-1|ftrace:funcgraph_entry|f< 0 -1; <...>|-1|1|-1|ftrace:funcgraph_entry|g< 1 "
		  "-1; "
		  "<...>|-1|1|-1|ftrace:funcgraph_exit|g< 1 12345; <...>|-1|1|-1|ftrace:funcgraph_exit|< 0 "
		  "1234567000" },
		{ " ------\n 0)  a-1  =>  b c-2 \n ------\n\n 0)   ==========> |\n 0)   1.5 us    |  } /* f "
		  "ret=0x0 */\n",
		  "", "b c|2|0|-1|ftrace:funcgraph_exit|f< 0 1500" },
		{ " 2.000003 |  10)  a|b-4  |  d..1 |               |  /* e: x=1 */\n", "x",
		  "a|b|4|10|2000003000|e|1" },
		{ "a-1 [0] 1.0: funcgraph_exit: func=f calltime=0x10 rettime=0x30 overrun=0x0 depth=2\n", "",
		  "a|1|0|1000000000|ftrace:funcgraph_exit|f< 2 32" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_records(cases[i][0], cases[i][1], cases[i][2]);
}

TEST(no_task_name_moves_a_column)
{
	static const char *const pieces[] = { "-",     " ", "[", "]", "1", "[002]",     "-1 ",   ":",
		                              "1.0: ", "#", "(", ")", "|", "</script>", "CPU:0", "a" };
	g_autoptr(GRand) random = g_rand_new_with_seed(11);
	g_autoptr(GString) lines = g_string_new(""), expected = g_string_new("");

	for (int round = 0; round < 2000; round++) {
		char name[16] = "";

		for (int64_t left = draw(random, 1, 8); left > 0; left--)
			g_strlcat(name, pieces[draw(random, 0, G_N_ELEMENTS(pieces) - 1)], sizeof(name));
		if (!round)
			g_strlcpy(name, "a-1 [002] 1.0: ", sizeof(name));
		g_string_append_printf(lines, "%16s-%-7d [003] ..... 9.000001: e: x=1\n", name, round);
		g_string_append_printf(expected, "%s%s|%d|3|9000001000|e", round ? "; " : "",
		                       *g_strstrip(name) ? name : "<...>", round);
	}
	expect_records(lines->str, "", expected->str);
}

/* The reader recalls how earlier lines began, and which event came after which. */
TEST(a_line_reads_the_same_after_any_other)
{
	static const char *const tasks[] = { "a", "b-2", "long name of it", "Xong name of it" };
	static const char *const flags[] = { "", "d..2. ", "..s1. " };
	static const char *const bodies[][2] = {
		{ "e: x=1", "e" },
		{ "ee: x=1", "ee" },
		{ "sys_read(fd: 1)", "syscalls:sys_enter_read" },
		{ "sys_read -> 0x1", "syscalls:sys_exit_read" },
		{ "sys_read <-g", "ftrace:function|sys_read<g 0 -1" },
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GString) lines = g_string_new(""), expected = g_string_new("");

	for (int second = 9000, i = 0; i < 20000; i++, second += i % 10 == 0) {
		const char *task = tasks[draw(random, 0, 3)], *const *body = bodies[draw(random, 0, 4)];
		int pid = (int)draw(random, 98, 101), cpu = (int)draw(random, 0, 11);

		g_string_append_printf(lines, "%16s-%-7d [%03d] %s%5d.000001: %s\n", task, pid, cpu,
		                       flags[draw(random, 0, 2)], second, body[0]);
		g_string_append_printf(expected, "%s%s|%d|%d|%d000001000|%s", i ? "; " : "", task, pid, cpu,
		                       second, body[1]);
	}
	expect_records(lines->str, "", expected->str);
}

static json_t *check_packed(const char *before, const char *lines, int window_bits, size_t cut)
{
	uint8_t packed[4096];
	size_t start = g_strlcpy((char *)packed, before, sizeof(packed));
	z_stream stream = { (Bytef *)lines, strlen(lines), .next_out = packed + start,
		            .avail_out = sizeof(packed) - start };

	deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return CHECK(file_of(packed, start + stream.total_out - cut));
}

static void expect_same(json_t *report, const json_t *clean)
{
	static const char *const parts[] = { "verdict", "missing", "window", "cpus", "ledger", "findings" };

	expect(report, "%s", refusal());
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		expect(json_equal(member(report, parts[i]), member(clean, parts[i])), "%s differs", parts[i]);
	json_decref(report);
}

TEST(a_file_as_people_save_it_gives_the_same_report)
{
	static const char *const lines = HEADER("3/10   #P:2") THREE;
	static const char *const wrappings[][3] = {
		{ "", "\r\n", "" },
		{ "", "\r\r\n", "" },
		{ "\xef\xbb\xbf", "\n\n", "" },
		{ "Why I got no CPU:0 [LOST 5 EVENTS]\n\nroot@box:~# cat trace\n", "\n", "root@box:~# " },
		{ "capturing trace... done\nTRACE:\n", "\033[0m\n\033[1;31m", "" },
		{ "<!DOCTYPE html>\n<script>\n# tracer: x\n  a-1 [000] 1.0: decoy: x\n</script>\n<script "
		  "class=\"trace-data\">\nPROCESS DUMP\n</script>\n"
		  "<script class=\"trace-data\" type=\"application/text\">\n",
		  "\n", "  </script>\n</html>" },
		{ "<html>\n<script>\nvar linuxPerfData = \"\\\n", "\\n\\\n",
		  "dummy-0000  [000] 0.0: 0: trace_event_clock_sync: parent_ts=0.0\\n\";\n</script>\n" },
	};
	g_autoptr(json_t) clean = CHECK(file_of_text(lines));

	expect_outcome(clean, "lossy", 3, 7);
	for (size_t i = 0; i < G_N_ELEMENTS(wrappings); i++) {
		g_autoptr(GString) wrapped = g_string_new(lines);

		g_string_replace(wrapped, "\n", wrappings[i][1], 0);
		g_string_append(g_string_prepend(wrapped, wrappings[i][0]), wrappings[i][2]);
		expect_same(CHECK(file_of_text(wrapped->str)), clean);
	}
	expect_same(check_packed("", lines, MAX_WBITS + 16, 0), clean);
	expect_same(check_packed("TRACE:\n", lines, MAX_WBITS, 0), clean);
}

TEST(text_betrays_its_loss)
{
	static const struct {
		const char *lines, *verdict;
		int64_t retained, missing;
		const char *code;
		int64_t whole_from;
	} cases[] = {
		{ HEADER("3/3   #P:2") THREE, "unqualified", 3, 0, NULL, 5000001000 },
		{ THREE, "unqualified", 3, UNKNOWN, NULL, 5000001000 },
		{ HEADER("0/0   #P:2"), "unqualified", 0, 0, NULL, UNKNOWN },
		{ HEADER("30624/30624   #P:4") THREE, "unqualified", 3, UNKNOWN, NULL, 5000001000 },
		{ HEADER("3/50   #P:2") THREE, "lossy", 3, 47, "ring-overrun", 5000002000 },
		{ HEADER("9/9   #P:2") THREE, "lossy", 3, 6, "trace-truncated", 5000003000 },
		{ THREE "##### CPU 2 buffer started ####\n" SWITCH(4, 2, 5.000008, 5)
		          SWITCH(5, 2, 5.000009, 6),
		  "lossy", 5, UNKNOWN, "ring-overrun", 5000008000 },
		{ THREE "CPU:0 [LOST 12 EVENTS]\n" SWITCH(9, 0, 5.000008, 5) SWITCH(5, 0, 5.000009, 6),
		  "lossy", 5, 12, "ring-overrun", 5000008000 },
		{ THREE "CPU:0 [12 EVENTS DROPPED]\nCPU:0 [LOST EVENTS]\n", "lossy", 3, UNKNOWN,
		  "ring-overrun", 5000003001 },
		{ THREE "            task-3 [00", "lossy", 3, UNKNOWN, "trace-truncated", 5000003001 },
		{ THREE "            task-3 [000] d..2. 5.000004: sched_switch: prev_comm=ta", "lossy", 4,
		  UNKNOWN, "trace-truncated", 5000004001 },
		{ THREE "            task-3 [000] d..2. 5.000004: other: x", "unqualified", 4, UNKNOWN,
		  "no-final-newline", 5000001000 },
		{ THREE SWITCH(3, 0, 5.000002, 4) SWITCH(4, 0, 5.000009, 5), "unqualified", 5, UNKNOWN,
		  "time-backwards", 5000003000 },
		{ THREE SWITCH(9, 0, 5.000004, 4), "unqualified", 4, UNKNOWN, "switch-chain-broken",
		  5000001000 },
		{ HEADER("5/5   #P:2") THREE "mangled\n" SWITCH(3, 0, 5.000004, 4), "unqualified", 4, 0,
		  "lines-not-understood", 5000001000 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(json_t) report = CHECK(file_of_text(cases[i].lines));

		expect_outcome(report, cases[i].verdict, cases[i].retained, cases[i].missing);
		expect(!cases[i].code || find_finding(report, cases[i].code), "case %zu", i);
		expect(json_array_size(member(report, "findings")) == (cases[i].code ? 2 : 1), "case %zu", i);
		expect_equal(number(report, "window.whole_from_ns"), cases[i].whole_from);
	}

	g_autoptr(json_t) cut = check_packed("", THREE, MAX_WBITS + 16, 6);

	expect_outcome(cut, "lossy", 3, UNKNOWN);
}

TEST(a_line_may_lie_across_reads_or_be_too_long)
{
	g_autoptr(GString) lines = g_string_new("");
	g_autofree char *filler = g_strnfill(600 * KB, 'x');

	for (int i = 0; i < 12000; i++)
		g_string_append_printf(lines, "%16s-1 [000] 1.%06d: e: %s\n", "a", i,
		                       i % 5000 == 7 ? filler : "x=1");

	g_autoptr(json_t) report = CHECK(file_of_text(lines->str));

	expect_outcome(report, "unqualified", 12000, UNKNOWN);
	expect_equal(json_array_size(member(report, "findings")), 1);
}

TEST(many_gaps_are_joined_and_keep_their_sum)
{
	g_autoptr(GString) lines = g_string_new("");

	for (int i = 0; i < 17000; i++)
		g_string_append_printf(lines, "CPU:0 [LOST 3 EVENTS]\na-1 [000] 1.%06d: e:\n", i);

	g_autoptr(json_t) report = CHECK(file_of_text(lines->str));

	expect_outcome(report, "lossy", 17000, 3 * 17000);
}

TEST(what_is_no_trace_is_told_what_it_looks_like)
{
	static const char *const cases[][2] = {
		{ "", "empty" },
		{ "PERFILE2", "perf.data" },
		{ "\177ELF", "program" },
		{ "\xff\xfe#", "UTF-16" },
		{ "\x28\xb5\x2f\xfd", "zstdcat" },
		{ "{\"traceEvents\": []}\n", "JSON" },
		{ "{\"format\": 1, \"capture_id\": 7}\n", "folder" },
		{ "<!DOCTYPE html>\n<p>Hello\n", "HTML" },
		{ "     cat  77 [001]  5.000001: sched:sched_switch: x\n", "perf script" },
		{ "read(3, \"\", 5) = 0\n", "strace" },
		{ "# tracer: nop\r#\r", "CR" },
		{ "Dear all,\nsee 1) and 2) below.\n", "no line of ftrace" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect(!CHECK(file_of_text(cases[i][0])) && strstr(refusal(), cases[i][1]) &&
		               strchr(refusal(), ';'),
		       "%zu: %s", i, refusal());
	expect(!CHECK(file_of("\x17\x08\x44tracing9", 12)) && strstr(refusal(), "version"), "%s", refusal());
}

TEST(names_from_a_file_stay_words_in_the_command)
{
	g_autoptr(json_t) report = CHECK(file_of_text("# tracer: x;y\na-1 [000] 1.0: $HOME`id`: x\n"));

	assert_string_equal(text(find_finding(report, "no-witness"), "advice"),
	                    "sudo tracewitness record -p 'x;y' -e '$HOME`id`' -- COMMAND");
}

/* One capture on Linux 6.12, saved in several ways. */
TEST(text_and_trace_dat_of_one_ring_agree)
{
	static const char *const pairs[][2] = {
		{ FIXTURES "overrun.dat", FIXTURES "overrun.txt.gz" },
		{ FIXTURES "overrun.dat", FIXTURES "overrun-lat.txt.gz" },
		{ FIXTURES "graph.dat", FIXTURES "graph.txt.gz" },
		{ FIXTURES "graph.dat", FIXTURES "graph-full.txt.gz" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_autoptr(json_t) binary = CHECK(pairs[i][0]), printed = CHECK(pairs[i][1]);
		json_t *row;
		size_t index;

		expect_equal(number(printed, "retained"), number(binary, "retained"));
		expect_equal(positive(number(printed, "missing")), number(binary, "missing"));
		json_array_foreach (member(binary, "ledger"), index, row) {
			g_autofree char *bare = g_strconcat("*", strchr(text(row, "event"), ':') + 1, NULL);

			expect_equal(ledger_at(printed, bare, number(row, "cpu"), "retained"),
			             ledger_at(binary, bare, number(row, "cpu"), "retained"));
		}
	}
}

TEST(a_latency_trace_has_as_many_records_as_its_header_says)
{
	static const char *const paths[] = { FIXTURES "wakeup.txt.gz", FIXTURES "wakeup-graph.txt.gz",
		                             FIXTURES "function.txt.gz" };
	auto_trace_file file = trace_open(paths[0], NULL, NULL);

	expect(file->latency.present && file->latency.latency_us == 3151 && file->latency.cpu == 1,
	       "the header");
	assert_string_equal(file->latency.task, "ktimers/1");
	assert_string_equal(file->tracer, "wakeup");
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autoptr(json_t) report = CHECK(paths[i]);

		expect_outcome(report, "unqualified", number(report, "manifest.entries_in_buffer"), 0);
		expect(!ledger(report, "*unknown", "retained"), "%s", paths[i]);
	}
}
