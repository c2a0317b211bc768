#include <string.h>

#include "capture/audit.h"
#include "cli/plan_options.h"
#include "render/audit.h"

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
	(request.plan.json ? render_audit_json : render_audit)(stdout, &audit);
	return any_error(audit.findings) ? EXIT_FAULT : EXIT_PROVEN;
}
