#include "judge/worst_case.h"

#include <string.h>

#include "base/text.h"

static void adopt_manifest(struct evidence *stored, struct evidence *evidence)
{
	struct manifest of_file = evidence->manifest;

	/* The ledger and the times are the text's. */
	evidence->manifest = stored->manifest;
	stored->manifest = of_file;
	stored->manifest.events = evidence->manifest.events;
	stored->manifest.clock = evidence->manifest.clock;
	evidence->manifest.events = of_file.events;
	evidence->manifest.clock = of_file.clock;
	evidence->ended_by = g_steal_pointer(&stored->ended_by);
}

void judge_worst_case(struct evidence *stored, struct evidence *evidence, struct report *report)
{
	const struct manifest *manifest = &evidence->manifest;

	adopt_manifest(stored, evidence);
	EACH (struct finding, finding, report->findings) {
		if (strcmp(finding->code, "no-witness") != 0)
			continue;
		g_free(finding->message);
		finding->message =
			g_strdup_printf("The %s tracer swaps its ring at each new maximum, so nothing can be "
		                        "counted beside it. Its own header tells whether the ring overwrote "
		                        "part of the worst case; nothing tells that there was no worse one.",
		                        manifest->tracer);
		advise(finding, "`tracewitness latency` shows the steps inside it.");
	}
	if (stored->damage || stored->trace_differs)
		advise(add_finding(&report->findings, "bundle-altered", SEVERITY_ERROR,
		                   "%s is not as it was recorded, so this bundle proves nothing.",
		                   stored->damage ?: "trace.dat"),
		       "Copy the bundle again from where it was recorded.");
	else if (manifest->max_latency_ns)
		add_worst_case_finding(&report->findings, manifest);
	else
		advise(add_finding(&report->findings, "event-never-fired", SEVERITY_WARNING,
		                   "The %s tracer measured nothing.", manifest->tracer),
		       "Record for longer, while a task of the kind that it looks at runs.");
	sort_findings(report->findings);
}

void add_worst_case_finding(GArray **findings, const struct manifest *manifest)
{
	add_finding(findings, "worst-case", SEVERITY_NOTE, "The largest latency that %s saw was %s.",
	            manifest->tracer, duration_phrase(manifest->max_latency_ns).text);
}
