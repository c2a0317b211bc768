#include "capture/host.h"
#include "cli/experiment.h"
#include "experiment/trials.h"
#include "render/capacity.h"

#define USUAL_STEP_NS (200 * NS_PER_MS)
#define SHORTEST_STEP_NS (10 * NS_PER_MS)
#define LONGEST_STEP_NS (10 * NS_PER_S)

enum {
	OPTION_STEP = OPTION_AFTER_EXPERIMENT,
	OPTION_MEMORY
};

struct request {
	struct experiment experiment;
	struct ladder ladder;
};

static const struct argp_option options[] = {
	{ "step", OPTION_STEP, "TIME", 0, "How long each rate is held (default: 200ms)" },
	{ "memory", OPTION_MEMORY, "MB", 0,
	  "The most that all the advised rings may take (default: an eighth of memory)" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;
	struct ladder *ladder = &request->ladder;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->experiment;
		ladder->step_ns = USUAL_STEP_NS;
		ladder->budget_kb = host_memory_bytes() / KB / 8;
		return 0;
	case OPTION_STEP:
		if (!parse_duration(argument, &ladder->step_ns) || ladder->step_ns < SHORTEST_STEP_NS ||
		    ladder->step_ns > LONGEST_STEP_NS)
			refuse(state, "--step takes a time from 10ms to 10s, not \"%s\"", argument);
		return 0;
	case OPTION_MEMORY:
		ladder->budget_kb =
			checked_number(state, "--memory", argument, 1, host_memory_bytes() / MB / 4 * 3) * KB;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void request_clear(struct request *request)
{
	ladder_clear(&request->ladder);
	experiment_clear(&request->experiment);
}

enum exit_status run_qualify(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "-e EVENT... [-- COMMAND...]",
		"Raise the rate of numbered records until this set-up loses some, and advise a buffer size. "
		"With COMMAND, which runs once, or --duration, the advice rests on that workload's own "
		"rates. The experiment keeps every recorded CPU busy for some seconds.",
		(const struct argp_child[]){ { &experiment_parser }, { 0 } }
	};
	__attribute__((cleanup(request_clear))) struct request request = { 0 };
	const struct plan *plan = &request.experiment.request.plan;
	g_autoptr(GError) error = NULL;
	auto_capacity capacity = { 0 };

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request);

	bool done = experiment_begin(&request.experiment, &error) &&
	            run_trials(&request.experiment.lab, plan, &request.ladder, &error);

	erase_progress_bar();
	if (!done)
		return complain(error);
	work_out_capacity(&request.ladder, &capacity);
	if (plan->json)
		render_capacity_json(stdout, &capacity);
	else
		render_capacity(&(struct sheet){ terminal_for(stdout) }, &capacity);
	if (request.experiment.html) {
		struct sheet sheet = { .page = html_new("qualify") };

		render_capacity(&sheet, &capacity);
		if (!html_save(sheet.page, request.experiment.html, &error))
			return complain(error);
	}
	return any_error(capacity.findings) ? EXIT_FAULT : EXIT_PROVEN;
}
