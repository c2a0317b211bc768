#include "examine/survey.h"

#include "trace/reading.h"

#define MOST_COUNTERS (4 * MB)
#define MOST_GAPS 16384 /* of a lane; past that, neighbours are joined */
#define NO_TASK (-1)

/* A lane, and what is needed only while its records go by. */
struct walker {
	struct lane lane;
	int64_t previous, next_pid;
	size_t open_gaps; /* the last ones, which the next record ends */
};

struct surveyor {
	struct trace_file *file;
	struct survey *survey;
	struct walker **walkers[MOST_INSTANCES]; /* by CPU */
	atomic_int_least64_t counters;
};

static inline struct walker *walker_of(struct surveyor *surveyor, int instance, int cpu)
{
	if (G_UNLIKELY(!surveyor->walkers[instance]))
		surveyor->walkers[instance] = g_new0(struct walker *, MOST_CPUS);

	struct walker **walker = &surveyor->walkers[instance][cpu];

	if (G_UNLIKELY(!*walker)) {
		*walker = g_new(struct walker, 1);
		**walker = (struct walker){ { cpu, instance, .first = INT64_MAX, .last = INT64_MIN },
			                    INT64_MIN,
			                    NO_TASK };
	}
	return *walker;
}

static int by_kind(const void *a, const void *b)
{
	return (int)((const struct gap *)a)->kind - (int)((const struct gap *)b)->kind;
}

static void join_gaps(struct walker *walker)
{
	GArray *gaps = walker->lane.gaps;
	size_t kept = 0;
	bool paired = true;

	g_array_sort(gaps, by_kind);
	EACH (struct gap, gap, gaps) {
		struct gap *last = AT(gaps, struct gap, kept ? kept - 1 : 0);

		paired = !paired && last->kind == gap->kind;
		if (paired)
			*last = (struct gap){ gap->kind, MIN(last->from, gap->from), MAX(last->to, gap->to),
				              add_known(last->count, gap->count) };
		else
			*AT(gaps, struct gap, kept++) = *gap;
	}
	g_array_set_size(gaps, kept);
}

static void add_gap(struct walker *walker, struct gap gap)
{
	if (length(walker->lane.gaps) >= MOST_GAPS && !walker->open_gaps)
		join_gaps(walker);
	*APPEND(walker->lane.gaps, struct gap) = gap;
}

static void take_mark(struct surveyor *surveyor, const struct trace_record *mark)
{
	if (mark->kind == MARK_STARTED) {
		surveyor->survey->late_starts = true;
		return;
	}
	if (mark->cpu < 0) {
		surveyor->survey->cut = true;
		return;
	}

	struct walker *walker = walker_of(surveyor, mark->instance, mark->cpu);
	enum gap_kind kind = mark->kind == MARK_LOST  ? GAP_OVERRUN
	                     : mark->kind == MARK_CUT ? GAP_CUT
	                                              : GAP_DAMAGED;

	walker->next_pid = NO_TASK;
	for (size_t i = 1; i <= walker->open_gaps; i++) {
		struct gap *open = AT(walker->lane.gaps, struct gap, walker->lane.gaps->len - i);

		if (open->kind == kind) {
			open->count = add_known(open->count, mark->lost);
			return;
		}
	}
	add_gap(walker, (struct gap){ kind, walker->previous, INT64_MAX, mark->lost });
	walker->open_gaps++;
}

static void take_surprise(struct walker *walker, int64_t time, struct range range)
{
	struct lane *lane = &walker->lane;

	for (; walker->open_gaps; walker->open_gaps--) {
		struct gap *gap = AT(lane->gaps, struct gap, lane->gaps->len - walker->open_gaps);

		gap->to = MAX(time, gap->from + 1);
	}
	if (time >= walker->previous)
		return;
	add_gap(walker, (struct gap){ GAP_BACKWARDS, time, walker->previous, UNKNOWN });
	walker->next_pid = NO_TASK;
	if (walker->previous > range.from && time < range.to && !lane->backward_steps++)
		lane->first_backward_step = walker->previous;
}

static bool make_room(struct surveyor *surveyor, struct lane *lane, size_t event, GError **error)
{
	size_t count = MIN(MAX(2 * event, 16), MAX(event + 1, MOST_EVENTS));

	if (atomic_fetch_add(&surveyor->counters, (int64_t)(count - lane->event_count)) > MOST_COUNTERS)
		return fail(error,
		            "%s has more than the limit of 2 million pairs of a CPU and an event; check a "
		            "part of it",
		            surveyor->file->path);
	lane->selected = g_renew(int64_t, lane->selected, count);
	memset(lane->selected + lane->event_count, 0, (count - lane->event_count) * sizeof(int64_t));
	lane->event_count = count;
	return true;
}

