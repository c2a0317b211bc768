#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/record.h"
#include "cli/capture_options.h"

#define QUIET_NS NS_PER_S
#define LOG_EVERY_NS (10 * NS_PER_S)
#define LIVE_EVERY_NS (NS_PER_S / 2)

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "The bundle to write (default: named by date and time)" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct plan_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request;
		return 0;
	case 'o':
		if (!*argument)
			refuse(state, "-o takes the name of a folder, and got an empty one");
		request->plan.output = argument;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct {
	bool open_ended, drawn;
	int64_t at, recorded;
} live;

static void announce(void)
{
	if (live.open_ended)
		tell("recording; press Ctrl-C to stop");
}

/* On a terminal one line, redrawn; in a log, a new one now and then. */
static void show_progress(int64_t elapsed, struct progress progress)
{
	bool terminal = isatty(STDERR_FILENO);

	if (elapsed < QUIET_NS || elapsed - live.at < (terminal ? LIVE_EVERY_NS : LOG_EVERY_NS))
		return;

	double rate =
		(double)positive(progress.recorded - live.recorded) * NS_PER_S / (double)(elapsed - live.at);

	fprintf(stderr, "%s: %s records, %s a second, %s lost%s", duration_phrase(elapsed).text,
	        grouped(progress.recorded).text, grouped((int64_t)rate).text, grouped(progress.lost).text,
	        terminal ? "\033[K\r" : "\n");
	live.at = elapsed;
	live.recorded = progress.recorded;
	live.drawn = terminal;
}

static void erase_progress(void)
{
	if (live.drawn)
		fputs("\r\033[K", stderr);
	live.drawn = false;
}

static void give_notice(const char *message)
{
	erase_progress();
	tell(message);
}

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

enum exit_status run_record(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "-e EVENT... [-- COMMAND...]",
		"Take a trace and prove it complete, or say exactly what is missing. Without COMMAND "
		"or --duration it records until Ctrl-C.",
		(const struct argp_child[]){ { &capture_parser }, { 0 } }
	};
	const struct record_observer observer = { announce, show_progress, give_notice };
	auto_plan_request request = { .plan = { .owner = sudo_id("SUDO_UID", getuid()),
		                                .group = sudo_id("SUDO_GID", getgid()) } };
	struct plan *plan = &request.plan;

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request);

	g_autoptr(GError) error = NULL;
	g_autofree char *default_output = dated_name();
	auto_bundle bundle = BUNDLE_INIT;

	plan->output = plan->output ?: default_output;
	live.open_ended = !plan->command && !plan->duration_ns;

	bool recorded = record(plan, &observer, &bundle, &error);

	erase_progress();
	return recorded ? report_on(&bundle, &(struct report_request){ .json = plan->json })
	                : complain(error);
}
