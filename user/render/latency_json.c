#include "render/json.h"
#include "render/latency.h"

#define MOST_LISTED_SHARES 12

static void set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

static void set_count(json_t *object, const char *key, int64_t count)
{
	set(object, key, count_json(count));
}

static json_t *party_json(const struct party *party)
{
	static const char *const kinds[] = { "task", "idle", "hardirq", "softirq" };

	return !party ? json_null()
	              : json_pack("{ss so so}", "kind", kinds[party->kind], "name", text_json(party->name),
	                          "pid", count_json(party->kind <= PARTY_IDLE ? party->pid : UNKNOWN));
}

static json_t *shares_json(const struct shares *shares, bool counted)
{
	g_autoptr(GArray) sorted = shares->used ? shares_sorted(shares) : NULL;
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(length(sorted), MOST_LISTED_SHARES); i++) {
		const struct share *share = AT(sorted, struct share, i);
		json_t *item = party_json(share->party);

		set_count(item, "ns", share->time);
		if (counted)
			set_count(item, "count", share->count);
		else
			set(item, "exact", json_boolean(!share->inexact));
		json_array_append_new(list, item);
	}
	return list;
}

static void set_times(json_t *object, const int64_t *time)
{
	static const char *const keys[STATES] = { "running_ns", "runnable_ns", "blocked_ns", "unknown_ns" };
	int64_t total = 0;

	for (int state = 0; state < STATES; state++)
		total += time[state];
	set_count(object, "total_ns", total);
	for (int state = 0; state < STATES; state++)
		set_count(object, keys[state], time[state]);
}

static void set_split(json_t *object, const struct latency *latency, const struct split *split)
{
	set_times(object, split->time);
	set_count(object, "uninterruptible_ns", split->uninterruptible);
	set_count(object, "interrupt_ns", latency->decoder.has_interrupts ? split->interrupted : UNKNOWN);
	set_count(object, "migrations", split->migrations);
	set(object, "woken_by", shares_json(&split->by[STATE_BLOCKED], true));
	set(object, "held_by", shares_json(&split->by[STATE_RUNNABLE], false));
	set(object, "interrupts", shares_json(&split->by[STATE_RUNNING], true));
}

static json_t *percentiles_json(const struct distribution *distribution)
{
	static const struct {
		const char *key;
		double fraction;
	} marks[] = { { "p50_ns", 0.5 },
		      { "p90_ns", 0.9 },
		      { "p99_ns", 0.99 },
		      { "p999_ns", 0.999 },
		      { "max_ns", 1 } };

	if (!distribution->count)
		return json_null();

	json_t *object = json_pack("{sI sb sI}", "count", (json_int_t)distribution->count, "exact",
	                           !distribution->octaves, "min_ns", (json_int_t)distribution->least);

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		set_count(object, marks[i].key, distribution_percentile(distribution, marks[i].fraction));
	return object;
}

static json_t *distribution_json(const struct distribution *distribution)
{
	g_autoptr(GArray) buckets = distribution_histogram(distribution);
	json_t *object = percentiles_json(distribution), *histogram = json_array();

	EACH (struct bucket, bucket, buckets)
		json_array_append_new(histogram,
		                      json_pack("{so so so}", "from_ns", count_json(bucket->from), "to_ns",
		                                count_json(bucket->to), "count", count_json(bucket->count)));
	set(object, "histogram", histogram);
	return object;
}

static json_t *request_json(const struct latency *latency, const void *item)
{
	const struct request *request = item;
	json_t *object = json_pack("{so si so so so si ss}", "name", text_json(request->name), "pid",
	                           request->task->pid, "tgid", count_json(request->tgid), "task",
	                           text_json(request->task->name), "start_ns", count_json(request->start),
	                           "depth", request->depth, "status", request_status_name(request->status));

	set_split(object, latency, &request->split);
	return object;
}

static json_t *group_json(const struct latency *latency, const void *item)
{
	const struct request_group *group = item;
	json_t *object = json_pack("{so}", "name", text_json(group->name));

	for (int status = 0; status < REQUEST_STATUSES; status++)
		set_count(object, request_status_name(status), group->counts[status]);
	set_times(object, group->time);
	set(object, "latency", distribution_json(&group->totals));
	return object;
}

