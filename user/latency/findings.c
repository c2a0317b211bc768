/* What keeps the answer from being whole, and what would mend it. */
#include <string.h>

#include "latency/latency.h"

static bool has_finding(const GArray *findings, const char *code)
{
	EACH (struct finding, finding, findings)
		if (strcmp(finding->code, code) == 0)
			return true;
	return false;
}

/* An event that never fired is no news here. */
static void repeat_the_judge(struct latency *latency)
{
	EACH (struct finding, finding, latency->report->findings) {
		if (strcmp(finding->code, "event-never-fired") == 0)
			continue;

		struct finding *copy = add_finding(&latency->findings, finding->code, finding->severity, "%s",
		                                   finding->message);

		advise(copy, "%s", finding->advice);
		copy->cpu = finding->cpu;
		copy->event = g_strdup(finding->event);
	}
}

static void state_clock(struct latency *latency)
{
	const char *clock = latency->decoder.file->clock;
	bool named = !g_str_has_prefix(clock, CLOCK_UNNAMED);

	if (has_finding(latency->findings, "clock-unsuitable"))
		return;
	if (!latency->clock.nanoseconds)
		advise(add_finding(
			       &latency->findings, "clock-unsuitable", SEVERITY_WARNING,
			       "The trace's clock does not count nanoseconds, so times are in its ticks."),
		       "Record with -C mono.");
	else if (named && !latency->clock.orders_cpus && latency->tasks->len &&
	         length(latency->report->cpus) > 1)
		advise(add_finding(&latency->findings, "clock-unsuitable", SEVERITY_WARNING,
		                   "The clock \"%s\" may not order events across CPUs, which skews the time "
		                   "between a wake-up on one and a switch on another.",
		                   clock),
		       "Record with -C mono.");
}

static void state_unknown_time(struct latency *latency)
{
	const struct ground *ground = &latency->ground;
	bool split = latency->tasks->len || latency->scheduler.requests.begun;
	int64_t unqualified = unqualified_time(ground);

	if (!unqualified || !split)
		return;
	if (ground->trusted == &ground->lossy) {
		add_finding(&latency->findings, "time-unproven", SEVERITY_WARNING,
		            "%s of the trace is unqualified, and is split all the same, as --unproven asks.",
		            span_phrase(latency->clock, unqualified).text);
		return;
	}

	g_autofree char *reason =
		ground->filtered
			? g_strdup_printf("Some %s events were left out on purpose", ground->filtered)
		: ground->masked ? g_strdup("The CPU mask leaves out CPUs that could wake or run any task")
				 : g_strdup_printf("%s of the trace is unqualified",
	                                           span_phrase(latency->clock, unqualified).text);

	advise(add_finding(&latency->findings, "time-unproven", SEVERITY_WARNING,
	                   "%s, so the time that this could hide anything in is unknown.", reason),
	       "Give --unproven to split it as the records suggest.");
}

static void state_missing_events(struct latency *latency)
{
	const struct ground *ground = &latency->ground;
	const struct window *window = &latency->finder.worst;
	bool timer = window->kind == WINDOW_CYCLICTEST || window->kind == WINDOW_TIMERLAT;
	GArray **findings = &latency->findings;

	if (!ground->has_switch && (latency->scheduler.requests.begun || timer))
		advise(add_finding(findings, "events-not-recorded", SEVERITY_WARNING,
		                   "Without sched_switch it is unknown what ran, and when."),
		       "Record with -e sched -e irq.");
	else if (latency->tasks->len && !ground->has_waking && !ground->has_wakeup)
		advise(add_finding(findings, "events-not-recorded", SEVERITY_WARNING,
		                   "Without wake-up events a sleep cannot be told from the wait after it, so "
		                   "both are unknown."),
		       "Record with -e sched_waking, or all of -e sched.");
	else if ((latency->scheduler.requests.begun || timer) && !latency->decoder.has_interrupts)
		advise(add_finding(findings, "events-not-recorded", SEVERITY_NOTE,
		                   "The trace has no interrupts, so their time counts as that of the task "
		                   "that they hit."),
		       "Record with -e irq, and on x86 with -e irq_vectors too.");
	if (latency->functions.whole && !latency->functions.sees_switches)
		advise(add_finding(findings, "events-not-recorded", SEVERITY_NOTE,
		                   "The time that a task was switched out inside a frame is not known."),
		       "Record with -e sched_switch, unfiltered, and with a clock in nanoseconds.");
	if (window->kind == WINDOW_CYCLICTEST && window->estimated)
		advise(add_finding(findings, "events-not-recorded", SEVERITY_NOTE,
		                   "The time at which cyclictest's timer was due is an estimate, and may be "
		                   "a little late."),
		       "Record with -C mono -e hrtimer_start -e hrtimer_expire_entry.");
}

