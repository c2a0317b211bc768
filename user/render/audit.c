#include "render/audit.h"

#include "render/json.h"
#include "render/terminal.h"

#define MOST_UNFILTERED_SHOWN 12

static const char *const state_names[] = {
	[FILTER_ABSENT] = "absent", [FILTER_INSTALLED] = "installed", [FILTER_FAILED] = "failed"
};

void render_audit_json(FILE *out, const struct audit *audit)
{
	json_t *filters = json_array();

	EACH (struct audited_filter, entry, audit->filters)
		json_array_append_new(filters, json_pack("{so so ss so so}", "event", text_json(entry->event),
		                                         "expression", text_json(entry->kernel.expression),
		                                         "state", state_names[entry->kernel.state], "fired",
		                                         count_json(entry->fired), "matched",
		                                         count_json(entry->matched)));
	render_document_json(out, json_pack("{so}", "filters", filters), audit->findings);
}

void render_audit(FILE *out, const struct audit *audit)
{
	static const enum colour colours[] = {
		[FILTER_ABSENT] = DIM, [FILTER_INSTALLED] = GREEN, [FILTER_FAILED] = RED
	};
	struct terminal terminal = terminal_for(out);
	int64_t unfiltered = 0;

	if (!audit->filters)
		say(terminal, PLAIN, "No event is enabled or filtered there.");
	else
		say(terminal, BOLD, "%-36s %-9s %12s %12s  %s", "event", "filter", "fired", "matched",
		    "expression");
	newline(terminal);
	EACH (struct audited_filter, entry, audit->filters) {
		if (entry->kernel.state == FILTER_ABSENT && ++unfiltered > MOST_UNFILTERED_SHOWN)
			continue;
		say(terminal, PLAIN, "%-36s ", entry->event);
		say(terminal, colours[entry->kernel.state], "%-9s", state_names[entry->kernel.state]);
		say(terminal, PLAIN, " %12s %12s  %s", grouped(entry->fired).text,
		    grouped(entry->matched).text, entry->kernel.expression ?: "-");
		newline(terminal);
	}
	if (unfiltered > MOST_UNFILTERED_SHOWN) {
		say(terminal, DIM, "and %s more without a filter",
		    grouped(unfiltered - MOST_UNFILTERED_SHOWN).text);
		newline(terminal);
	}
	if (audit->findings)
		newline(terminal);
	render_findings(terminal, audit->findings);
}
