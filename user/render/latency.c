#include "render/latency.h"

#include <string.h>

#include "render/summary.h"

#define LONGEST_NAME 36
#define MOST_NAMED_PARTIES 3
#define MOST_TOLD_CASES 3

struct view {
	struct sheet *sheet;
	const struct latency *latency;
	size_t top;
	GPtrArray *texts; /* last as long as the view */
};

static const char *compose(struct view *view, const char *format, ...) G_GNUC_PRINTF(2, 3);
static const char *compose(struct view *view, const char *format, ...)
{
	g_ptr_array_add(view->texts, FORMATTED(format));
	return view->texts->pdata[view->texts->len - 1];
}

/* Only the terminal is short of room. */
static const char *clipped(struct view *view, const char *name)
{
	return view->sheet->page || strlen(name) <= LONGEST_NAME
	               ? name
	               : compose(view, "%.*s...", LONGEST_NAME - 3, name);
}

static const char *kept(struct view *view, struct phrase phrase)
{
	return compose(view, "%s", phrase.text);
}

static const char *span(struct view *view, int64_t time)
{
	return time == UNKNOWN ? "?" : !time ? "-" : kept(view, span_phrase(view->latency->clock, time));
}

/* For what the kernel times itself, which is in nanoseconds whatever the trace's clock. */
static const char *duration(struct view *view, int64_t ns)
{
	return ns == UNKNOWN ? "?" : !ns ? "-" : kept(view, duration_phrase(ns));
}

/* Not rounded up, so that the record is found by it. */
static const char *stamp(struct view *view, int64_t time)
{
	bool in_seconds = view->latency->clock.nanoseconds && time != UNKNOWN;

	return kept(view, stamp_phrase(view->latency->clock, in_seconds ? time - time % NS_PER_US : time));
}

static const char *count(struct view *view, int64_t number)
{
	return kept(view, grouped(number));
}

static const char *task_label(struct view *view, const char *name, int64_t pid)
{
	return pid < 0 ? "?" : compose(view, "%s-%" PRId64, name ?: "<...>", pid);
}

static const char *party_label(struct view *view, const struct party *party)
{
	if (party->kind == PARTY_TASK)
		return task_label(view, party->name, party->pid);
	if (party->kind == PARTY_IDLE || !party->name)
		return party->name ?: party->kind == PARTY_HARDIRQ ? "an interrupt" : "a softirq";
	return compose(view, "%s %s", party->kind == PARTY_HARDIRQ ? "irq" : "softirq",
	               clipped(view, party->name));
}

/* "hog-41 (4.0 ms), idle (20 us)", or "-". */
static const char *largest_shares(struct view *view, const struct shares *shares, size_t most)
{
	g_autoptr(GArray) sorted = shares_sorted(shares);
	const char *text = NULL;

	for (size_t i = 0; i < MIN(sorted->len, most); i++) {
		const struct share *share = AT(sorted, struct share, i);

		text = compose(view, "%s%s%s (%s%s)", text ?: "", text ? ", " : "",
		               party_label(view, share->party), share->inexact ? "~" : "",
		               span_phrase(view->latency->clock, share->time).text);
	}
	return text ?: "-";
}

static const char *of_how_many(struct view *view, size_t shown, int64_t all)
{
	return (int64_t)shown < all ? compose(view, " (%zu of %s)", shown, grouped(all).text) : "";
}

static void show_verdict(struct view *view)
{
	const struct latency *latency = view->latency;
	struct sheet *sheet = view->sheet;

	if (sheet->page) {
		html_verdict(sheet->page, latency->report);
	} else {
		say_verdict(sheet->terminal, latency->report);
		newline(sheet->terminal);
	}
	if (!latency->proven)
		sheet_paragraph(
			sheet,
			"Unproven: these times are what the records show. Loss that left no mark would "
			"falsify them.");
	else if (latency->report->verdict != VERDICT_COMPLETE)
		sheet_paragraph(
			sheet,
			"Time that a gap could hide anything in is given as unknown. The rest is proven.");
}