static void state_tasks(struct latency *latency)
{
	const struct scheduler *scheduler = &latency->scheduler;

	if (scheduler->contradictions)
		advise(add_finding(&latency->findings, "records-contradict", SEVERITY_WARNING,
		                   "A task's record does not follow from its last one in %s place%s, first "
		                   "at %s. The time between the two is unknown.",
		                   grouped(scheduler->contradictions).text, plural(scheduler->contradictions),
		                   stamp_phrase(latency->clock, scheduler->first_contradiction).text),
		       "Records were lost, filtered out or hidden by the kernel, or the CPUs' clocks "
		       "disagree. Record with -e sched -C mono, and no filter.");
	if (scheduler->late_records)
		advise(add_finding(&latency->findings, "records-out-of-order", SEVERITY_WARNING,
		                   "%s of the records come after much later ones, and are left out. Any "
		                   "task's time may be wrong.",
		                   grouped(scheduler->late_records).text),
		       "Give a trace that is sorted by time, not one CPU's records after another's.");
	if (scheduler->scoped && latency->ground.has_switch)
		advise(add_finding(&latency->findings, "scope-limited", SEVERITY_NOTE,
		                   "Only tasks that are known to be in the PID scope are followed. Switches "
		                   "between the others are not recorded, so a wait goes to the one that was "
		                   "seen last."),
		       "Record without -P and -F to see who held the CPU throughout.");
	if (scheduler->crowded)
		advise(add_finding(&latency->findings, "limit-reached", SEVERITY_NOTE,
		                   "The run queues are so long that only some of the waits name who held the "
		                   "CPU."),
		       "Give -P to have them named for all of one task's waits.");
	if (latency->decoder.repeats_skipped)
		advise(add_finding(&latency->findings, "several-instances", SEVERITY_WARNING,
		                   "Several instances hold the same kind of record; only the first one's are "
		                   "used."),
		       "Choose an instance with -B.");
}

static void state_requests(struct latency *latency)
{
	const struct requests *requests = &latency->scheduler.requests;
	const int64_t *counts = requests->all.counts;

	if (counts[REQUEST_BROKEN])
		add_finding(
			&latency->findings, "requests-broken", SEVERITY_WARNING,
			"A gap may have swallowed markers inside %s request%s. The percentiles leave %s out.",
			grouped(counts[REQUEST_BROKEN]).text, plural(counts[REQUEST_BROKEN]),
			counts[REQUEST_BROKEN] == 1 ? "it" : "them");
	if (counts[REQUEST_UNFINISHED] || requests->unmatched_ends)
		advise(add_finding(&latency->findings, "markers-unpaired", SEVERITY_NOTE,
		                   "Markers without their other half: %s beginning%s and %s end%s.",
		                   grouped(counts[REQUEST_UNFINISHED]).text,
		                   plural(counts[REQUEST_UNFINISHED]), grouped(requests->unmatched_ends).text,
		                   plural(requests->unmatched_ends)),
		       "Write both markers of a request from one thread, and within the capture.");
	if (g_hash_table_size(requests->by_name) == MOST_REQUEST_NAMES)
		add_finding(
			&latency->findings, "limit-reached", SEVERITY_NOTE,
			"Requests are summed up by name for the first %d names, and together for the rest.",
			MOST_REQUEST_NAMES);
}

static void state_functions(struct latency *latency)
{
	const struct functions *functions = &latency->functions;

	if (functions->broken)
		add_finding(&latency->findings, "frames-broken", SEVERITY_WARNING,
		            "Records are missing from %s frame%s, which count%s in no time.",
		            grouped(functions->broken).text, plural(functions->broken),
		            functions->broken == 1 ? "s" : "");
	if (functions->unproven && latency->ground.witnessed)
		add_finding(&latency->findings, "frames-unproven", SEVERITY_NOTE,
		            "Nothing proves that %s of the frames lost none of their children, so their self "
		            "time may be too high.",
		            grouped(functions->unproven).text);
	if (functions->partial && !functions->whole)
		advise(add_finding(&latency->findings, "events-not-recorded", SEVERITY_WARNING,
		                   "No frame has both an entry and an exit with a duration."),
		       "Record with tracing_thresh at 0 and the option funcgraph-duration on.");
	if (functions->stacks_cut)
		add_finding(&latency->findings, "limit-reached", SEVERITY_WARNING,
		            "Past %s distinct stacks, a new one's time went to its caller.",
		            grouped(MOST_STACKS).text);
}

static void state_window(struct latency *latency)
{
	const struct window *window = &latency->finder.worst;

	if (!is_tracers_maximum(window))
		return;
	if (window->unknown)
		advise(add_finding(&latency->findings, "window-incomplete", SEVERITY_WARNING,
		                   "The records do not cover the whole window, so its largest step may be "
		                   "missing."),
		       "If the ring overwrote its beginning, record with a larger -b or without function "
		       "tracing.");
	if (window->estimated)
		advise(add_finding(&latency->findings, "window-unconfirmed", SEVERITY_WARNING,
		                   "The trace does not give the kernel's own maximum. This is the longest "
		                   "window in it, as its records time it."),
		       "Save the text of `trace` with its header, or use `record -p %s`.", window->tracer);
}

void state_latency_findings(struct latency *latency)
{
	repeat_the_judge(latency);
	state_clock(latency);
	state_unknown_time(latency);
	state_missing_events(latency);
	state_tasks(latency);
	state_requests(latency);
	state_functions(latency);
	state_window(latency);
	sort_findings(latency->findings);
}
