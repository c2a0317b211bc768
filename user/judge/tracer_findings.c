/* What there is to say about a tracer, and about a capture that something else stopped. */
#include "judge/brief.h"

#include <string.h>

#include "base/text.h"
#include "trace/clock.h"

void state_tracer(struct brief *brief)
{
	const struct manifest *manifest = &brief->evidence->manifest;

	if (strcmp(manifest->tracer, "function_graph") == 0 && !brief->papers->watched)
		add_finding(brief->findings, "event-not-witnessed", SEVERITY_NOTE,
		            "Calls are counted, and returns are not: like markers, they are vouched for by "
		            "the ring's own counters.");
	if (manifest->max_latency_ns)
		add_finding(brief->findings, "worst-case", SEVERITY_NOTE,
		            "The largest latency that %s saw was %s.", manifest->tracer,
		            duration_phrase(manifest->max_latency_ns).text);
}