static void show_distribution(struct view *view, const char *what, const struct distribution *distribution,
                              const char *(*time)(struct view *, int64_t))
{
	g_autoptr(GArray) buckets = distribution_histogram(distribution);
	g_autoptr(GArray) bars = g_array_new(false, true, sizeof(struct plot_bucket));
	bool in_ns = time == duration || view->latency->clock.nanoseconds;

	if (!distribution->count)
		return;
	sheet_paragraph(
		view->sheet, "%s, of %s: p50 %s, p90 %s, p99 %s, p99.9 %s, max %s.", what,
		grouped(distribution->count).text, time(view, distribution_percentile(distribution, 0.5)),
		time(view, distribution_percentile(distribution, 0.9)),
		time(view, distribution_percentile(distribution, 0.99)),
		time(view, distribution_percentile(distribution, 0.999)), time(view, distribution->most));
	if (view->sheet->page) {
		EACH (struct bucket, bucket, buckets)
			*APPEND(bars, struct plot_bucket) =
				(struct plot_bucket){ (double)bucket->from, (double)bucket->to,
				                      bucket->count };
		html_histogram(view->sheet->page, (struct plot_axis){ what, in_ns ? UNIT_NS : UNIT_COUNT },
		               AT(bars, struct plot_bucket, 0), bars->len);
		return;
	}
	SHEET_TABLE(view->sheet, ">from", ">below", ">count");
	for (guint i = 0; i < buckets->len; i++) {
		struct bucket bucket = *AT(buckets, struct bucket, i);

		/* The last is never empty. */
		while (!bucket.count && !AT(buckets, struct bucket, i + 1)->count)
			bucket.to = AT(buckets, struct bucket, ++i)->to;
		SHEET_PLOT(view->sheet, (double)bucket.count, 0, bucket.from ? time(view, bucket.from) : "0",
		           time(view, bucket.to), count(view, bucket.count));
	}
	sheet_end_table(view->sheet);
}

static const char *place_label(struct view *view, struct place place)
{
	return clipped(view, place.detail ? compose(view, "%s (%s)", place.name, place.detail) : place.name);
}

/* The latency tools all speak in microseconds. */
static const char *microseconds(struct view *view, int64_t ns)
{
	return ns < NS_PER_MS ? duration(view, ns) : compose(view, "%s us", grouped(ns / NS_PER_US).text);
}

static const char *fine_span(struct view *view, int64_t time)
{
	return !time ? "0" : view->latency->clock.nanoseconds ? microseconds(view, time) : span(view, time);
}

static const char *offset(struct view *view, int64_t time)
{
	time -= view->latency->finder.worst.start;
	return compose(view, "%c%s", time < 0 ? '-' : '+', fine_span(view, ABS(time)));
}

static void show_what_ran(struct view *view, const struct window *window)
{
	g_autoptr(GArray) ran = shares_sorted(&window->ran);

	if (!ran->len)
		return;
	sheet_paragraph(view->sheet, "What had CPU %" PRId64 " meanwhile%s:", window->cpu,
	                of_how_many(view, MIN(ran->len, view->top), ran->len));
	SHEET_TABLE(view->sheet, "who", ">time", ">share");
	for (size_t i = 0; i < MIN(ran->len, view->top); i++) {
		const struct share *share = AT(ran, struct share, i);

		SHEET_PLOT(view->sheet, (double)share->time, 0, party_label(view, share->party),
		           compose(view, "%s%s", share->inexact ? "~" : "", fine_span(view, share->time)),
		           percent_phrase((double)share->time / (double)(window->end - window->start)).text);
	}
	sheet_end_table(view->sheet);

	size_t shown = MIN(length(window->timeline), view->top);

	sheet_paragraph(view->sheet, "In order%s:", of_how_many(view, shown, window->tenures));
	SHEET_TABLE(view->sheet, ">at", ">for", "who");
	for (size_t i = 0; i < shown; i++) {
		const struct tenure *tenure = AT(window->timeline, struct tenure, i);

		SHEET_ROW(view->sheet, offset(view, tenure->from), fine_span(view, tenure->to - tenure->from),
		          party_label(view, tenure->party));
	}
	sheet_end_table(view->sheet);
}

static const char *window_bounds(struct view *view, const struct window *window)
{
	const char *text = "";

	for (const struct moment *at = window->moments; at < window->moments + MOST_MOMENTS && at->what; at++)
		text = compose(view, "%s%s %s %s", text, *text ? "," : " Times:", at->what,
		               offset(view, at->time));
	if (window->kind == WINDOW_CRITICAL)
		return compose(view, " It began in %s and ended in %s.",
		               window->began_in ?: "an unknown place",
		               window->ended_in ?: "an unknown place");
	return *text ? compose(view, "%s.", text) : text;
}

