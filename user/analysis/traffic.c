#include "analysis/traffic.h"

#include "analysis/statistics.h"
#include "trace/marker.h"

#define STACK_TYPE 4 /* TRACE_STACK */
#define FIRST_BIN_NS NS_PER_MS
#define MOST_BINS 16384

/* From the start. */
struct gap {
	int64_t from, to;
};

struct mark {
	int64_t time;
	int32_t pid;
	bool begins;
};

void traffic_init(struct traffic *traffic, const struct manifest *manifest, int64_t start)
{
	*traffic =
		(struct traffic){ .start = start, .operations = UNKNOWN, .page_size = manifest->page_size };
	traffic->event_of_type = g_array_new(false, true, sizeof(int));
	g_array_set_size(traffic->event_of_type, MOST_EVENT_ID + 1);
	EACH (struct event_facts, event, manifest->events) {
		APPEND(traffic->events, struct event_traffic);
		*AT(traffic->event_of_type, int, event->id) = (int)traffic->events->len; /* 0 is none */
	}
}

void traffic_clear(struct traffic *traffic)
{
	EACH (struct cpu_traffic, cpu, traffic->cpus)
		g_clear_pointer(&cpu->bins, g_array_unref);
	g_clear_pointer(&traffic->cpus, g_array_unref);
	g_clear_pointer(&traffic->events, g_array_unref);
	g_clear_pointer(&traffic->marks, g_array_unref);
	g_clear_pointer(&traffic->event_of_type, g_array_unref);
	g_clear_pointer(&traffic->gaps, g_array_unref);
}

void traffic_begin_cpu(struct traffic *traffic, int64_t cpu)
{
	*APPEND(traffic->cpus, struct cpu_traffic) = (struct cpu_traffic){
		.cpu = cpu, .bin_ns = FIRST_BIN_NS, .bins = g_array_new(false, true, sizeof(int64_t))
	};
	traffic->last_event = NULL;
	traffic->last_time = 0;
}

static void widen_bins(struct cpu_traffic *cpu)
{
	int64_t *bins = AT(cpu->bins, int64_t, 0);

	for (size_t i = 1; i < cpu->bins->len; i++)
		bins[i / 2] = (i % 2 ? bins[i / 2] : 0) + bins[i];
	g_array_set_size(cpu->bins, (cpu->bins->len + 1) / 2);
	cpu->bin_ns *= 2;
}

static void add_to_bin(struct cpu_traffic *cpu, int64_t time, int64_t bytes)
{
	int64_t index;

	while ((index = time / cpu->bin_ns) >= MOST_BINS)
		widen_bins(cpu);
	if (index >= cpu->bins->len)
		g_array_set_size(cpu->bins, index + 1);
	*AT(cpu->bins, int64_t, index) += bytes;
}

static void add_marker(struct traffic *traffic, const struct record *record)
{
	struct marker marker = parse_marker(marker_text(record));

	if (marker.kind == MARKER_OPERATIONS)
		traffic->operations = positive(traffic->operations) + marker.number;
	else if (marker.kind != MARKER_OTHER && length(traffic->marks) < MOST_MARKS)
		*APPEND(traffic->marks, struct mark) =
			(struct mark){ record->time, record_pid(record), marker.kind == MARKER_BEGIN };
}

static void add_record(struct volume *volume, int64_t bytes)
{
	volume->records++;
	volume->bytes += bytes;
}

void traffic_add_page(struct traffic *traffic, const uint8_t *page)
{
	struct cpu_traffic *cpu = LAST(traffic->cpus, struct cpu_traffic);
	struct page_cursor cursor = page_begin(page, traffic->page_size);
	struct record record;

	if (cursor.after_gap)
		*APPEND(traffic->gaps, struct gap) =
			(struct gap){ traffic->last_time,
			              MAX((int64_t)cursor.time - traffic->start, traffic->last_time + 1) };
	while (page_next(&cursor, &record)) {
		int event = *AT(traffic->event_of_type, int, record_type(&record));
		int64_t bytes = cursor.next - record.entry;

		add_record(&cpu->kept, bytes);
		traffic->last_time = positive(record.time - traffic->start);
		add_to_bin(cpu, traffic->last_time, bytes);
		if (event) {
			traffic->last_event = AT(traffic->events, struct event_traffic, event - 1);
			add_record(&traffic->last_event->own, bytes);
		} else if (record_type(&record) == STACK_TYPE && traffic->last_event) {
			add_record(&traffic->last_event->stack_traces, bytes);
		} else if (record_type(&record) == MARKER_TYPE) {
			add_marker(traffic, &record);
		} else if (record_type(&record) != STACK_TYPE) {
			add_record(&cpu->others, bytes);
		}
	}
}

void traffic_end_cpu(struct traffic *traffic, int64_t lost)
{
	struct cpu_traffic *cpu = LAST(traffic->cpus, struct cpu_traffic);
	double bytes = (double)lost * (double)cpu->kept.bytes / (double)MAX(cpu->kept.records, 1), span = 0;

	cpu->lost = lost;
	/* A ring that refuses records flags no gap. */
	if (lost && !traffic->gaps)
		*APPEND(traffic->gaps, struct gap) =
			(struct gap){ traffic->last_time, traffic->last_time + 1 };
	EACH (struct gap, gap, traffic->gaps)
		span += (double)(gap->to - gap->from);
	EACH (struct gap, gap, traffic->gaps)
		for (int64_t time = gap->from, part; time < gap->to; time += part) {
			part = MIN(cpu->bin_ns, gap->to - time);
			add_to_bin(cpu, time, llround(bytes * (double)part / span));
		}
	g_clear_pointer(&traffic->gaps, g_array_unref);
}

struct volume traffic_kept(const struct traffic *traffic)
{
	struct volume sum = { 0 };

	EACH (struct cpu_traffic, cpu, traffic->cpus)
		sum = (struct volume){ sum.records + cpu->kept.records, sum.bytes + cpu->kept.bytes };
	return sum;
}

int64_t traffic_lost(const struct traffic *traffic)
{
	int64_t lost = 0;

	EACH (struct cpu_traffic, cpu, traffic->cpus)
		lost += cpu->lost;
	return lost;
}

static int by_thread_and_time(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return ORDER(a->pid, b->pid) ?: ORDER(a->time, b->time);
}

GArray *traffic_requests(struct traffic *traffic)
{
	g_autoptr(GArray) open = g_array_new(false, false, sizeof(struct mark));
	GArray *lengths = NULL;

	if (traffic->marks)
		g_array_sort(traffic->marks, by_thread_and_time);
	EACH (struct mark, mark, traffic->marks) {
		if (open->len && LAST(open, struct mark)->pid != mark->pid)
			g_array_set_size(open, 0);
		if (mark->begins) {
			g_array_append_val(open, *mark);
		} else if (open->len) {
			*APPEND(lengths, int64_t) = mark->time - LAST(open, struct mark)->time;
			g_array_set_size(open, open->len - 1);
		}
	}
	sort_counts(lengths);
	return lengths;
}
