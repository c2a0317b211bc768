#include "capture/checkup.h"
#include "capture/host.h"
#include "cli/cli.h"
#include "render/json.h"
#include "render/terminal.h"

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

static void print_json(const struct checkup *checkup)
{
	json_t *features = json_array(), *leftovers = checkup->leftovers ? json_array() : json_null();

	EACH (struct feature, feature, checkup->features)
		json_array_append_new(features,
		                      json_pack("{ss so so}", "name", feature->name, "available",
		                                feature->availability == UNDETERMINED
		                                        ? json_null()
		                                        : json_boolean(feature->availability == AVAILABLE),
		                                "detail", text_json(feature->detail)));
	for (char **name = checkup->leftovers; name && *name; name++)
		json_array_append_new(leftovers, text_json(*name));
	render_document_json(stdout, json_pack("{so so}", "features", features, "leftovers", leftovers),
	                     checkup->findings);
}

static void print_text(const struct checkup *checkup)
{
	static const char *const words[] = { [AVAILABLE] = "ok", [UNAVAILABLE] = "no", [UNDETERMINED] = "?" };
	static const enum colour colours[] = {
		[AVAILABLE] = GREEN, [UNAVAILABLE] = RED, [UNDETERMINED] = YELLOW
	};
	struct terminal terminal = terminal_for(stdout);

	EACH (struct feature, feature, checkup->features) {
		say(terminal, colours[feature->availability], "%-3s", words[feature->availability]);
		say(terminal, PLAIN, " %-12s %s", feature->name, feature->detail);
		newline(terminal);
	}
	if (checkup->leftovers && *checkup->leftovers) {
		g_autofree char *names = g_strjoinv(" ", checkup->leftovers);

		say(terminal, PLAIN, "    %-12s %s", "leftovers", names);
		newline(terminal);
	}
	render_findings(terminal, checkup->findings);
}

enum exit_status run_doctor(int argc, char **argv)
{
	const struct argp parser = { options, parse_option, NULL,
		                     "Say what this kernel offers, and what has been left behind." };
	__attribute__((cleanup(checkup_clear))) struct checkup checkup = { 0 };
	struct request request = { 0 };

	argp_parse(&parser, argc, argv, 0, NULL, &request);
	run_checkup(&checkup, request.clean);
	(request.json ? print_json : print_text)(&checkup);
	return any_error(checkup.findings) ? EXIT_FAULT : EXIT_PROVEN;
}