static void show_window(struct view *view)
{
	const struct window *window = &view->latency->finder.worst;
	const struct distribution *samples = view->latency->finder.samples;
	bool by_records = is_tracers_maximum(window) && window->estimated;

	if (!window->kind)
		return;
	sheet_heading(view->sheet, "The worst window");
	sheet_paragraph(view->sheet, "%s: the worst window is %s%s, of %s on CPU %s%s.%s%s", window->tracer,
	                (by_records ? fine_span : microseconds)(view, window->length),
	                window->limit == UNKNOWN
	                        ? ""
	                        : compose(view, " (the limit was %s)", microseconds(view, window->limit)),
	                task_label(view, window->task, window->pid), count(view, window->cpu),
	                window->start == UNKNOWN || view->latency->decoder.file->latency.present
	                        ? ""
	                        : compose(view, ", from %s", stamp(view, window->start)),
	                window_bounds(view, window),
	                window->unknown > 0
	                        ? compose(view, " Of this, %s is unknown.", span(view, window->unknown))
	                        : "");
	show_what_ran(view, window);
	if (window->steps.entries) {
		sheet_paragraph(view->sheet, "The largest steps from one record to the next:");
		SHEET_TABLE(view->sheet, ">at", ">step", "from", "to");
		for (size_t i = 0; i < MIN(window->steps.entries->len, view->top); i++) {
			const struct step *step = AT(window->steps.entries, struct ranked, i)->item;

			SHEET_ROW(view->sheet, offset(view, step->start), fine_span(view, step->length),
			          place_label(view, step->from), place_label(view, step->to));
		}
		sheet_end_table(view->sheet);
	}
	show_distribution(view, "Timer to interrupt", &samples[SAMPLE_TIMER_IRQ], duration);
	show_distribution(view, "Timer to thread", &samples[SAMPLE_TIMER_THREAD], duration);
	show_distribution(view, "Longest noise of a period", &samples[SAMPLE_NOISE], duration);
}

static const char *share_of(struct view *view, const struct request_group *group, enum task_state state)
{
	return group->time[state]
	               ? kept(view, percent_phrase((double)group->time[state] / (double)group->totals.sum))
	               : "-";
}

static void show_groups(struct view *view)
{
	const GPtrArray *groups = view->latency->groups;

	sheet_paragraph(view->sheet, "Whole requests by name%s:",
	                of_how_many(view, MIN(groups->len, view->top), groups->len));
	SHEET_TABLE(view->sheet, "request", ">count", ">p50", ">p99", ">max", ">running", ">runnable",
	            ">blocked", ">unknown");
	for (size_t i = 0; i < MIN(groups->len, view->top); i++) {
		const struct request_group *group = groups->pdata[i];

		SHEET_ROW(view->sheet, clipped(view, group->name), count(view, group->totals.count),
		          span(view, distribution_percentile(&group->totals, 0.5)),
		          span(view, distribution_percentile(&group->totals, 0.99)),
		          span(view, distribution_percentile(&group->totals, 1)),
		          share_of(view, group, STATE_RUNNING), share_of(view, group, STATE_RUNNABLE),
		          share_of(view, group, STATE_BLOCKED), share_of(view, group, STATE_UNKNOWN));
	}
	sheet_end_table(view->sheet);
}

static void tell_of_request(struct view *view, const struct request *request)
{
	static const char *const clauses[] = { "Interrupted by", "The CPU was held by", "Woken by" };
	const char *text = "";

	for (int state = STATE_BLOCKED; state >= STATE_RUNNING; state--)
		if (request->split.by[state].used)
			text = compose(view, "%s %s %s.", text, clauses[state],
			               largest_shares(view, &request->split.by[state], MOST_NAMED_PARTIES));
	if (*text)
		sheet_paragraph(view->sheet, "%s at %s:%s", clipped(view, request->name),
		                stamp(view, request->start), text);
}

static void tabulate_parties(struct view *view, const GArray *slowest, size_t shown)
{
	sheet_paragraph(view->sheet, "Who took their time:");
	SHEET_TABLE(view->sheet, "request", ">start", "woken by", "CPU held by", "interrupted by");
	for (size_t i = 0; i < shown; i++) {
		const struct request *request = AT(slowest, struct ranked, i)->item;
		const struct shares *by = request->split.by;

		SHEET_ROW(view->sheet, request->name, stamp(view, request->start),
		          largest_shares(view, &by[STATE_BLOCKED], MOST_NAMED_PARTIES),
		          largest_shares(view, &by[STATE_RUNNABLE], MOST_NAMED_PARTIES),
		          largest_shares(view, &by[STATE_RUNNING], MOST_NAMED_PARTIES));
	}
	sheet_end_table(view->sheet);
}

