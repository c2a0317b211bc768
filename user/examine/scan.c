#include "examine/scan.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/text.h"
#include "filter/apply.h"
#include "trace/dat_pages.h"
#include "trace/marker.h"

#define NO_EVENT (-1)
#define BY_FUNCTION (-2)
#define PID_BITS 22

struct counted_function {
	int64_t start, size;
	int event;
};

struct scan {
	struct trace_file *file;
	const struct evidence *evidence;
	struct census *census;
	int event_of_type[MOST_EVENT_ID + 1];
	uint8_t recorder_pids[(1 << PID_BITS) / 8];
	struct filter_program filters;
	uint32_t *first_steps; /* by event */
	GArray *functions;     /* struct counted_function, by address */
	int other_functions;
	atomic_bool cut_short;
};

static bool is_recorder(const struct scan *scan, uint32_t pid)
{
	return pid < 1U << PID_BITS && scan->recorder_pids[pid / 8] >> (pid % 8) & 1;
}

static int by_address(const void *a, const void *b)
{
	const struct counted_function *left = a, *right = b;

	return (left->start >= right->start + right->size) - (right->start >= left->start + left->size);
}

/* Every tracer's record of a call begins with the function's address. */
static int event_of_function(const struct scan *scan, const struct record *record)
{
	if (!scan->functions || record->size < COMMON_FIELDS_SIZE + sizeof(uint64_t))
		return scan->other_functions;

	struct counted_function called = { (int64_t)(load64(record->data + COMMON_FIELDS_SIZE) & INT64_MAX),
		                           1 };
	const struct counted_function *found =
		bsearch(&called, scan->functions->data, scan->functions->len, sizeof(called), by_address);

	return found ? found->event : scan->other_functions;
}

static void read_marker(struct cpu_census *census, const struct record *record)
{
	struct slice text = marker_text(record);
	struct marker marker = parse_marker(text);

	text.size = MIN(text.size, sizeof(census->last_marker) - 1);
	memcpy(census->last_marker, text.start, text.size);
	census->last_marker[text.size] = '\0';
	census->last_marker_time = record->time;
	if (marker.kind == MARKER_OPERATIONS)
		census->operations = positive(census->operations) + marker.number;
}

static void scan_page(const struct scan *scan, struct census_taker *taker, struct page_cursor cursor)
{
	struct record record;
	int64_t own = 0;

	taker->gap_pending |= cursor.after_gap;
	while (page_next(&cursor, &record)) {
		int event = scan->event_of_type[record_type(&record)];

		if (G_UNLIKELY(event == BY_FUNCTION))
			event = event_of_function(scan, &record);

		bool selected = census_add(taker, event, record.time, cursor.next - record.entry);

		if (event != NO_EVENT && scan->first_steps[event] != FILTER_ACCEPTS)
			taker->counts[event].unwanted +=
				apply_to_record(&scan->filters, scan->first_steps[event], record.data,
			                        record.size, taker->facts->cpu) == FILTER_REJECTS;
		if (!selected)
			continue;
		if (G_LIKELY(event != NO_EVENT))
			own += is_recorder(scan, record_pid(&record));
		else if (record_type(&record) == MARKER_TYPE)
			read_marker(taker->census, &record);
	}
	taker->census->own += own;
}

static bool scan_stream(const struct scan *scan, struct census_taker *taker, size_t index)
{
	auto_dat_pages pages = dat_pages_begin(scan->file, index);
	struct page_cursor cursor;
	enum page_status status;

	if (pages.stream->extent.cpu != taker->facts->cpu ||
	    pages.stream->page_size != scan->evidence->manifest.page_size)
		return false;
	while ((status = dat_page_next(&pages, &cursor)) == PAGE_READ)
		scan_page(scan, taker, cursor);
	return status == PAGES_ENDED;
}

static bool scan_cpu(void *context, size_t index, GError **error)
{
	struct scan *scan = context;

	if (index >= length(scan->evidence->cpus))
		return true;

	struct census_taker taker = census_begin(scan->census, scan->evidence, index);

	if (!scan_stream(scan, &taker, index))
		scan->cut_short = true;
	census_end(&taker);
	return true;
}

void scan_trace(struct trace_file *file, const struct evidence *evidence, struct census *census)
{
	g_autofree struct scan *scan = g_new0(struct scan, 1);

	scan->file = file;
	scan->evidence = evidence;
	scan->census = census;
	scan->other_functions = NO_EVENT;
	for (size_t type = 0; type <= MOST_EVENT_ID; type++)
		scan->event_of_type[type] = NO_EVENT;
	scan->filters = filter_program_new(evidence->manifest.dialect, NULL);
	scan->first_steps = g_new(uint32_t, length(evidence->manifest.events));
	for (size_t i = 0; i < length(evidence->manifest.events); i++) {
		const struct event_facts *event = AT(evidence->manifest.events, struct event_facts, i);

		scan->event_of_type[event->id] = event->by_tracer ? BY_FUNCTION : (int)i;
		if (event->function_size)
			*APPEND(scan->functions, struct counted_function) =
				(struct counted_function){ event->function_start, event->function_size,
				                           (int)i };
		else if (event->by_tracer)
			scan->other_functions = (int)i;
		scan->first_steps[i] = compile_event_filter(&scan->filters, event);
	}
	if (scan->functions)
		g_array_sort(scan->functions, by_address);
	EACH (int64_t, pid, evidence->recorder_pids)
		if (*pid < 1 << PID_BITS)
			scan->recorder_pids[*pid / 8] |= 1U << (*pid % 8);

	trace_each_stream(file, scan_cpu, scan, NULL);
	census->cut_short = scan->cut_short;
	filter_program_clear(&scan->filters);
	g_free(scan->first_steps);
	g_clear_pointer(&scan->functions, g_array_unref);
}
