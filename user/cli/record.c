#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/bundle_options.h"
#include "cli/capture_options.h"
#include "record/record.h"

#define QUIET_NS NS_PER_S
#define LOG_EVERY_NS (10 * NS_PER_S)
#define LIVE_EVERY_NS (NS_PER_S / 2)

struct request {
	struct plan_request *capture;
	struct bundle_request *output;
};

enum {
	OPTION_UNTIL_STOPPED = OPTION_AFTER_CAPTURE,
	OPTION_QUALIFICATION
};

static const struct argp_option options[] = {
	{ "until-stopped", OPTION_UNTIL_STOPPED, NULL, 0,
	  "End the window when something else switches tracing off" },
	{ "qualification", OPTION_QUALIFICATION, "FILE", 0,
	  "Store what `qualify --json` printed, and say whether the capture stayed within it" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request->capture;
		state->child_inputs[1] = request->output;
		return 0;
	case OPTION_UNTIL_STOPPED:
		request->capture->plan.until_stopped = true;
		return 0;
	case OPTION_QUALIFICATION:
		request->capture->plan.qualification = argument;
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

enum exit_status run_record(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "-e EVENT... [-- COMMAND...]",
		"Take a trace and prove it complete, or say exactly what is missing. Without COMMAND "
		"or --duration it records until Ctrl-C.",
		(const struct argp_child[]){ { &capture_parser }, { &bundle_parser }, { 0 } }
	};
	const struct record_observer observer = { announce, show_progress, give_notice };
	auto_plan_request request = { 0 };
	struct plan *plan = &request.plan;
	auto_bundle_request output = { plan };

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &(struct request){ &request, &output });

	g_autoptr(GError) error = NULL;
	auto_bundle bundle = BUNDLE_INIT;

	live.open_ended = !plan->command && !plan->duration_ns;

	bool recorded = record(plan, &observer, &bundle, &error);

	erase_progress();
	return recorded ? report_on(&bundle, &output.report) : complain(error);
}
