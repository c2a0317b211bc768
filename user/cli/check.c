#include "cli/stored.h"
#include "render/html_report.h"
#include "render/json.h"
#include "render/progress.h"
#include "render/text.h"

static bool save_page(const struct examination *examination, const char *path, const char *html,
                      GError **error)
{
	struct html_page *page = html_new("check");
	bool drawn = html_report(page, examination, path, error);

	return html_save(page, html, error) && drawn;
}

static enum exit_status show(const struct examination *examination, const char *path, const char *html,
                             bool json, bool one_line)
{
	const struct report *report = &examination->report;
	g_autoptr(GError) error = NULL;

	if (one_line)
		render_report_line(stdout, report, path);
	else if (json)
		render_report_json(stdout, report, path);
	else
		render_report_text(terminal_for(stdout), report, path);
	fflush(stdout);
	if (html && !save_page(examination, path, html, &error))
		return complain(error);
	if (report->verdict == VERDICT_LOSSY || any_error(report->findings))
		return EXIT_FAULT;
	return report->verdict == VERDICT_COMPLETE ? EXIT_PROVEN : EXIT_UNQUALIFIED;
}

enum exit_status report_on(const struct bundle *bundle, const struct report_request *request)
{
	const struct examine_request wanted = { .from = request->from,
		                                .to = request->to,
		                                .trace = request->trace,
		                                .report_only = !request->html,
		                                .progress = show_progress };
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };

	if (!examine_open_bundle(bundle, &wanted, &examination, &error))
		return complain(error);
	return show(&examination, bundle->path, request->html, request->json, request->one_line);
}

enum exit_status run_check(int argc, char **argv)
{
	const struct argp parser = { .args_doc = "BUNDLE|FILE",
		                     .doc = "Judge a stored capture anew, or anybody's trace.dat or ftrace "
		                            "text by the loss that it betrays. Needs no root.",
		                     .children = (const struct argp_child[]){ { &stored_options }, { 0 } } };
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };
	struct stored_request request = { 0 };

	argp_parse(&parser, argc, argv, 0, NULL, &request);
	request.trace.report_only = !request.html;
	if (!examine(&request.trace, &examination, &error))
		return complain(error);
	return show(&examination, request.trace.path, request.html, request.json, false);
}
