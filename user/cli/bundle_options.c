#include "cli/bundle_options.h"

#include <stdlib.h>
#include <unistd.h>

#include "render/html.h"

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "The bundle to write (default: named by date and time)" },
	HTML_OPTION,
	{ 0 },
};

static guint64 sudo_id(const char *variable, guint64 otherwise)
{
	const char *text = getenv(variable);
	guint64 id;

	return text && geteuid() == 0 && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &id, NULL)
	               ? id
	               : otherwise;
}

static char *dated_name(void)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *stem = g_date_time_format(now, "tracewitness-%Y%m%d-%H%M%S");

	return g_file_test(stem, G_FILE_TEST_EXISTS) ? g_strdup_printf("%s-%d", stem, getpid())
	                                             : g_steal_pointer(&stem);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct bundle_request *request = state->input;
	struct plan *plan = request->plan;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case 'o':
		if (!*argument)
			refuse(state, "-o takes the name of a folder, and got an empty one");
		plan->output = argument;
		return 0;
	case OPTION_HTML:
		if (!html_can_save(argument, &error))
			refuse(state, "%s", error->message);
		request->report.html = argument;
		return 0;
	case ARGP_KEY_END:
		request->dated_name = dated_name();
		request->report.json = plan->json;
		plan->output = plan->output ?: request->dated_name;
		plan->owner = sudo_id("SUDO_UID", getuid());
		plan->group = sudo_id("SUDO_GID", getgid());
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp bundle_parser = { options, parse_option };

void bundle_request_clear(struct bundle_request *request)
{
	g_free(request->dated_name);
}