/* The task that leaves is the one that writes the record. */
static void follow_switch(struct walker *walker, const struct trace_record *record,
                          const struct trace_field *next_pid)
{
	if (walker->next_pid != NO_TASK && record->pid >= 0 && record->pid != walker->next_pid &&
	    !walker->lane.broken_switches++)
		walker->lane.first_broken_switch = record->time;
	if (!trace_number(record, next_pid, &walker->next_pid))
		walker->next_pid = NO_TASK;
}

static bool survey_stream(void *context, size_t stream, GError **error)
{
	struct surveyor *surveyor = context;
	struct trace_cursor *cursor = trace_read_stream(surveyor->file, stream);
	const struct range range = surveyor->survey->range;
	const struct trace_event *sched_switch = NULL;
	const struct trace_field *next_pid = NULL;
	bool room = true;

	for (const struct trace_record *record; (record = trace_next(cursor));) {
		if (G_UNLIKELY(is_mark(record))) {
			take_mark(surveyor, record);
			continue;
		}

		struct walker *walker = walker_of(surveyor, record->instance, record->cpu);
		struct lane *lane = &walker->lane;
		int64_t time = positive(record->time);
		size_t event = record->event->index;

		if (G_UNLIKELY(walker->open_gaps || time < walker->previous))
			take_surprise(walker, time, range);
		walker->previous = time;
		lane->records++;
		lane->first = MIN(lane->first, time);
		lane->last = MAX(lane->last, time);
		if (time < range.from || time > range.to)
			continue;
		if (G_UNLIKELY(event >= lane->event_count) &&
		    !(room = make_room(surveyor, lane, event, error)))
			break;
		if (G_UNLIKELY(!lane->selected[event]++) &&
		    trace_event_is(record->event, "sched:sched_switch")) {
			sched_switch = record->event;
			next_pid = trace_field(surveyor->file, sched_switch, "next_pid");
		}
		if (record->event == sched_switch)
			follow_switch(walker, record, next_pid);
	}
	return trace_finish(cursor, error) && room;
}

static bool is_chosen(const struct trace_file *file, size_t instance)
{
	const char *wanted = file->reading->options.instance;

	return !wanted || strcmp(wanted, AT(file->instances, struct trace_instance, instance)->name) == 0;
}

/* Online CPUs need not be numbered in a row, so a count of them names them only if the records agree. */
static void add_silent_cpus(struct surveyor *surveyor)
{
	const struct trace_file *file = surveyor->file;

	for (size_t instance = 0; instance < file->instances->len; instance++)
		for (int64_t cpu = positive(file->cpu_count); cpu < MOST_CPUS && surveyor->walkers[instance];
		     cpu++)
			if (surveyor->walkers[instance][cpu])
				return;
	for (int cpu = 0; cpu < MIN(file->cpu_count, MOST_CPUS); cpu++)
		walker_of(surveyor, 0, cpu);
}

bool survey_file(struct trace_file *file, struct range range, struct survey *survey, GError **error)
{
	struct surveyor surveyor = { file, survey };

	*survey = (struct survey){ file, range, g_ptr_array_new_with_free_func(g_free) };
	/* Threads share the table, so it has every lane of a trace.dat before they start. */
	for (size_t i = 0; i < file->instances->len; i++) {
		const GArray *cpus =
			is_chosen(file, i) ? AT(file->instances, struct trace_instance, i)->cpus : NULL;

		EACH (struct trace_cpu, cpu, cpus)
			walker_of(&surveyor, (int)i, (int)cpu->cpu)->lane.facts = cpu;
	}

	bool read = trace_each_stream(file, survey_stream, &surveyor, error), known = false;

	add_silent_cpus(&surveyor);
	for (size_t cpu = 0; cpu < MOST_CPUS; cpu++)
		for (size_t i = 0; i < file->instances->len; i++)
			if (surveyor.walkers[i] && surveyor.walkers[i][cpu])
				g_ptr_array_add(survey->lanes, surveyor.walkers[i][cpu]);
	for (size_t i = 0; i < file->instances->len; i++) {
		g_free(surveyor.walkers[i]);
		known |= is_chosen(file, i);
	}
	return read && (known || fail(error, "%s has no line of an instance \"%s\"; leave out -B", file->path,
	                              file->reading->options.instance));
}

void survey_clear(struct survey *survey)
{
	for (size_t i = 0; survey->lanes && i < survey->lanes->len; i++) {
		struct lane *lane = survey->lanes->pdata[i];

		g_free(lane->selected);
		g_clear_pointer(&lane->gaps, g_array_unref);
	}
	g_clear_pointer(&survey->lanes, g_ptr_array_unref);
}
