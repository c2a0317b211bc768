#include "latency/latency.h"

static void take_clue(void *context, const struct clue *clue)
{
	struct latency *latency = context;
	const struct report *report = latency->report;
	bool timed = latency->decoder.file->timed;

	window_finder_take(&latency->finder, clue);
	if (timed && clue->kind != CLUE_GAP && (clue->time < report->start || clue->time > report->end))
		return;
	if (timed)
		scheduler_take(&latency->scheduler, clue);
	functions_take(&latency->functions, clue);
}

static void start_tallies(struct latency *latency, struct latency_choice choice)
{
	scheduler_init(&latency->scheduler, &latency->ground, &latency->decoder, choice.most_listed,
	               choice.only_pid);
	functions_init(&latency->functions, &latency->ground, latency->decoder.file,
	               (struct function_choice){ choice.only_pid, choice.only_function, MOST_WORST_CASES,
	                                         choice.stacks });
}

static bool explain_emptiness(const struct latency *latency, struct latency_choice choice, GError **error)
{
	const char *tracer = tracer_name(&latency->ground, latency->decoder.file);
	const struct requests *requests = &latency->scheduler.requests;

	if (latency->finder.worst.kind || latency->tasks->len || latency->heaviest->len || requests->begun ||
	    requests->unmatched_ends)
		return true;
	if (keeps_only_the_worst(tracer))
		return fail(error,
		            "the %s tracer has saved no window in this trace; reset tracing_max_latency to "
		            "0, and trace for longer",
		            tracer);
	if (choice.only_pid >= 0)
		return fail(error,
		            "the trace has nothing on the task %d; leave out -P to see those that it has",
		            choice.only_pid);
	return latency->ground.has_switch ||
	       fail(error, "this trace has no sched_switch event, request marker, function or latency "
	                   "tracer's record; record with -e sched -e irq, or with -p function_graph");
}

static bool check_function(const struct latency *latency, const char *wanted, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (!wanted || g_hash_table_contains(latency->functions.by_name, latency->functions.only_function))
		return true;
	for (guint i = 0; i < latency->heaviest->len; i++)
		g_ptr_array_add(names, (char *)((struct function *)latency->heaviest->pdata[i])->name);
	g_ptr_array_add(names, NULL);

	g_autofree char *nearest = nearest_names(wanted, (const char *const *)names->pdata);

	return fail(error, "the trace has no call of \"%s\"; %s%s", wanted,
	            nearest ? "the nearest names are " : "leave out --function to see those that it has",
	            nearest ?: "");
}

static bool is_proven(const struct latency *latency)
{
	const struct ground *ground = &latency->ground;
	const struct window *window = &latency->finder.worst;
	bool takes_unqualified = ground->trusted == &ground->lossy || latency->functions.hits;

	return ground->witnessed && (!window->kind || window->proven) && !latency->functions.unproven &&
	       !latency->scheduler.late_records && !(takes_unqualified && unqualified_time(ground));
}

bool analyse_latency(const struct examination *examination, struct latency_choice choice,
                     struct latency *latency, GError **error)
{
	const struct report *report = &examination->report;
	struct window *window = &latency->finder.worst;

	if (!examination->file)
		return fail(error,
		            "this bundle holds no records that can be read; for one from `watch`, give the "
		            "capture's own file with --trace");
	latency->report = report;
	latency->clock = clock_traits(examination->file->clock);
	ground_init(&latency->ground, report, choice.accept_unproven);
	decoder_init(&latency->decoder, examination->file);
	window_finder_init(&latency->finder, &latency->ground, examination->file);
	start_tallies(latency, choice);
	if (!read_clues(&latency->decoder, examination->range, take_clue, latency, error))
		return false;
	window_finder_finish(&latency->finder);
	if (!describe_window(window, &latency->ground, &latency->decoder, &latency->window_scheduler, error))
		return false;

	/* Such a ring holds scraps of many windows, and the tracer's own records look like calls. */
	if (is_tracers_maximum(window) ||
	    keeps_only_the_worst(tracer_name(&latency->ground, examination->file))) {
		scheduler_clear(&latency->scheduler);
		functions_clear(&latency->functions);
		start_tallies(latency, choice);
	}
	scheduler_finish(&latency->scheduler, report->end);
	functions_finish(&latency->functions, report->end);
	latency->tasks = busiest_tasks(&latency->scheduler);
	latency->groups = request_groups(&latency->scheduler.requests);
	latency->heaviest = heaviest_functions(&latency->functions);
	latency->proven = is_proven(latency);
	state_latency_findings(latency);
	return explain_emptiness(latency, choice, error) &&
	       check_function(latency, choice.only_function, error);
}

void latency_clear(struct latency *latency)
{
	g_clear_pointer(&latency->tasks, g_ptr_array_unref);
	g_clear_pointer(&latency->groups, g_ptr_array_unref);
	g_clear_pointer(&latency->heaviest, g_ptr_array_unref);
	findings_clear(&latency->findings);
	window_finder_clear(&latency->finder);
	functions_clear(&latency->functions);
	scheduler_clear(&latency->scheduler);
	scheduler_clear(&latency->window_scheduler);
	decoder_clear(&latency->decoder);
	ground_clear(&latency->ground);
}
