#include "trace/activity.h"

struct activity *activity_new(struct range window, size_t most_slices, int64_t resolution)
{
	struct activity *activity = g_new0(struct activity, 1);
	int64_t span = window.to - window.from;

	activity->window = window;
	activity->slice = (span / (int64_t)most_slices / resolution + 1) * resolution;
	activity->slices = span / activity->slice + 1;
	return activity;
}

void activity_add_cpu(struct activity *activity, int64_t cpu)
{
	activity->counts[cpu] = g_malloc0_n(activity->slices, sizeof(int64_t));
}

struct counting {
	struct activity *activity;
	struct trace_file *file;
};

/* Records of one slice in a row are added at once: two instances of a CPU may be read side by side. */
static bool count_stream(void *context, size_t stream, GError **error)
{
	const struct counting *counting = context;
	const struct activity *activity = counting->activity;
	struct trace_cursor *cursor = trace_read_stream(counting->file, stream);
	_Atomic int64_t nowhere = 0, *slot = &nowhere;
	int64_t from = 0, to = 0, run = 0;
	int cpu = -1;

	for (const struct trace_record *record; (record = trace_next(cursor));) {
		if (is_mark(record) || record->time < activity->window.from ||
		    record->time > activity->window.to)
			continue;
		if (record->cpu != cpu || record->time < from || record->time >= to) {
			int64_t index = (record->time - activity->window.from) / activity->slice;

			*slot += take(&run, INT64_MAX);
			cpu = record->cpu;
			slot = activity->counts[cpu] ? &activity->counts[cpu][index] : &nowhere;
			from = activity->window.from + index * activity->slice;
			to = from + activity->slice;
		}
		run++;
	}
	*slot += run;
	return trace_finish(cursor, error);
}

bool activity_count(struct activity *activity, struct trace_file *file, GError **error)
{
	return trace_each_stream(file, count_stream, &(struct counting){ activity, file }, error);
}

void activity_free(struct activity *activity)
{
	for (size_t cpu = 0; cpu < MOST_CPUS; cpu++)
		g_free((void *)activity->counts[cpu]);
	g_free(activity);
}
