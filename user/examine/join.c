#include "examine/join.h"

#include <stdlib.h>
#include <string.h>

#include "judge/watched.h"

#define NOT_LOOKED_UP (-3)
#define STRANGER (-2)
#define NO_EVENT (-1)

struct join {
	const struct evidence *evidence;
	struct trace_file *file;
	struct census census;
	struct census_taker *takers; /* as evidence.cpus */
	GArray *events;              /* int: the evidence's event for each of the file's */
	struct leftovers leftovers;
	int64_t earlier;
	bool foreign_cpus;
};

static int find_event(const struct evidence *evidence, const struct trace_event *event)
{
	for (size_t i = 0; i < length(evidence->manifest.events); i++)
		if (trace_event_is(event, AT(evidence->manifest.events, struct event_facts, i)->name))
			return (int)i;
	return STRANGER;
}

static int event_of(struct join *join, const struct trace_record *record)
{
	if (record->kind != RECORD_EVENT)
		return NO_EVENT;
	while (length(join->events) <= record->event->index)
		*APPEND(join->events, int) = NOT_LOOKED_UP;

	int *event = AT(join->events, int, record->event->index);

	if (*event == NOT_LOOKED_UP)
		*event = find_event(join->evidence, record->event);
	return *event;
}

static void take_record(struct join *join, struct census_taker *taker, const struct trace_record *record)
{
	const GArray *checkpoints = taker->facts->checkpoints;

	if (is_mark(record)) {
		taker->gap_pending |= record->kind == MARK_LOST;
	} else if (record->time <= AT(checkpoints, struct checkpoint, 0)->time) {
		join->earlier++;
		taker->gap_pending = false;
	} else if (record->time > LAST(checkpoints, struct checkpoint)->time) {
		join->leftovers.later++;
	} else {
		int event = event_of(join, record);

		join->leftovers.strangers += event == STRANGER;
		census_add(taker, MAX(event, NO_EVENT), record->time,
		           join->file->is_text ? 0 : record->body.size);
	}
}

static bool take_stream(struct join *join, size_t stream, GError **error)
{
	struct trace_cursor *cursor = trace_read_stream(join->file, stream);
	const struct cpu_facts *cpu = NULL, *first = AT(join->evidence->cpus, struct cpu_facts, 0);

	for (const struct trace_record *record; (record = trace_next(cursor));) {
		if (!cpu || cpu->cpu != record->cpu)
			cpu = evidence_cpu(join->evidence, record->cpu);
		if (cpu)
			take_record(join, &join->takers[cpu - first], record);
		else
			join->foreign_cpus |= !is_mark(record);
	}
	return trace_finish(cursor, error);
}

static bool take_census(struct join *join, GError **error)
{
	size_t cpu_count = length(join->evidence->cpus);
	bool read = true;

	join->takers = g_new(struct census_taker, cpu_count);
	for (size_t i = 0; i < cpu_count; i++) {
		join->takers[i] = census_begin(&join->census, join->evidence, i);
		/*
		 * A ring that nobody read has lost only what precedes its oldest record, and text does not
		 * mark that.
		 */
		join->takers[i].gap_pending =
			!LAST(join->takers[i].facts->checkpoints, struct checkpoint)->ring.read;
	}
	for (size_t stream = 0; read && stream < trace_stream_count(join->file); stream++)
		read = take_stream(join, stream, error);
	for (size_t i = 0; i < cpu_count; i++)
		census_end(&join->takers[i]);
	g_free(join->takers);
	return read;
}

/* Where the file has all that the ring took in, its newest record must bear the stamp that the watch saw. */
static const char *compare_stamps(const struct join *join)
{
	int64_t tested = 0, matched = 0, committed = 0, records = 0;
	bool counted = true;

	for (size_t i = 0; i < length(join->evidence->cpus); i++) {
		const GArray *checkpoints = AT(join->evidence->cpus, struct cpu_facts, i)->checkpoints;

		for (size_t at = 1; at < checkpoints->len; at++) {
			const struct checkpoint *now = AT(checkpoints, struct checkpoint, at);
			const struct bin *bin =
				AT(AT(join->census.cpus, struct cpu_census, i)->bins, struct bin, at);
			int64_t growth = now->ring.committed - now[-1].ring.committed;
			bool match = bin->records && llabs(bin->last_time - now->watch.last_stamp) <
			                                     MAX(join->file->resolution, 1);
			bool rejections = false;

			EACH (struct firings, firings, now->firings)
				rejections |= firings->excluded > 0;
			matched += match;
			tested += growth && bin->records == growth &&
			          now->ring.dropped == now[-1].ring.dropped && !rejections && !now->doubt;
			counted &= !now->watch.reset_running && !now->doubt;
			committed += growth;
			records += bin->records;
		}
	}
	if (!records && committed && join->earlier + join->leftovers.later)
		return "none of its records lies in the window";
	if (counted && records > committed + (int64_t)length(join->evidence->cpus) && !matched)
		return "it has more records in the window than the ring took in";
	return tested && !matched ? "its records do not bear the stamps that the watch saw" : NULL;
}

static const char *find_mismatch(const struct join *join)
{
	if (join->foreign_cpus)
		return "it has records of a CPU that the machine lacks";
	return evidence_clock_changed(join->evidence) ? NULL : compare_stamps(join);
}

static struct trace_file *open_watched_trace(const struct evidence *evidence, const char *path,
                                             progress_function *progress, GError **error)
{
	struct trace_options options = { .ring_times = true, .progress = progress };
	struct trace_file *file = trace_open(path, &options, error);
	bool named = false;

	if (!file || strcmp(path, "-") == 0)
		return file;
	/* Text names its instances only as it goes. */
	if (file->is_text) {
		struct trace_cursor *cursor = trace_read_merged(file);

		while (trace_next(cursor) && length(file->instances) < 2)
			;
		trace_finish(cursor, NULL);
	}
	EACH (struct trace_instance, instance, file->instances)
		named |= strcmp(instance->name, evidence->manifest.instance) == 0;
	if (!named || length(file->instances) < 2)
		return file;
	trace_close(file);
	options.instance = evidence->manifest.instance;
	return trace_open(path, &options, error);
}

bool examine_watch(const struct evidence *evidence, const struct examine_request *request,
                   struct examination *examination, GError **error)
{
	const char *trace_path = request->trace;
	struct report *report = &examination->report;
	struct range range = examination->range;

	if (!trace_path) {
		judge_watch(evidence, range, report);
		return true;
	}

	struct trace_file *file = examination->file =
		open_watched_trace(evidence, trace_path, request->progress, error);
	struct join join = { evidence, file };

	if (!file)
		return false;
	if (!file->timed || evidence->manifest.coarse_clock)
		return fail(error,
		            "the times in %s are too coarse to set beside the evidence, or it has none; "
		            "check the bundle alone",
		            trace_path);
	census_init(&join.census, evidence, range);

	bool joined = take_census(&join, error);
	const char *mismatch = joined ? find_mismatch(&join) : NULL;

	if (mismatch)
		joined = fail(error,
		              "%s is from another capture than the one that was watched: %s; give the file "
		              "that its recorder saved, with its times as the ring had them",
		              trace_path, mismatch);
	if (joined)
		judge_watch_with(evidence, &join.census, join.leftovers, report);
	census_clear(&join.census);
	g_clear_pointer(&join.events, g_array_unref);
	return joined;
}
