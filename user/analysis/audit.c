#include "analysis/audit.h"

#include "analysis/outcome.h"
#include "base/text.h"
#include "filter/diagnose.h"

static void state_count(GArray **findings, const struct audited_filter *entry,
                        const struct event_facts *event)
{
	if (event->unwitnessed)
		add_finding(findings, "event-not-witnessed", SEVERITY_WARNING, "%s cannot be counted: %s.",
		            event->name, event->unwitnessed)
			->event = g_strdup(event->name);
	else if (entry->doubt)
		add_finding(findings, "count-uncertain", SEVERITY_WARNING,
		            "Up to %s more firings of %s may have matched.", grouped(entry->doubt).text,
		            event->name)
			->event = g_strdup(event->name);
}

void audit_conclude(struct audit *audit, const struct manifest *manifest)
{
	g_autofree char *failure = describe_failure(&audit->command);

	for (size_t i = 0; i < length(audit->filters); i++) {
		const struct audited_filter *entry = AT(audit->filters, struct audited_filter, i);
		const struct event_facts *event = AT(manifest->events, struct event_facts, i);

		if (audit->counted)
			state_count(&audit->findings, entry, event);
		if (entry->kernel.state == FILTER_FAILED)
			add_rejection_finding(
				&audit->findings, event, entry->kernel.expression, manifest->dialect,
				&(struct misfit){ entry->kernel.position, entry->kernel.complaint });
		else if (entry->kernel.state == FILTER_INSTALLED)
			add_filter_findings(&audit->findings, event, manifest->dialect, entry->fired,
			                    entry->doubt ? UNKNOWN : entry->matched, SEVERITY_ERROR);
	}
	if (failure)
		add_finding(&audit->findings, "command-failed", SEVERITY_WARNING,
		            "%s, so it may not have fired what it should.", failure);
	sort_findings(audit->findings);
}

void audit_clear(struct audit *audit)
{
	EACH (struct audited_filter, entry, audit->filters) {
		g_free(entry->event);
		kernel_filter_clear(&entry->kernel);
	}
	g_clear_pointer(&audit->filters, g_array_unref);
	findings_clear(&audit->findings);
}
