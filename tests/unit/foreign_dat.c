/* Other recorders' trace.dat files. */
#include "unit/foreign.h"

#define ALL_RECORDS (2 * MADE_RECORDS)
#define PLAIN_V7 7, 8, false, "none"

static void expect_made_record(struct trace_file *file, const struct trace_record *record, int64_t n)
{
	struct slice label;
	int64_t serial, minus;

	assert_string_equal(record->event->name, "made:tick");
	expect_equal(record->time, made_time(record->instance, record->cpu, n));
	expect_equal(record->pid, MADE_PID);
	assert_string_equal(trace_task(file, record), "a b-1 [2]");
	expect(trace_number(record, trace_field(file, record->event, "serial"), &serial) && serial == n,
	       "serial");
	expect(trace_number(record, trace_field(file, record->event, "minus"), &minus) && minus == -n,
	       "minus");
	expect(trace_text(record, trace_field(file, record->event, "label"), &label), "no label");
	assert_string_equal(trace_intern(file, label), "tick");
	assert_string_equal(trace_function(file, record, trace_field(file, record->event, "function")),
	                    n < 100 ? "early" : "late");
	expect(!trace_field(file, record->event, "absent"), "a field that is not there");
}

TEST(every_form_of_trace_dat_gives_its_records_in_order)
{
	g_autoptr(GArray) forms = every_form();

	EACH (struct made_form, form, forms) {
		auto_trace_file file = trace_open(file_of_form(form), NULL, NULL);
		int64_t count = 0;

		expect(file, "form %td", form - AT(forms, struct made_form, 0));
		assert_string_equal(file->clock, "mono");

		struct trace_cursor *cursor = trace_read_merged(file);

		for (const struct trace_record *record; (record = trace_next(cursor)); count++) {
			expect(!is_mark(record) && record->instance == count % 2 &&
			               record->cpu == count / 2 % 2,
			       "record %" PRId64, count);
			expect_made_record(file, record, count / 4);
		}
		expect(trace_finish(cursor, NULL), "it stopped early");
		expect_equal(count, 2 * ALL_RECORDS);
	}
}

TEST(a_flag_places_its_loss_in_every_form)
{
	g_autoptr(GArray) forms = every_form();

	EACH (struct made_form, form, forms) {
		form->flag_on_page[2] = form->overrun = 77;

		g_autoptr(json_t) report = CHECK(file_of_form(form));
		g_autoptr(json_t) top = CHECK(file_of_form(form), .instance = "");

		expect_outcome(report, "lossy", 2 * ALL_RECORDS, 77);
		expect_equal(number(report, "cpus.0.missing"), 0);
		expect_equal(number(report, "cpus.1.causes.overrun"), 77);
		expect_equal(number(report, "cpus.1.intervals.1.start_ns"),
		             made_time(1, 1, 2 * MADE_PER_PAGE - 1));
		expect_equal(number(report, "window.whole_from_ns"), made_time(1, 1, 2 * MADE_PER_PAGE));
		expect(strstr(text(find_finding(report, "ring-overrun"), "message"), "instance second"),
		       "no instance");
		expect_outcome(top, "unqualified", ALL_RECORDS, 0);
	}
	expect(!CHECK(file_of_form(AT(forms, struct made_form, 0)), .instance = "third") &&
	               strstr(refusal(), "second"),
	       "%s", refusal());
}

