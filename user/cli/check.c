#include "cli/stored.h"
#include "render/html_report.h"
#include "render/json.h"
#include "render/perfetto.h"
#include "render/progress.h"
#include "render/text.h"

static bool save_page(const struct examination *examination, const char *path, const char *html,
                      GError **error)
{
	struct html_page *page = html_new("check");
	bool drawn = html_report(page, examination, path, error);

	return html_save(page, html, error) && drawn;
}

enum exit_status report_status(const struct report *report, const GArray *findings)
{
	if (report->verdict == VERDICT_LOSSY || any_error(findings))
		return EXIT_FAULT;
	return report->verdict == VERDICT_COMPLETE ? EXIT_PROVEN : EXIT_UNQUALIFIED;
}

static enum exit_status show(const struct examination *examination, const char *path,
                             const struct report_request *request)
{
	const struct report *report = &examination->report;
	g_autoptr(GError) error = NULL;

	if (request->one_line)
		render_report_line(stdout, report, path);
	else if (request->json)
		render_report_json(stdout, report, path);
	else
		render_report_text(terminal_for(stdout), report, path);
	fflush(stdout);
	if ((request->html && !save_page(examination, path, request->html, &error)) ||
	    (request->perfetto && !save_perfetto(examination, request->perfetto, &error)))
		return complain(error);
	return report_status(report, report->findings);
}

enum exit_status report_on(const struct bundle *bundle, const struct report_request *request)
{
	const struct examine_request wanted = { .report_only = !request->html, .progress = show_progress };
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };

	return examine_open_bundle(bundle, &wanted, &examination, &error)
	               ? show(&examination, bundle->path, request)
	               : complain(error);
}

enum {
	OPTION_PERFETTO = OPTION_FIRST_OWN
};

struct request {
	struct stored_request stored;
	const char *perfetto;
};

static const struct argp_option options[] = {
	{ "perfetto", OPTION_PERFETTO, "FILE", 0,
	  "Write the records and the gaps as JSON for Perfetto's viewer, too" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->stored;
	else if (key == OPTION_PERFETTO)
		request->perfetto = argument;
	else if (key == ARGP_KEY_SUCCESS)
		check_output(state, &request->stored, "--perfetto", request->perfetto);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

enum exit_status run_check(int argc, char **argv)
{
	const struct argp parser = { options, parse_option, "BUNDLE|FILE",
		                     "Judge a stored capture anew, or anybody's trace.dat or ftrace text by "
		                     "the loss that it betrays. Needs no root.",
		                     (const struct argp_child[]){ { &stored_options }, { 0 } } };
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };
	struct request request = { 0 };
	struct stored_request *stored = &request.stored;

	argp_parse(&parser, argc, argv, 0, NULL, &request);
	stored->trace.report_only = !stored->html && !request.perfetto;
	if (!examine(&stored->trace, &examination, &error))
		return complain(error);
	return show(&examination, stored->trace.path,
	            &(struct report_request){ stored->html, request.perfetto, stored->json });
}
