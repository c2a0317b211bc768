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

static bool same_file(const char *one, const char *other)
{
	struct stat a, b;

	return other && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

/* A systrace page is a trace too, so the two are easily mixed up. */
static void check_page(const struct argp_state *state, const struct stored_request *request)
{
	g_autoptr(GError) error = NULL;

	if (same_file(request->html, request->trace.path) || same_file(request->html, request->trace.trace))
		refuse(state, "--html %s would overwrite the trace; name another file", request->html);
	if (!html_can_save(request->html, &error))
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
		if (request->html)
			check_page(state, request);
		request->trace.progress = show_progress;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp stored_options = { options, parse_option };
