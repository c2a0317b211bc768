#include "examine/gap_marks.h"

#include <fcntl.h>

#include "evidence/history.h"
#include "examine/scan.h"
#include "judge/judge.h"
#include "trace/chunk.h"
#include "trace/clock.h"
#include "trace/marker.h"

#define MOST_MARKED 1024 /* on each CPU */

bool may_have_gaps(const struct evidence *evidence)
{
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		const struct ring_counts *first = &AT(cpu->checkpoints, struct checkpoint, 0)->ring,
					 *last = &cpu->last_ring;
		int64_t wanted = 0;

		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			EACH (struct firings, firings, cpu->masked ? NULL : checkpoint->firings)
				wanted += firings->fired - firings->excluded;
		if (cpu->error || last->committed != cpu->drained || ring_offers(last) != last->committed ||
		    wanted > LAST(cpu->checkpoints, struct checkpoint)->ring.committed - first->committed)
			return true;
	}
	return length(evidence->changes) > 0;
}

/* One record to a page, so that `lost` shows just before it. 0 flags nothing. */
static void add_page(GByteArray *pages, size_t page_size, int64_t time, uint32_t pid, int64_t lost,
                     char *text)
{
	size_t start = pages->len, size = (MARKER_TEXT_OFFSET + strlen(text) + 4) / 4 * 4;
	uint64_t header[] = { time, (8 + size) | (lost ? PAGE_MISSED_EVENTS | PAGE_MISSED_STORED : 0) };
	uint32_t entry[] = { ENTRY_LONG_DATA, size + 4, MARKER_TYPE, pid };
	uint8_t *page = g_byte_array_set_size(pages, start + page_size)->data + start;

	memset(page, 0, page_size);
	memcpy(page, header, sizeof(header));
	memcpy(page + PAGE_HEADER_SIZE, entry, sizeof(entry));
	memcpy(page + PAGE_HEADER_SIZE + 8 + MARKER_TEXT_OFFSET, text, strlen(text) + 1);
	memcpy(page + PAGE_HEADER_SIZE + 8 + size, &lost, sizeof(lost));
	g_free(text);
}

static void mark_gap(GByteArray *pages, const struct report *report, const struct cpu_report *cpu,
                     const struct interval *gap)
{
	const struct manifest *manifest = &report->evidence->manifest;
	int64_t lost = 0;

	EACH (struct event_count, count, gap->missing)
		lost += count->count;
	add_page(pages, manifest->page_size, gap->start, GAP_PID, 0,
	         g_strdup_printf("tracewitness: a gap begins; %s record%s missing until %s\n",
	                         lost ? grouped(lost).text : "some", lost == 1 ? " is" : "s are",
	                         stamp_phrase(clock_traits(manifest->clock), gap->end).text));
	/* An overrun has the ring's own flag, and must not be counted twice. */
	add_page(pages, manifest->page_size, gap->end, 0, cpu->causes[CAUSE_OVERRUN] ? 0 : lost,
	         g_strdup("tracewitness: the gap ends\n"));
}

static bool append_cpu(int trace, int64_t *size, const struct report *report, const struct cpu_report *cpu,
                       struct cpu_extent *extent)
{
	auto_chunk chunk = chunk_new();
	int64_t end = *size + (int64_t)sizeof(uint32_t);
	uint32_t chunks = 0;

	EACH (struct interval, interval, cpu->intervals) {
		if (interval->label != LABEL_LOSSY || chunks == MOST_MARKED)
			continue;
		g_byte_array_set_size(chunk.plain, 0);
		mark_gap(chunk.plain, report, cpu, interval);
		chunk_pack(&chunk, chunk.plain->data, chunk.plain->len);
		if (!write_at(trace, chunk.packed->data, chunk.packed->len, end))
			return false;
		end += chunk.packed->len;
		chunks++;
	}
	*extent = (struct cpu_extent){ cpu->cpu, *size, chunks ? end - *size : 0 };
	*size += extent->size;
	return !chunks || write_at(trace, &chunks, sizeof(chunks), extent->offset);
}

GArray *append_gap_marks(int trace, int64_t *size, const struct evidence *evidence)
{
	auto_trace_file file = trace_open_fd(fcntl(trace, F_DUPFD_CLOEXEC, 0), "the trace", NULL, NULL);
	struct evidence finished = *evidence;
	g_autoptr(GArray) extents = NULL;
	auto_report report = { 0 };
	struct census census;

	if (!file)
		return NULL;
	finished.finished = true;
	census_init(&census, &finished, WHOLE_RANGE);
	scan_trace(file, &finished, &census);
	judge(&finished, &census, &report);
	census_clear(&census);
	EACH (struct cpu_report, cpu, report.verdict == VERDICT_LOSSY ? report.cpus : NULL)
		if (!append_cpu(trace, size, &report, cpu, APPEND(extents, struct cpu_extent)))
			return NULL;
	return g_steal_pointer(&extents);
}