static json_t *task_json(const struct latency *latency, const void *item)
{
	const struct task *task = item;
	json_t *object = json_pack("{so si}", "name", text_json(task->party.name), "pid", task->party.pid);

	set_split(object, latency, &task->split);
	set(object, "wakeup_latency", percentiles_json(&task->delays));
	return object;
}

static json_t *wait_json(const struct latency *latency, const void *item)
{
	const struct wait *wait = item;

	return json_pack("{so si si so so so so}", "name", text_json(wait->task->name), "pid",
	                 wait->task->pid, "cpu", wait->cpu, "start_ns", count_json(wait->start),
	                 "runnable_ns", count_json(wait->length), "waker", party_json(wait->waker), "held_by",
	                 shares_json(&wait->holders, false));
}

static json_t *frame_json(const struct latency *latency, const struct call *call)
{
	return json_pack("{so so so so}", "name", text_json(call->function), "total_ns",
	                 count_json(call->total), "self_ns", count_json(call->self), "switched_out_ns",
	                 count_json(latency->functions.sees_switches ? call->switched_out : UNKNOWN));
}

static json_t *call_json(const struct latency *latency, const void *item)
{
	const struct call *call = item;

	if (!call)
		return json_null();

	json_t *object = frame_json(latency, call), *path = json_array();

	set(object, "task", text_json(call->task));
	set_count(object, "pid", call->pid < 0 ? UNKNOWN : call->pid);
	set_count(object, "cpu", call->cpu);
	set_count(object, "start_ns", call->start);
	for (const struct call *frame = call; frame; frame = frame->child)
		json_array_append_new(path, frame_json(latency, frame));
	set(object, "path", path);
	return object;
}

static json_t *function_json(const struct latency *latency, const void *item)
{
	const struct function *function = item;
	json_t *object = json_pack("{so}", "name", text_json(function->name));
	bool timed = function->durations.count;

	set_count(object, "calls", function_calls(function));
	set_count(object, "broken", function->broken);
	set_count(object, "partial", function->partial);
	set_count(object, "unproven", timed ? function->unproven : UNKNOWN);
	set_count(object, "total_ns", timed ? function->total : UNKNOWN);
	set_count(object, "self_ns", timed ? function->self : UNKNOWN);
	set_count(object, "switched_out_ns",
	          timed && latency->functions.sees_switches ? function->switched_out : UNKNOWN);
	set(object, "latency", percentiles_json(&function->durations));
	set(object, "slowest", call_json(latency, function->slowest));
	return object;
}

static json_t *place_json(struct place place)
{
	return json_pack("{so so}", "name", text_json(place.name), "detail", text_json(place.detail));
}

static json_t *step_json(const struct latency *latency, const void *item)
{
	const struct step *step = item;

	return json_pack("{so so so so so}", "offset_ns",
	                 count_json(step->start - latency->finder.worst.start), "length_ns",
	                 count_json(step->length), "task", text_json(step->task), "from",
	                 place_json(step->from), "to", place_json(step->to));
}

typedef json_t *converter(const struct latency *latency, const void *item);

struct listing {
	const struct latency *latency;
	converter *convert;
};

static json_t *listed_json(const void *context, const void *pointer)
{
	const struct listing *listing = context;

	return listing->convert(listing->latency, *(void *const *)pointer);
}

static void put_first(FILE *out, const char *name, const GPtrArray *items, size_t top, struct listing listing)
{
	g_autoptr(GArray) first = g_array_new(false, false, sizeof(void *));

	put_list(out, name, &listing, g_array_append_vals(first, items->pdata, MIN(items->len, top)),
	         listed_json);
}

static json_t *ranking_json(const struct latency *latency, const struct ranking *ranking, converter *convert)
{
	json_t *list = json_array();

	EACH (struct ranked, entry, ranking->entries)
		json_array_append_new(list, convert(latency, entry->item));
	return list;
}

