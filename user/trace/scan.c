#include "trace/scan.h"

#include <stdatomic.h>

#include "base/text.h"
#include "filter/apply.h"
#include "trace/chunk.h"
#include "trace/page.h"

#define MOST_THREADS 16
#define NO_EVENT (-1)
#define MARKER_TYPE 5 /* TRACE_PRINT, which has had this number since ftrace began */
#define MARKER_TEXT_OFFSET 16
#define PID_BITS 22

struct scan {
	const struct dat_file *file;
	const struct evidence *evidence;
	struct census *census;
	int event_of_type[MOST_EVENT_ID + 1];
	uint8_t recorder_pids[(1 << PID_BITS) / 8];
	struct filter_program filters;
	uint32_t *first_steps; /* by event */
	atomic_size_t next_cpu;
	atomic_bool cut_short;
};

static bool is_recorder(const struct scan *scan, uint32_t pid)
{
	return pid < 1U << PID_BITS && scan->recorder_pids[pid / 8] >> (pid % 8) & 1;
}

static void read_marker(struct cpu_census *census, const struct record *record)
{
	char text[32] = "";
	const char *rest;
	int64_t operations;

	if (record->size > MARKER_TEXT_OFFSET)
		memcpy(text, record->data + MARKER_TEXT_OFFSET,
		       MIN(record->size - MARKER_TEXT_OFFSET, sizeof(text) - 1));
	if (g_str_has_prefix(text, "ops=") && parse_decimal(text + 4, 1, &operations, &rest) &&
	    (!*rest || g_ascii_isspace(*rest)))
		census->operations = positive(census->operations) + operations;
}

static void scan_page(const struct scan *scan, struct census_taker *taker, const uint8_t *page)
{
	struct page_cursor cursor = page_begin(page, scan->file->page_size);
	struct record record;
	int64_t own = 0;

	taker->gap_pending |= cursor.after_gap;
	while (page_next(&cursor, &record)) {
		int event = scan->event_of_type[record_type(&record)];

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

static bool scan_extent(const struct scan *scan, struct census_taker *taker, const struct cpu_extent *extent,
                        struct chunk *chunk)
{
	int64_t offset = extent->offset + (int64_t)sizeof(uint32_t), page_size = scan->file->page_size;
	uint32_t chunks;

	if (!read_at(scan->file->fd, &chunks, sizeof(chunks), extent->offset))
		return false;
	for (; chunks; chunks--) {
		if (!chunk_read(chunk, scan->file->fd, &offset, extent->offset + extent->size) ||
		    !chunk_unpack(chunk))
			return false;
		for (int64_t page = 0; page + page_size <= chunk->plain->len; page += page_size)
			scan_page(scan, taker, chunk->plain->data + page);
	}
	return true;
}

static void *scan_cpus(void *context)
{
	struct scan *scan = context;
	auto_chunk chunk = chunk_new();
	size_t cpu_count = MIN(length(scan->evidence->cpus), length(scan->file->extents));

	for (size_t index; (index = scan->next_cpu++) < cpu_count;) {
		const struct cpu_extent *extent = AT(scan->file->extents, struct cpu_extent, index);
		struct census_taker taker = census_begin(scan->census, scan->evidence, index);

		if (extent->cpu != taker.facts->cpu ||
		    (extent->size && !scan_extent(scan, &taker, extent, &chunk)))
			scan->cut_short = true;
		census_end(&taker);
	}
	return NULL;
}

void scan_trace(const struct dat_file *file, const struct evidence *evidence, struct census *census)
{
	g_autofree struct scan *scan = g_new0(struct scan, 1);
	size_t helper_count = MIN(MIN(g_get_num_processors(), MOST_THREADS), length(evidence->cpus)) - 1;
	GThread *helpers[MOST_THREADS];

	scan->file = file;
	scan->evidence = evidence;
	scan->census = census;
	for (size_t type = 0; type <= MOST_EVENT_ID; type++)
		scan->event_of_type[type] = NO_EVENT;
	scan->filters = filter_program_new(evidence->manifest.dialect, NULL);
	scan->first_steps = g_new(uint32_t, length(evidence->manifest.events));
	for (size_t i = 0; i < length(evidence->manifest.events); i++) {
		const struct event_facts *event = AT(evidence->manifest.events, struct event_facts, i);

		scan->event_of_type[event->id] = (int)i;
		scan->first_steps[i] = compile_event_filter(&scan->filters, event);
	}
	EACH (int64_t, pid, evidence->recorder_pids)
		if (*pid < 1 << PID_BITS)
			scan->recorder_pids[*pid / 8] |= 1U << (*pid % 8);

	for (size_t i = 0; i < helper_count; i++)
		helpers[i] = g_thread_new("tw-scan", scan_cpus, scan);
	scan_cpus(scan);
	for (size_t i = 0; i < helper_count; i++)
		g_thread_join(helpers[i]);
	census->cut_short = scan->cut_short;
	filter_program_clear(&scan->filters);
	g_free(scan->first_steps);
}
