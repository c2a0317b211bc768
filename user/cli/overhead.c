#include "cli/experiment.h"
#include "experiment/cost.h"
#include "render/prices.h"

#define MOST_RUNS 10000
#define USUAL_SAMPLING 0.01
#define LEAST_SAMPLING 1e-12

enum {
	OPTION_RUNS = OPTION_AFTER_EXPERIMENT,
	OPTION_NO_WITNESS,
	OPTION_SAMPLE
};

struct request {
	struct experiment experiment;
	struct measurement measurement;
	double sampling;
};

static const struct argp_option options[] = {
	{ "runs", OPTION_RUNS, "N", 0,
	  "After a warm-up, run COMMAND N times traced and N times not, and compare" },
	{ "no-witness", OPTION_NO_WITNESS, NULL, 0,
	  "Leave the witness out of the traced runs, as other recorders do" },
	{ "sample", OPTION_SAMPLE, "P", 0,
	  "Give the chance of seeing none if each event were kept with probability P (default: 0.01)" },
	{ 0 },
};

static void check_request(const struct argp_state *state, const struct request *request)
{
	const struct plan *plan = &request->experiment.request.plan;

	if (request->measurement.runs_wanted && !plan->command)
		refuse(state, "--runs repeats COMMAND; give one after --");
	if (!request->measurement.witness_in_runs && !request->measurement.runs_wanted)
		refuse(state,
		       "--no-witness applies to --runs; without that the witness is priced apart anyway");
	if (!request->measurement.witness_in_runs && (plan->pids || plan->follow_command))
		refuse(state, "-P and -F need the witness; leave them or --no-witness out");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;
	char *rest;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->experiment;
		return 0;
	case OPTION_RUNS:
		request->measurement.runs_wanted = checked_number(state, "--runs", argument, 1, MOST_RUNS);
		return 0;
	case OPTION_NO_WITNESS:
		request->measurement.witness_in_runs = false;
		return 0;
	case OPTION_SAMPLE:
		request->sampling = g_ascii_strtod(argument, &rest);
		if (*rest || !(request->sampling >= LEAST_SAMPLING && request->sampling <= 1))
			refuse(state, "--sample takes a probability from %g to 1, such as 0.01, not \"%s\"",
			       LEAST_SAMPLING, argument);
		return 0;
	case ARGP_KEY_END:
		check_request(state, request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void request_clear(struct request *request)
{
	measurement_clear(&request->measurement);
	experiment_clear(&request->experiment);
}

enum exit_status run_overhead(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "-e EVENT... [-- COMMAND...]",
		"Measure what recording each event costs, inside the real workload. COMMAND runs once unless "
		"--runs is given. Without COMMAND or --duration it measures the live system until Ctrl-C.",
		(const struct argp_child[]){ { &experiment_parser }, { 0 } }
	};
	__attribute__((cleanup(request_clear))) struct request request = { .measurement.witness_in_runs =
		                                                                   true,
		                                                           .sampling = USUAL_SAMPLING };
	const struct plan *plan = &request.experiment.request.plan;
	g_autoptr(GError) error = NULL;
	auto_prices prices = { 0 };

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request);
	if (!experiment_begin(&request.experiment, &error))
		return complain(error);
	if (!plan->command && !plan->duration_ns)
		tell("measuring; press Ctrl-C to stop");

	bool measured = measure_overhead(&request.experiment.lab, plan, &request.measurement, &error);

	erase_progress_bar();
	if (!measured)
		return complain(error);
	work_out_prices(&request.measurement, request.sampling, &prices);
	if (plan->json)
		render_prices_json(stdout, &prices);
	else
		render_prices(&(struct sheet){ terminal_for(stdout) }, &prices);
	if (request.experiment.html) {
		struct sheet sheet = { .page = html_new("overhead") };

		render_prices(&sheet, &prices);
		if (!html_save(sheet.page, request.experiment.html, &error))
			return complain(error);
	}
	return request.measurement.runs_wanted && command_failed(&request.measurement.command) ? EXIT_TROUBLE
	                                                                                       : EXIT_PROVEN;
}
