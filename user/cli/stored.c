#include "cli/stored.h"

#include <sys/stat.h>

#include "base/text.h"
#include "render/html.h"
#include "render/progress.h"

enum {
	OPTION_FROM = OPTION_FIRST_OWN,
	OPTION_TO,
	OPTION_TRACE
};

static const struct argp_option options[] = {
	{ "from", OPTION_FROM, "T", 0, "Only from this time on, as traces print it" },
	{ "to", OPTION_TO, "T", 0, "Only up to this time" },
	{ "trace", OPTION_TRACE, "FILE", 0,
	  "For a bundle from `watch`: the trace that the other recorder saved" },
	{ "instance", 'B', "NAME", 0, "Only this instance, of a file that has several" },
	JSON_OPTION,
	HTML_OPTION,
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

static bool is_part_of_input(const struct examine_request *input, const char *path)
{
	g_autofree char *evidence = g_build_filename(input->path, EVIDENCE_FILE, NULL),
			*checkpoints = g_build_filename(input->path, CHECKPOINTS_FILE, NULL);
	const char *parts[] = { input->path, input->trace, evidence, checkpoints };
	struct stat output, part;

	for (size_t i = 0; i < G_N_ELEMENTS(parts) && stat(path, &output) == 0; i++)
		if (parts[i] && stat(parts[i], &part) == 0 && part.st_dev == output.st_dev &&
		    part.st_ino == output.st_ino)
			return true;
	return false;
}

static bool holds_a_trace(const char *path)
{
	auto_trace_file file =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) ? trace_open(path, NULL, NULL) : NULL;
	struct stat status;

	return file && stat(path, &status) == 0 && status.st_size;
}

void check_output(const struct argp_state *state, const struct stored_request *request, const char *flag,
                  const char *path)
{
	g_autoptr(GError) error = NULL;

	/* A systrace page is a trace too, so the two are easily mixed up. */
	if (path && (is_part_of_input(&request->trace, path) || holds_a_trace(path)))
		refuse(state, "%s %s would overwrite a trace; name another file", flag, path);
	if (path && !html_can_save(path, &error))
		refuse(state, "%s", error->message);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct stored_request *request = state->input;

	switch (key) {
	case OPTION_FROM:
		request->trace.from = checked_time(state, argument);
		return 0;
	case OPTION_TO:
		request->trace.to = checked_time(state, argument);
		return 0;
	case OPTION_TRACE:
		request->trace.trace = argument;
		return 0;
	case 'B':
		request->trace.instance = argument;
		return 0;
	case OPTION_JSON:
		request->json = true;
		return 0;
	case OPTION_HTML:
		request->html = argument;
		return 0;
	case ARGP_KEY_ARG:
		if (request->trace.path)
			refuse(state, "\"%s\" is one argument too many; give one bundle or file", argument);
		request->trace.path = argument;
		return 0;
	case ARGP_KEY_END:
		if (!request->trace.path)
			refuse(state,
			       "give the bundle that `record` wrote, a trace file, or - for standard input");
		check_output(state, request, "--html", request->html);
		request->trace.progress = show_progress;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp stored_options = { options, parse_option };
