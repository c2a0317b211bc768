/* What there is to say about each event: its witness, its bounds and its filter. */
#include "judge/brief.h"

#include "base/text.h"
#include "filter/diagnose.h"

static struct finding *state_uncertainty(struct brief *brief, const struct event_facts *event,
                                         const struct row *sum)
{
	g_autofree char *hidden = sum->undecided && event->filter
	                                  ? find_hidden_field(event, brief->evidence->manifest.dialect)
	                                  : NULL;
	g_autofree char *about_field = g_strdup_printf("the witness cannot read %s", hidden ?: "");
	struct range range = brief->papers->census->range;
	const char *reason = "an edge of the window could not be drawn exactly";
	const char *advice = "Record again with -C mono, and with no real-time task holding a CPU at the "
			     "start or the end.";
	int64_t crossings = 0, blind = 0;

	EACH (struct account, account, brief->papers->accounts) {
		crossings += account->facts->crossings;
		EACH (struct span, span, account->spans)
			blind += event->shared_program == UNKNOWN ? 0 : span->blind[event->shared_program];
	}
	if (event->by_tracer && sum->undecided) {
		reason = "a depth, an option or the PID scope may have left some calls out";
		advice = "Record without them, to get an exact count.";
	} else if (event->by_tracer && sum->uncertain != UNKNOWN) {
		reason = "a task was preempted, perhaps between its record and its count, at an edge of the "
			 "window";
		advice = "Record again, with a quiet moment at the start and the end.";
	} else if (hidden) {
		reason = about_field;
		advice = "Filter on another field.";
	} else if (sum->undecided || blind) {
		reason = "its filter or count was skipped, or met memory that cannot be read";
		advice = "The kernel skips perf-attached BPF programs while another one runs on that CPU. "
			 "Filter fewer events, and stop other BPF tools.";
	} else if (range.from != INT64_MIN || range.to != INT64_MAX) {
		reason = "--from or --to cuts through a gap";
		advice = "Move the cut out of the gap.";
	} else if (g_strcmp0(brief->evidence->ended_by, "stopped") == 0) {
		reason = "tracing was switched off just as it fired";
		advice = "Judge what came before, with --to.";
	} else if (crossings) {
		reason = "preempted tasks moved over the CPU mask";
		advice = "Pin the workload, or leave out -M.";
	} else if (!brief->evidence->finished) {
		advice = "Let the recorder finish.";
	}

	g_autofree char *bound = sum->uncertain == UNKNOWN
	                                 ? g_strdup("has no bound")
	                                 : g_strdup_printf("may be off by %s", grouped(sum->uncertain).text);

	return advise(add_finding(brief->findings, "count-uncertain", SEVERITY_WARNING,
	                          "The loss of %s %s: %s.", event->name, bound, reason),
	              "%s", advice);
}