TEST(statistics_and_flags_add_up_once)
{
	static const struct {
		struct made_form form;
		int64_t missing;
		const char *code;
		int64_t whole_from_record; /* of CPU 1; -1 for the end */
	} cases[] = {
		{ { PLAIN_V7, .flag_on_page = { 5, UNKNOWN, 0, UNKNOWN }, .overrun = 90 },
		  90,
		  "ring-overrun",
		  240 },
		{ { PLAIN_V7, .flag_on_page = { 5, 6 }, .no_stats = true }, 11, "ring-overrun", 80 },
		{ { PLAIN_V7, .flag_on_page = { 5, UNKNOWN }, .no_stats = true },
		  UNKNOWN,
		  "ring-overrun",
		  80 },
		{ { PLAIN_V7, .overrun = 9, .stats_before_reading = true }, 9, "ring-overrun", 0 },
		{ { PLAIN_V7, .overrun = 9 }, 9, "ring-overrun", -1 },
		{ { PLAIN_V7, .dropped = 19000, .stats_before_reading = true }, 19000, "ring-dropped", -1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(json_t) report = CHECK(file_of_form(&cases[i].form));

		expect_outcome(report, "lossy", ALL_RECORDS, cases[i].missing);
		expect_equal(number(find_finding(report, cases[i].code), "cpu"), 1);
		expect_equal(number(report, "window.whole_from_ns"),
		             cases[i].whole_from_record < 0 ? number(report, "window.end_ns")
		                                            : made_time(0, 1, cases[i].whole_from_record));
	}
}

TEST(a_file_that_states_no_loss_is_only_unqualified)
{
	g_autoptr(json_t) silent = CHECK(file_of_form(&(struct made_form){ PLAIN_V7, .no_stats = true }));
	g_autoptr(json_t) extract = CHECK(file_of_form(&(struct made_form){ PLAIN_V7, .stolen = 10 }));
	g_autoptr(json_t) shifted =
		CHECK(file_of_form(&(struct made_form){ PLAIN_V7, .time_offset = "1000" }));

	expect_outcome(silent, "unqualified", ALL_RECORDS, UNKNOWN);
	assert_string_equal(text(find_finding(silent, "no-witness"), "advice"),
	                    "sudo tracewitness record -e made:tick -- COMMAND");
	expect_outcome(extract, "unqualified", ALL_RECORDS, 0);
	assert_string_equal(text(find_finding(extract, "foreign-reader"), "severity"), "warning");
	assert_string_equal(text(extract, "cpus.1.intervals.0.label"), "unqualified");
	expect_equal(number(shifted, "window.start_ns"), made_time(0, 0, 0) + 1000);
}

/* The gap lies between records 79 and 80 of CPU 1, at 101.000792 and 101.000802. */
TEST(from_and_to_judge_only_their_part_of_a_file)
{
	const char *path =
		file_of_form(&(struct made_form){ PLAIN_V7, .flag_on_page = { 0, 7 }, .overrun = 7 });
	g_autoptr(json_t) after = CHECK(path, "101.000802"), before = CHECK(path, NULL, "101.000792");
	g_autoptr(json_t) around = CHECK(path, "101.000792", "101.000802"),
			  through = CHECK(path, "101.000795");

	expect_outcome(after, "unqualified", 219 + 220, 0);
	expect_outcome(before, "unqualified", 80 + 80, 0);
	expect_outcome(around, "lossy", 3, 7);
	expect_outcome(through, "unqualified", 220 + 220, UNKNOWN);
	expect(find_finding(through, "count-uncertain"), "no word of the cut");
	expect(!CHECK(path, "500") && strstr(refusal(), "select nothing"), "%s", refusal());
}

TEST(a_trace_dat_that_lacks_records_is_never_let_through)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	g_autoptr(GArray) forms = every_form();

	for (int round = 0; round < 64; round++) {
		g_autoptr(GBytes) bytes = make_trace(AT(forms, struct made_form, round % forms->len));
		size_t size = draw(random, 10, round % 5 ? (int64_t)g_bytes_get_size(bytes) : 1500);
		g_autoptr(json_t) report = CHECK(file_of(g_bytes_get_data(bytes, NULL), size));

		expect(report, "round %d: %s", round, refusal());
		if (number(report, "retained") == 2 * ALL_RECORDS)
			continue;
		assert_string_equal(text(report, "verdict"), "lossy");
		expect(find_finding(report, "trace-truncated"), "round %d", round);
		if (number(report, "missing") != UNKNOWN)
			expect_equal(number(report, "missing") + number(report, "retained"), 2 * ALL_RECORDS);
	}
}

TEST(a_damaged_chunk_costs_only_its_own_records)
{
	g_autoptr(GByteArray) bytes =
		g_bytes_unref_to_array(make_trace(&(struct made_form){ 7, 8, false, "zlib" }));

	/* Within the first chunk of CPU 0, which begins on the second page. */
	bytes->data[4096 + 40] ^= 0x55;

	g_autoptr(json_t) report = CHECK(file_of(bytes->data, bytes->len));

	expect_outcome(report, "lossy", ALL_RECORDS - MADE_PER_PAGE, MADE_PER_PAGE);
	expect_equal(number(report, "window.whole_from_ns"), made_time(0, 0, MADE_PER_PAGE));
}

