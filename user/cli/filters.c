#include <string.h>

#include "capture/audit.h"
#include "cli/plan_options.h"
#include "render/json.h"
#include "render/terminal.h"

#define MOST_UNFILTERED_SHOWN 12

static const char *const state_names[] = {
	[FILTER_ABSENT] = "absent", [FILTER_INSTALLED] = "installed", [FILTER_FAILED] = "failed"
};

static const struct argp_option options[] = {
	{ "instance", 'B', "NAME", 0, "The instance to audit (default: the top level)" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct plan_request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = request;
	else if (key != 'B')
		return ARGP_ERR_UNKNOWN;
	else if (!*argument || strchr(argument, '/') || *argument == '.')
		refuse(state, "-B takes the name of a folder in tracefs's instances, not \"%s\"", argument);
	else
		request->plan.instance = argument;
	return 0;
}

static void print_json(const struct audit *audit)
{
	json_t *filters = json_array();

	EACH (struct audited_filter, entry, audit->filters)
		json_array_append_new(filters, json_pack("{so so ss so so}", "event", text_json(entry->event),
		                                         "expression", text_json(entry->kernel.expression),
		                                         "state", state_names[entry->kernel.state], "fired",
		                                         count_json(entry->fired), "matched",
		                                         count_json(entry->matched)));
	render_document_json(stdout, json_pack("{so}", "filters", filters), audit->findings);
}

static void print_text(const struct audit *audit)
{
	static const enum colour colours[] = {
		[FILTER_ABSENT] = DIM, [FILTER_INSTALLED] = GREEN, [FILTER_FAILED] = RED
	};
	struct terminal terminal = terminal_for(stdout);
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

enum exit_status run_filters(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "[-e EVENT -f FILTER]... [-- COMMAND...]",
		"Audit the filters of a live instance, changing nothing, or try the filters given in a "
		"scratch instance. With COMMAND or --duration it also counts firings and matches.",
		(const struct argp_child[]){ { &plan_parser }, { 0 } }
	};
	__attribute__((cleanup(audit_clear))) struct audit audit = { 0 };
	auto_plan_request request = { 0 };
	g_autoptr(GError) error = NULL;

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request);
	if (!audit_filters(&request.plan, &audit, &error))
		return complain(error);
	(request.plan.json ? print_json : print_text)(&audit);
	return any_error(audit.findings) ? EXIT_FAULT : EXIT_PROVEN;
}
