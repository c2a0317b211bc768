#include "latency/cover.h"

#include <string.h>

#include "latency/tallies.h"

static const GArray *gaps_of(const struct cover *cover, int cpu)
{
	if (cpu == EVERY_CPU)
		return cover->any;
	return cover->any && (guint)cpu < cover->cpus->len ? cover->cpus->pdata[cpu] : NULL;
}

/* How many gaps are over by `time`. */
static size_t gaps_past(const GArray *gaps, int64_t time)
{
	size_t low = 0, high = length(gaps);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (AT(gaps, struct range, middle)->to <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int64_t whole_until(const struct cover *cover, int cpu, int64_t time)
{
	const GArray *gaps = gaps_of(cover, cpu);
	size_t next = gaps_past(gaps, time);

	return next < length(gaps) ? MAX(AT(gaps, struct range, next)->from, time) : INT64_MAX;
}

int64_t whole_since(const struct cover *cover, int cpu, int64_t time)
{
	const GArray *gaps = gaps_of(cover, cpu);
	size_t next = gaps_past(gaps, time);

	if (next < length(gaps) && AT(gaps, struct range, next)->from < time)
		return time;
	return next ? AT(gaps, struct range, next - 1)->to : INT64_MIN;
}

int64_t time_in_gaps(const struct cover *cover, int cpu, struct range range)
{
	int64_t time = 0;

	EACH (struct range, gap, gaps_of(cover, cpu))
		if (gap->to > range.from && gap->from < range.to)
			time += MIN(gap->to, range.to) - MAX(gap->from, range.from);
	return time;
}

static void add_gap(struct cover *cover, int64_t cpu, struct range gap)
{
	if (cpu >= cover->cpus->len)
		g_ptr_array_set_size(cover->cpus, (int)cpu + 1);

	GArray *gaps = cover->cpus->pdata[cpu];

	*APPEND(gaps, struct range) = gap;
	*APPEND(cover->any, struct range) = gap;
	cover->cpus->pdata[cpu] = gaps;
}

static void join_gaps(void *array, void *unused)
{
	GArray *gaps = array;
	size_t kept = 0;

	if (!gaps)
		return;
	g_array_sort(gaps, by_range_start);
	EACH (struct range, gap, gaps) {
		struct range *last = kept ? AT(gaps, struct range, kept - 1) : NULL;

		if (last && gap->from <= last->to)
			last->to = MAX(last->to, gap->to);
		else
			*AT(gaps, struct range, kept++) = *gap;
	}
	g_array_set_size(gaps, kept);
}

static void cover_finish(struct cover *cover)
{
	g_ptr_array_foreach(cover->cpus, join_gaps, NULL);
	join_gaps(cover->any, NULL);
}

static void cover_clear(struct cover *cover)
{
	for (guint cpu = 0; cover->cpus && cpu < cover->cpus->len; cpu++)
		if (cover->cpus->pdata[cpu])
			g_array_unref(cover->cpus->pdata[cpu]);
	g_clear_pointer(&cover->cpus, g_ptr_array_unref);
	g_clear_pointer(&cover->any, g_array_unref);
}

static void survey_events(struct ground *ground)
{
	static const char *const needed[] = { "sched_switch", "sched_waking", "sched_wakeup", NULL };
	const struct report *report = ground->report;
	const GArray *events = report->evidence->manifest.events;

	EACH (struct event_facts, event, events) {
		ground->has_switch |= strcmp(bare_name(event->name), "sched_switch") == 0;
		ground->has_waking |= strcmp(bare_name(event->name), "sched_waking") == 0;
		ground->has_wakeup |= strcmp(bare_name(event->name), "sched_wakeup") == 0;
		if ((event->part_time || length(report->evidence->manifest.notrace_pids)) &&
		    g_strv_contains(needed, bare_name(event->name)))
			ground->filtered = event->name;
	}
	EACH (struct row, row, report->ledger) {
		const struct event_facts *event = events ? report_event(report, row->event) : NULL;

		if (event && row->excluded && event->filter &&
		    g_strv_contains(needed, bare_name(event->name)))
			ground->filtered = event->name;
	}
}

static void add_loss(struct ground *ground, int64_t cpu, struct range gap)
{
	add_gap(&ground->lossy, cpu, gap);
	add_gap(&ground->unproven, cpu, gap);
}

void ground_init(struct ground *ground, const struct report *report, bool accept_unproven)
{
	*ground = (struct ground){ .report = report,
		                   .lossy.cpus = g_ptr_array_new(),
		                   .unproven.cpus = g_ptr_array_new(),
		                   .witnessed = !report->file };
	ground->trusted = accept_unproven ? &ground->lossy : &ground->unproven;
	survey_events(ground);

	const GArray *timed_cpus = report->start == UNKNOWN ? NULL : report->cpus;

	EACH (struct cpu_report, cpu, timed_cpus) {
		const struct cpu_facts *facts = evidence_cpu(report->evidence, cpu->cpu);
		bool masked = facts && facts->masked;

		/* What the user left out is no loss, but it hides a task's state just as well. */
		ground->masked |= masked;
		if (masked || ground->filtered)
			add_gap(&ground->unproven, cpu->cpu, WHOLE_RANGE);
		add_loss(ground, cpu->cpu, (struct range){ INT64_MIN, report->start });
		add_loss(ground, cpu->cpu, (struct range){ report->end, INT64_MAX });
		EACH (struct interval, interval, cpu->intervals) {
			struct range range = { interval->start, interval->end };

			if (interval->label == LABEL_UNQUALIFIED)
				add_gap(&ground->unproven, cpu->cpu, range);
			else if (interval->label == LABEL_LOSSY)
				add_loss(ground, cpu->cpu, range);
		}
	}
	cover_finish(&ground->lossy);
	cover_finish(&ground->unproven);
}

void ground_clear(struct ground *ground)
{
	cover_clear(&ground->lossy);
	cover_clear(&ground->unproven);
}

int64_t unqualified_time(const struct ground *ground)
{
	struct range window = { ground->report->start, ground->report->end };
	int64_t most = 0;

	EACH (struct cpu_report, cpu, ground->report->cpus)
		most = MAX(most, time_in_gaps(&ground->unproven, (int)cpu->cpu, window) -
		                         time_in_gaps(&ground->lossy, (int)cpu->cpu, window));
	return most;
}