TEST(instances_on_different_clocks_are_not_compared)
{
	g_autoptr(GByteArray) bytes =
		g_bytes_unref_to_array(make_trace(&(struct made_form){ PLAIN_V7, true }));

	memcpy(memmem(bytes->data, bytes->len, "mono", sizeof("mono")), "boot", sizeof("boot"));

	g_autoptr(json_t) both = CHECK(file_of(bytes->data, bytes->len));
	g_autoptr(json_t) one = CHECK(file_of(bytes->data, bytes->len), .instance = "second");

	expect(find_finding(both, "clock-unsuitable") && !find_finding(one, "clock-unsuitable"),
	       "the finding");
	assert_string_equal(text(one, "manifest.clock"), "mono");
}

TEST(a_trace_dat_may_hold_a_latency_tracer_s_text)
{
	static const char stored[] =
		"latency  \0# latency: 7 us, #2/5, CPU#1 | (M:preempt #P:2)\n"
		"     cat-5       1d....    0us+: f <-g\n     cat-5       1d....    7us : h <-g\n";
	g_autoptr(GByteArray) bytes =
		g_bytes_unref_to_array(make_trace(&(struct made_form){ 6, 8, false, "none" }));

	g_byte_array_set_size(bytes,
	                      (uint8_t *)memmem(bytes->data, bytes->len, "flyrecord", sizeof("flyrecord")) -
	                              bytes->data);
	g_byte_array_append(bytes, (const uint8_t *)stored, sizeof(stored) - 1);

	g_autoptr(json_t) report = CHECK(file_of(bytes->data, bytes->len));

	expect_outcome(report, "lossy", 2, 3);
	expect_equal(ledger_at(report, "ftrace:function", 1, "retained"), 2);
}

TEST(sizes_past_the_limits_are_refused)
{
	static const struct {
		const char *anchor;
		int offset;
		const char *words;
	} cases[] = {
		{ "zstd", 7 + 8 + 16 + 4, "64 MB" }, /* the first section's plain size */
		{ "mono", 5, "page size" },
		{ "mono", 13, "8,192" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GByteArray) bytes =
			g_bytes_unref_to_array(make_trace(&(struct made_form){ 7, 8, false, "zstd" }));
		uint8_t *place =
			memmem(bytes->data, bytes->len, cases[i].anchor, strlen(cases[i].anchor) + 1);

		memset(place + cases[i].offset, 0x7f, 4);
		expect(!CHECK(file_of(bytes->data, bytes->len)) && strstr(refusal(), cases[i].words),
		       "%zu: %s", i, refusal());
	}
}

/* The true counts are trace-cmd's, and those of the lines that have a task, a CPU and a time. */
TEST(public_samples_come_out_right)
{
	static const struct {
		const char *name;
		int64_t missing, by_cpu[8];
	} samples[] = {
		{ "v7-zstd-stacks.dat", 0, { 5580, 6468, 3858, 25494 } },
		{ "v6-64bit-empty-cpus.dat", 0, { 2, 735, 10, 0, 0, 10 } },
		{ "v6-32bit-bprint.dat", 0, { 275, 36, 28, 31, 2, 59, 91, 3 } },
		{ "atrace-tgid.txt", 0, { 56, 142, 27, 160, 296, 361 } },
		{ "systrace-old-escaped.txt", UNKNOWN, { 91 } },
		{ "overrun-cut-short.txt", 154150 + 69518, { 139 } },
		{ "headerless-syscalls.txt", UNKNOWN, { 106, 75, 218, 96, 66, 396, 46, 49 } },
		{ "report-sched.txt", UNKNOWN, { 380, 771, 1677, 64, 30, 19 } },
		{ "report-raw-funcgraph.txt", UNKNOWN, { 0, 1, 0, 58, 0, 84, 0, 56 } },
		{ "function-graph-latency.txt", 0, { 0, 3973 } },
	};

	skip_unless(g_file_test("../shared/samples", G_FILE_TEST_IS_DIR),
	            "the public samples are not in ../shared/samples");
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		g_autofree char *path = g_build_filename("../shared/samples", samples[i].name, NULL);
		g_autoptr(json_t) report = CHECK(path);
		int64_t total = 0;

		expect(report, "%s", refusal());
		for (int cpu = 0; cpu < 8; cpu++) {
			expect_equal(ledger_at(report, "*", cpu, "retained"), samples[i].by_cpu[cpu]);
			total += samples[i].by_cpu[cpu];
		}
		expect_outcome(report, samples[i].missing > 0 ? "lossy" : "unqualified", total,
		               samples[i].missing);
		expect(!find_finding(report, "lines-not-understood"), "%s", path);
	}
}
