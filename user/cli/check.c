#include "base/text.h"
#include "cli/cli.h"
#include "render/json.h"
#include "render/text.h"
#include "trace/examine.h"

enum {
	OPTION_FROM = OPTION_FIRST_OWN,
	OPTION_TO
};

struct request {
	const char *path, *from, *to;
	bool json;
};

static const struct argp_option options[] = {
	{ "from", OPTION_FROM, "T", 0, "Judge only from this time on, as traces print it" },
	{ "to", OPTION_TO, "T", 0, "Judge only up to this time" },
	JSON_OPTION,
	{ 0 },
};

static const char *checked_time(const struct argp_state *state, const char *text)
{
	const char *rest;
	int64_t time;

	if (!parse_decimal(text, 1, &time, &rest) || *rest)
		refuse(state, "\"%s\" is no time; give seconds as traces print them, such as 4711.250000",
		       text);
	return text;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case OPTION_FROM:
		request->from = checked_time(state, argument);
		return 0;
	case OPTION_TO:
		request->to = checked_time(state, argument);
		return 0;
	case OPTION_JSON:
		request->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (request->path)
			refuse(state, "\"%s\" is one argument too many; give one bundle", argument);
		request->path = argument;
		return 0;
	case ARGP_KEY_NO_ARGS:
		refuse(state, "give the bundle to check: the folder that `record` wrote");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

enum exit_status report_on(const struct bundle *bundle, const struct report_request *request)
{
	g_autoptr(GError) error = NULL;
	auto_evidence evidence = { 0 };
	auto_report report = { 0 };

	if (!examine_bundle(bundle, request->from, request->to, &evidence, &report, &error))
		return complain(error);
	if (request->json)
		render_report_json(stdout, &report, bundle->path);
	else
		render_report_text(terminal_for(stdout), &report, bundle->path);
	if (report.verdict == VERDICT_LOSSY || any_error(report.findings))
		return EXIT_FAULT;
	return report.verdict == VERDICT_COMPLETE ? EXIT_PROVEN : EXIT_UNQUALIFIED;
}

enum exit_status run_check(int argc, char **argv)
{
	const struct argp parser = { options, parse_option, "BUNDLE",
		                     "Judge a stored capture anew. Needs no root." };
	g_autoptr(GError) error = NULL;
	auto_bundle bundle = BUNDLE_INIT;
	struct request request = { 0 };

	argp_parse(&parser, argc, argv, 0, NULL, &request);
	if (!bundle_open(&bundle, request.path, &error))
		return complain(error);
	return report_on(&bundle, &(struct report_request){ request.from, request.to, .json = request.json });
}