static json_t *worst_window_json(const struct latency *latency)
{
	const struct window *window = &latency->finder.worst;

	if (!window->kind)
		return json_null();

	json_t *object = json_pack("{ss sb so so so}", "tracer", window->tracer, "estimated",
	                           window->estimated, "task", text_json(window->task), "began_in",
	                           text_json(window->began_in), "ended_in", text_json(window->ended_in));
	json_t *moments = json_array(), *timeline = json_array();

	set_count(object, "length_ns", window->length);
	set_count(object, "start_ns", window->start);
	set_count(object, "end_ns", window->end);
	set_count(object, "cpu", window->cpu);
	set_count(object, "pid", window->pid);
	set_count(object, "limit_ns", window->limit);
	set_count(object, "unknown_ns", window->unknown);
	for (const struct moment *at = window->moments; at < window->moments + MOST_MOMENTS && at->what; at++)
		json_array_append_new(moments, json_pack("{ss so}", "what", at->what, "offset_ns",
		                                         count_json(at->time - window->start)));
	EACH (struct tenure, tenure, window->timeline) {
		json_t *item = party_json(tenure->party);

		set_count(item, "offset_ns", tenure->from - window->start);
		set_count(item, "ns", tenure->to - tenure->from);
		json_array_append_new(timeline, item);
	}
	set(object, "moments", moments);
	set(object, "steps", ranking_json(latency, &window->steps, step_json));
	set(object, "ran", shares_json(&window->ran, false));
	set(object, "timeline", timeline);
	return object;
}

static int by_beginning(const void *left, const void *right)
{
	return ORDER((*(struct request *const *)left)->serial, (*(struct request *const *)right)->serial);
}

static void put_requests(FILE *out, const struct latency *latency)
{
	const struct requests *requests = &latency->scheduler.requests;
	const int64_t *others = requests->other_names.counts;
	g_autoptr(GPtrArray) groups = g_ptr_array_new();
	g_autoptr(GPtrArray) listed = g_ptr_array_new();

	g_ptr_array_extend(groups, latency->groups, NULL, NULL);
	if (others[REQUEST_WHOLE] || others[REQUEST_BROKEN] || others[REQUEST_UNFINISHED])
		g_ptr_array_add(groups, (void *)&requests->other_names);
	put_first(out, "request_groups", groups, groups->len, (struct listing){ latency, group_json });
	EACH (struct ranked, entry, requests->slowest.entries)
		g_ptr_array_add(listed, entry->item);
	g_ptr_array_sort(listed, by_beginning);
	put_first(out, "requests", listed, listed->len, (struct listing){ latency, request_json });
}

void render_latency_json(FILE *out, const struct latency *latency, size_t top)
{
	const struct scheduler *scheduler = &latency->scheduler;
	const struct functions *functions = &latency->functions;
	const struct distribution *samples = latency->finder.samples;
	json_t *document = json_pack("{ss sb so}", "verdict", verdict_name(latency->report->verdict),
	                             "proven", latency->proven, "window", window_json(latency->report));

	set(document, "counts",
	    json_pack("{so so so so so so so}", "requests", count_json(scheduler->requests.begun),
	              "unmatched_ends", count_json(scheduler->requests.unmatched_ends), "tasks",
	              count_json(latency->tasks->len), "functions", count_json(latency->heaviest->len),
	              "whole_frames", count_json(functions->whole), "broken_frames",
	              count_json(functions->broken), "partial_frames", count_json(functions->partial)));
	set(document, "worst_window", worst_window_json(latency));
	set(document, "samples",
	    json_pack("{so so so}", "timerlat_irq", distribution_json(&samples[SAMPLE_TIMER_IRQ]),
	              "timerlat_thread", distribution_json(&samples[SAMPLE_TIMER_THREAD]), "osnoise",
	              distribution_json(&samples[SAMPLE_NOISE])));
	set(document, "all_requests", group_json(latency, &scheduler->requests.all));
	set(document, "wakeup_latency", distribution_json(&scheduler->delays));
	set(document, "worst_waits", ranking_json(latency, &scheduler->worst_waits, wait_json));
	set(document, "slowest_calls", ranking_json(latency, &functions->slowest, call_json));
	open_document_json(out, document, latency->findings);
	put_requests(out, latency);
	put_first(out, "tasks", latency->tasks, top, (struct listing){ latency, task_json });
	put_first(out, "functions", latency->heaviest, top, (struct listing){ latency, function_json });
	fputs("}\n", out);
}
