#include "capture/checkup.h"
#include "capture/host.h"
#include "cli/cli.h"
#include "render/checkup.h"

enum {
	OPTION_CLEAN = OPTION_FIRST_OWN
};

struct request {
	bool clean, json;
};

static const struct argp_option options[] = {
	{ "clean", OPTION_CLEAN, NULL, 0, "Remove the instances of recorders that died" },
	JSON_OPTION,
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == OPTION_CLEAN && !host_has_tracing_capabilities())
		refuse(state, "--clean needs root; run it with sudo");
	request->clean |= key == OPTION_CLEAN;
	request->json |= key == OPTION_JSON;
	return key == OPTION_CLEAN || key == OPTION_JSON ? 0 : ARGP_ERR_UNKNOWN;
}

enum exit_status run_doctor(int argc, char **argv)
{
	const struct argp parser = { options, parse_option, NULL,
		                     "Say what this kernel offers, and what has been left behind." };
	__attribute__((cleanup(checkup_clear))) struct checkup checkup = { 0 };
	struct request request = { 0 };

	argp_parse(&parser, argc, argv, 0, NULL, &request);
	run_checkup(&checkup, request.clean);
	(request.json ? render_checkup_json : render_checkup)(stdout, &checkup);
	return any_error(checkup.findings) ? EXIT_FAULT : EXIT_PROVEN;
}
