/* Any bytes as a trace file: read, judged, explained and rendered. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "explain/inquire.h"
#include "render/explain.h"
#include "render/json.h"
#include "render/text.h"
#include "support/made_trace.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *nowhere;

/* The last argument is the corpus, which gets a trace.dat of each form. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	g_autoptr(GArray) forms = every_form();

	nowhere = fopen("/dev/null", "we");
	if (!g_file_test((*argv)[*argc - 1], G_FILE_TEST_IS_DIR))
		return 0;
	EACH (struct made_form, form, forms) {
		g_autofree char *path = g_strdup_printf("%s/made-%td", (*argv)[*argc - 1],
		                                        form - AT(forms, struct made_form, 0));

		form->second_instance = form->big_endian && form->long_size == 4;
		form->flag_on_page[1] = form->long_size == 4 ? 3 : UNKNOWN;

		g_autoptr(GBytes) bytes = make_trace(form);

		g_file_set_contents(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
		                    NULL);
	}
	return 0;
}

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_report(const struct report *report)
{
	require(report->verdict != VERDICT_COMPLETE && (report->missing == UNKNOWN || report->missing >= 0));
	require(report->verdict != VERDICT_LOSSY || any_error(report->findings));
	EACH (struct cpu_report, cpu, report->cpus) {
		int64_t position = report->start;

		EACH (struct interval, interval, cpu->intervals) {
			require(interval->start == position && interval->end > position);
			require(interval->label == LABEL_RETAINED || interval->end <= report->whole_from);
			position = interval->end;
		}
		require(position == report->end);
	}
}

static void read_values(struct trace_file *file, const struct trace_record *record)
{
	static const char *const names[] = { "next_pid", "prev_comm", "label", "function", "sector", "ret" };
	const struct trace_field *field =
		trace_field(file, record->event, names[(uint64_t)record->time / 1000 % G_N_ELEMENTS(names)]);
	struct slice text;
	int64_t value;

	trace_number(record, field, &value);
	trace_function(file, record, field);
	trace_task(file, record);
	trace_context(file, record);
	if (trace_text(record, field, &text))
		trace_intern(file, text);
	if (record->kind == RECORD_MARKER)
		trace_intern(file, trace_marker_text(file, record));
	if (record->kind >= RECORD_FUNCTION && record->kind <= RECORD_GRAPH_EXIT)
		trace_call(file, record);
}

/* Merging must give the records that counting did. */
static void read_again(const struct examination *examination)
{
	struct trace_cursor *cursor = trace_read_merged(examination->file);
	int64_t records = 0;

	for (const struct trace_record *record; (record = trace_next(cursor));)
		if (!is_mark(record)) {
			read_values(examination->file, record);
			records++;
		}
	require(!trace_finish(cursor, NULL) || records == examination->report.retained);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_fd fd = memfd_create("trace", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };

	require(write_at(fd, data, size, 0));
	if (!examine(&(struct examine_request){ path }, &examination, &error)) {
		require(error);
		return 0;
	}
	check_report(&examination.report);
	if (length(examination.report.cpus) > 64)
		return 0;
	render_report_json(nowhere, &examination.report, path);
	render_report_text((struct terminal){ nowhere }, &examination.report, path);
	read_again(&examination);
	if (inquire_pairs(&examination, &(struct pair_request){ size % 2 ? "syscall" : "softirq" },
	                  (struct place){ WHOLE_RANGE, ANY_CPUS }, &inquiry, NULL))
		render_pairing_text((struct terminal){ nowhere }, &inquiry.pairing);
	return 0;
}
