/* What there is to say about a tracer, and about a capture that something else stopped. */
#include "judge/brief.h"

#include <string.h>

#include "base/text.h"
#include "judge/worst_case.h"
#include "trace/clock.h"

#define MOST_CPUS_NAMED 8

void state_tracer(struct brief *brief)
{
	const struct manifest *manifest = &brief->evidence->manifest;

	if (strcmp(manifest->tracer, "function_graph") == 0 && !brief->papers->watched)
		add_finding(brief->findings, "event-not-witnessed", SEVERITY_NOTE,
		            "Calls are counted, and returns are not: like markers, they are vouched for by "
		            "the ring's own counters.");
	if (manifest->max_latency_ns)
		add_worst_case_finding(brief->findings, manifest);
}

static char *describe_history(const struct brief *brief, int64_t spike)
{
	struct clock_traits clock = clock_traits(brief->evidence->manifest.clock);
	GString *text = g_string_new("");
	int64_t least = INT64_MAX;

	EACH (struct cpu_report, cpu, brief->report->cpus) {
		int64_t whole_from = spike;

		EACH (struct interval, interval, cpu->intervals)
			if (interval->start < spike)
				whole_from = interval->label == LABEL_RETAINED ? interval->start : spike;
		least = MIN(least, spike - whole_from);
		if (brief->report->cpus->len <= MOST_CPUS_NAMED)
			g_string_append_printf(text, "%s%s on CPU %" PRId64, text->len ? ", " : "",
			                       span_phrase(clock, spike - whole_from).text, cpu->cpu);
	}
	if (!text->len)
		g_string_printf(text, "at least %s on every CPU", span_phrase(clock, least).text);
	return g_string_free(text, false);
}

void state_stop(struct brief *brief)
{
	const struct account *marked = NULL;

	if (g_strcmp0(brief->evidence->ended_by, "stopped") != 0)
		return;
	EACH (struct account, account, brief->papers->accounts)
		if (account->census->last_marker_time > (marked ? marked->census->last_marker_time : 0))
			marked = account;

	int64_t spike = marked ? marked->census->last_marker_time : brief->report->end;
	g_autofree char *history = describe_history(brief, spike);
	g_autofree char *marker =
		marked ? g_strdup_printf(
				 ", after the marker \"%s\" on CPU %" PRId64 " at %s",
				 marked->census->last_marker, marked->facts->cpu,
				 stamp_phrase(clock_traits(brief->evidence->manifest.clock), spike).text)
		       : g_strdup("");

	advise(add_finding(brief->findings, "tracing-stopped", SEVERITY_NOTE,
	                   "Something switched tracing off%s. The history before that is whole for %s.",
	                   marker, history),
	       "`tracewitness latency` shows what ran before it.");
}