static void state_event(struct brief *brief, const struct event_facts *event, const struct row *sum)
{
	struct finding *finding = NULL;

	if (event->unwitnessed && (brief->papers->watched || event->by_tracer))
		finding = add_finding(brief->findings, "event-not-witnessed", SEVERITY_WARNING,
		                      "%s has no independent count: %s.", event->name, event->unwitnessed);
	else if (brief->papers->watched && sum->undecided &&
	         (brief->papers->pooled ? brief->report->verdict != VERDICT_COMPLETE : sum->uncertain))
		finding =
			advise(add_finding(brief->findings, "count-uncertain", SEVERITY_WARNING,
		                           "For %s firing%s of %s the witness could not tell whether ftrace "
		                           "should record them.",
		                           grouped(sum->undecided).text, plural(sum->undecided), event->name),
		               "A filter was new or is one that kernels differ on, or the ring was being "
		               "cleared. Give a filter to `watch` too, with -e and -f.");
	else if (brief->papers->watched && sum->fired)
		return; /* state_watch tells the doubts, for each CPU */
	else if (event->unwitnessed)
		finding = advise(add_finding(brief->findings, "event-not-witnessed", SEVERITY_WARNING,
		                             "%s has no independent count: %s.", event->name,
		                             event->unwitnessed),
		                 "Leave it out with -v -e to get a proof for the rest.");
	else if (event->probe_misses)
		finding = advise(
			add_finding(brief->findings, "witness-missed", SEVERITY_WARNING,
		                    "The kernel missed %s hit%s of %s, for ftrace and the witness alike.",
		                    grouped(event->probe_misses).text, plural(event->probe_misses),
		                    event->name),
			"Give a return probe a larger MAXACTIVE, and probe no function that another probe "
			"calls.");
	else if (sum->surplus && event->filter && !brief->papers->watched &&
	         (sum->unwanted || any_interference(brief->evidence, ALTERS)))
		finding = advise(add_finding(brief->findings, "filter-mismatch", SEVERITY_ERROR,
		                             "%s has %s record%s that its filter should have rejected.",
		                             event->name, grouped(sum->surplus).text, plural(sum->surplus)),
		                 "Something replaced or removed the filter during the capture; a rejected "
		                 "write removes it too.");
	else if (sum->uncertain && !brief->papers->watched)
		finding = state_uncertainty(brief, event, sum);
	else if (sum->surplus && !brief->papers->watched)
		finding = advise(
			add_finding(brief->findings, "witness-missed", SEVERITY_WARNING,
		                    "%s has %s more record%s than the witness counted.", event->name,
		                    grouped(sum->surplus).text, plural(sum->surplus)),
			"Something widened the capture, or the kernel ran no BPF program at the time: some "
			"hosted kernels do that for their own tasks. Record again, or narrow it with -F -c.");
	else if (sum->skipped)
		finding = add_finding(
			brief->findings, "witness-missed", SEVERITY_NOTE,
			"The kernel skipped the witness for %s firing%s of %s and counted them itself; the "
			"ledger includes them.",
			grouped(sum->skipped).text, plural(sum->skipped), event->name);
	else if (!sum->fired)
		finding = add_finding(brief->findings, "event-never-fired", SEVERITY_NOTE, "%s never fired.",
		                      event->name);
	if (finding)
		finding->event = g_strdup(event->name);
}

static void state_filter(struct brief *brief, const struct event_facts *event, const struct row *sum)
{
	/* The ledger does not tell what the filter left out from what the scope or the mask did. */
	bool counted = !brief->evidence->manifest.pids && !brief->evidence->manifest.notrace_pids &&
	               sum->fired != UNKNOWN &&
	               (brief->papers->pooled ? !sum->undecided : sum->uncertain == 0);

	EACH (struct cpu_facts, cpu, brief->evidence->cpus)
		counted = counted && !is_masked(brief->evidence, cpu->cpu);
	add_filter_findings(brief->findings, event, brief->evidence->manifest.dialect, sum->fired,
	                    counted ? sum->fired - sum->excluded : UNKNOWN, SEVERITY_WARNING);
}

void state_events(struct brief *brief)
{
	size_t event_count = length(brief->evidence->manifest.events);
	g_autofree struct row *sums = g_new0(struct row, event_count);
	int64_t blind = 0;

	EACH (struct row, row, brief->report->ledger)
		add_row(&sums[row->event], row);
	for (size_t i = 0; i < event_count; i++) {
		const struct event_facts *event = report_event(brief->report, (int64_t)i);

		state_event(brief, event, &sums[i]);
		if (event->filter)
			state_filter(brief, event, &sums[i]);
	}

	EACH (struct account, account, brief->papers->accounts)
		EACH (struct span, span, account->spans)
			for (int i = 0; i < SHARED_PROGRAMS; i++)
				blind += span->blind[i];
	if (blind)
		advise(add_finding(brief->findings, "witness-missed", SEVERITY_WARNING,
		                   "The kernel skipped the witness %s time%s without saying for which event.",
		                   grouped(blind).text, plural(blind)),
		       "Other BPF tools that read their maps cause this. Stop them while recording.");
}
