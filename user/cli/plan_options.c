#include "cli/plan_options.h"

#include <string.h>

static const struct argp_option options[] = {
	{ "event", 'e', "EVENT", 0, "A system, an event, system:event, a glob, or all" },
	{ "filter", 'f', "FILTER", 0, "An ftrace filter for the -e before it" },
	{ "exclude", 'v', NULL, 0, "Leave out the events named after this" },
	{ "duration", OPTION_DURATION, "TIME", 0, "Stop after 500ms, 10s, 2m, ..., ending COMMAND too" },
	{ "user", OPTION_USER, "USER", 0, "Run COMMAND as this user" },
	JSON_OPTION,
	{ 0 },
};

static void add_filter(const struct argp_state *state, struct plan *plan, const char *filter)
{
	struct selector *selector = plan->selectors ? LAST(plan->selectors, struct selector) : NULL;

	if (!selector || selector->exclude)
		refuse(state, "-f applies to the -e before it, which must be one to record");
	if (selector->filter)
		refuse(state, "-e %s has two filters; join them with && or ||", selector->pattern);
	selector->filter = filter;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct plan_request *request = state->input;
	struct plan *plan = &request->plan;

	switch (key) {
	case 'e':
		*APPEND(plan->selectors, struct selector) =
			(struct selector){ argument, NULL, request->excluding };
		return 0;
	case 'f':
		add_filter(state, plan, argument);
		return 0;
	case 'v':
		request->excluding = true;
		return 0;
	case OPTION_DURATION:
		if (!parse_duration(argument, &plan->duration_ns))
			refuse(state, "--duration takes a time such as 500ms, 10s or 2m, not \"%s\"",
			       argument);
		return 0;
	case OPTION_USER:
		plan->user = argument;
		return 0;
	case OPTION_JSON:
		plan->json = true;
		return 0;
	case ARGP_KEY_ARG:
		plan->command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (plan->user && !plan->command)
			refuse(state, "--user applies to COMMAND; give one after --");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp plan_parser = { options, parse_option };

void plan_request_clear(struct plan_request *request)
{
	g_clear_pointer(&request->plan.selectors, g_array_unref);
	g_clear_pointer(&request->plan.pids, g_array_unref);
	g_clear_pointer(&request->plan.options, g_ptr_array_unref);
	g_clear_pointer(&request->plan.functions, g_ptr_array_unref);
	g_clear_pointer(&request->plan.not_functions, g_ptr_array_unref);
	g_clear_pointer(&request->plan.graph_functions, g_ptr_array_unref);
	g_clear_pointer(&request->plan.cpu_mask, g_free);
}