static void show_requests(struct view *view)
{
	const struct requests *requests = &view->latency->scheduler.requests;
	const GArray *slowest = requests->slowest.entries;
	size_t shown = MIN(length(slowest), view->top);

	if (!shown)
		return;
	sheet_heading(view->sheet, "Requests");
	show_distribution(view, "Whole requests", &requests->all.totals, span);
	if (requests->all.totals.count)
		show_groups(view);
	sheet_paragraph(view->sheet, "The slowest requests%s:", of_how_many(view, shown, requests->begun));
	SHEET_TABLE(view->sheet, "request", ">pid", ">start", ">total", ">running", ">runnable", ">blocked",
	            ">unknown");
	for (size_t i = 0; i < shown; i++) {
		const struct request *request = AT(slowest, struct ranked, i)->item;
		const int64_t *time = request->split.time;
		const char *name = clipped(view, request->name);

		if (request->status != REQUEST_WHOLE)
			name = compose(view, "%s [%s]", name, request_status_name(request->status));
		SHEET_ROW(view->sheet, name, compose(view, "%d", request->task->pid),
		          stamp(view, request->start), span(view, split_total(&request->split)),
		          span(view, time[STATE_RUNNING]), span(view, time[STATE_RUNNABLE]),
		          span(view, time[STATE_BLOCKED]), span(view, time[STATE_UNKNOWN]));
	}
	sheet_end_table(view->sheet);
	if (view->sheet->page)
		tabulate_parties(view, slowest, shown);
	for (size_t i = 0; !view->sheet->page && i < MIN(shown, MOST_TOLD_CASES); i++)
		tell_of_request(view, AT(slowest, struct ranked, i)->item);
}

static void show_waits(struct view *view)
{
	const GArray *waits = view->latency->scheduler.worst_waits.entries;

	show_distribution(view, "Wake-up to CPU", &view->latency->scheduler.delays, span);
	if (!waits)
		return;
	sheet_paragraph(view->sheet, "The longest waits for a CPU:");
	SHEET_TABLE(view->sheet, "task", ">start", ">wait", ">CPU", "woken by", "CPU held most by");
	for (size_t i = 0; i < MIN(waits->len, view->top); i++) {
		const struct wait *wait = AT(waits, struct ranked, i)->item;

		SHEET_ROW(view->sheet, party_label(view, wait->task), stamp(view, wait->start),
		          span(view, wait->length), count(view, wait->cpu),
		          wait->waker ? party_label(view, wait->waker) : "(preempted)",
		          largest_shares(view, &wait->holders, 1));
	}
	sheet_end_table(view->sheet);
}

static void show_rivals(struct view *view, size_t shown)
{
	const struct latency *latency = view->latency;
	bool any = false;

	for (size_t i = 0; i < shown; i++) {
		const struct shares *by = ((const struct task *)latency->tasks->pdata[i])->split.by;

		any |= by[STATE_BLOCKED].used || by[STATE_RUNNABLE].used;
	}
	if (!any)
		return;
	sheet_paragraph(view->sheet,
	                "Who ended their sleeps, and who held the CPU while they were runnable:");
	SHEET_TABLE(view->sheet, "task", "woken most by", "CPU held most by");
	for (size_t i = 0; i < shown; i++) {
		const struct task *task = latency->tasks->pdata[i];
		size_t most = view->sheet->page ? MOST_NAMED_PARTIES : 1;

		SHEET_ROW(view->sheet, party_label(view, &task->party),
		          largest_shares(view, &task->split.by[STATE_BLOCKED], most),
		          largest_shares(view, &task->split.by[STATE_RUNNABLE], most));
	}
	sheet_end_table(view->sheet);
}

static void show_tasks(struct view *view)
{
	const struct latency *latency = view->latency;
	size_t shown = MIN(latency->tasks->len, view->top);

	if (!shown)
		return;
	sheet_heading(view->sheet, "Tasks");
	sheet_paragraph(view->sheet, "The busiest tasks%s:", of_how_many(view, shown, latency->tasks->len));
	SHEET_TABLE(view->sheet, "task", ">running", ">runnable", ">blocked", ">unknown", ">interrupts",
	            ">wake-ups", ">migrations");
	for (size_t i = 0; i < shown; i++) {
		const struct task *task = latency->tasks->pdata[i];
		const int64_t *time = task->split.time;

		SHEET_ROW(view->sheet, party_label(view, &task->party), span(view, time[STATE_RUNNING]),
		          span(view, time[STATE_RUNNABLE]), span(view, time[STATE_BLOCKED]),
		          span(view, time[STATE_UNKNOWN]),
		          span(view, latency->decoder.has_interrupts ? task->split.interrupted : UNKNOWN),
		          count(view, task->delays.count), count(view, task->split.migrations));
	}
	sheet_end_table(view->sheet);
	show_rivals(view, shown);
	show_waits(view);
}

static const char *switched_out(struct view *view, int64_t time)
{
	return duration(view, view->latency->functions.sees_switches ? time : UNKNOWN);
}

static void show_calls(struct view *view)
{
	const GArray *calls = view->latency->functions.slowest.entries;
	size_t shown = MIN(length(calls), view->top);

	if (!shown)
		return;
	sheet_paragraph(view->sheet, "The slowest calls, and the path to what took the time:");
	SHEET_TABLE(view->sheet, "call", ">total", ">self", ">switched out", "task", ">start");
	for (size_t i = 0; i < shown; i++) {
		const struct call *call = AT(calls, struct ranked, i)->item;
		bool whole_path = view->sheet->page || i < MOST_TOLD_CASES;

		for (const struct call *frame = call; frame; frame = frame->child)
			if (frame == call || !frame->child || whole_path)
				SHEET_ROW(view->sheet,
				          compose(view, "%s%s",
				                  frame == call                        ? ""
				                  : whole_path || frame == call->child ? " > "
				                                                       : " >> ",
				                  clipped(view, frame->function)),
				          duration(view, frame->total), duration(view, frame->self),
				          switched_out(view, frame->switched_out),
				          frame == call ? task_label(view, call->task, call->pid) : "",
				          frame == call ? stamp(view, call->start) : "");
	}
	sheet_end_table(view->sheet);
}

static void show_functions(struct view *view)
{
	const struct functions *functions = &view->latency->functions;
	const GPtrArray *heaviest = view->latency->heaviest;
	size_t shown = MIN(heaviest->len, view->top);
	bool framed = functions->whole || functions->broken || functions->partial;

	if (!shown)
		return;
	sheet_heading(view->sheet, "Functions");
	if (framed) {
		sheet_paragraph(
			view->sheet,
			"Frames: %s whole, %s broken by a gap, %s cut by the trace's ends. By total time%s:",
			count(view, functions->whole), count(view, functions->broken),
			count(view, functions->partial), of_how_many(view, shown, heaviest->len));
		SHEET_TABLE(view->sheet, "function", ">calls", ">total", ">self", ">switched out", ">p50",
		            ">max", ">broken");
	} else {
		sheet_paragraph(
			view->sheet,
			"The function tracer records no returns, so there are no times.%s By calls%s:",
			view->latency->report->verdict == VERDICT_LOSSY
				? " Calls that were lost are not counted."
				: "",
			of_how_many(view, shown, heaviest->len));
		SHEET_TABLE(view->sheet, "function", ">calls");
	}
	for (size_t i = 0; i < shown; i++) {
		const struct function *function = heaviest->pdata[i];
		const struct distribution *durations = &function->durations;
		const char *name = clipped(view, function->name),
			   *calls = count(view, function_calls(function));

		if (framed)
			SHEET_ROW(view->sheet, name, calls, duration(view, function->total),
			          duration(view, function->self), switched_out(view, function->switched_out),
			          duration(view, distribution_percentile(durations, 0.5)),
			          duration(view, distribution_percentile(durations, 1)),
			          count(view, function->broken));
		else
			SHEET_PLOT(view->sheet, (double)function->hits, 0, name, calls);
	}
	sheet_end_table(view->sheet);
	if (functions->only_function)
		show_distribution(view, functions->only_function,
		                  &((struct function *)g_hash_table_lookup(functions->by_name,
		                                                           functions->only_function))
		                           ->durations,
		                  duration);
	show_calls(view);
}

void render_latency(struct sheet *sheet, const struct latency *latency, size_t top)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	struct view view = { sheet, latency, top, texts };

	show_verdict(&view);
	if (sheet->page)
		sheet_findings(sheet, latency->findings);
	show_window(&view);
	show_requests(&view);
	show_functions(&view);
	show_tasks(&view);
	if (!sheet->page)
		sheet_findings(sheet, latency->findings);
}
