#include <string.h>
#include <unistd.h>

#include "cli/bundle_options.h"
#include "cli/trace_cmd.h"
#include "render/live.h"
#include "render/metrics.h"
#include "watch/watch.h"
#include "watching.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

enum {
	OPTION_INTERVAL = OPTION_AFTER_PLAN,
	OPTION_JSON_LINES,
	OPTION_METRICS
};

static const struct argp_option options[] = {
	{ "instance", 'B', "NAME", 0,
	  "The tracefs instance to watch, which need not exist yet (default: the top level)" },
	{ "interval", OPTION_INTERVAL, "TIME", 0, "Take a reading this often (default: 1s)" },
	{ "json-lines", OPTION_JSON_LINES, NULL, 0,
	  "Print each change, and then the report, as a line of JSON" },
	{ "metrics", OPTION_METRICS, "FILE", 0, "Keep this file current, in Prometheus's text format" },
	{ 0 },
};

static struct {
	struct plan_request *watched;
	struct bundle_request *output;
	int64_t interval_ns;
	const char *metrics;
	bool json_lines, metrics_failing;
	struct live live;
} session = { .interval_ns = USUAL_INTERVAL_NS };

static void check_request(const struct argp_state *state, struct plan *plan)
{
	learn_from_trace_cmd(plan);
	if (plan->instance && (!*plan->instance || strchr(plan->instance, '/') ||
	                       strlen(plan->instance) > LONGEST_INSTANCE_NAME))
		refuse(state,
		       "-B takes the name of a folder in tracefs's instances, of up to %d bytes, not \"%s\"",
		       LONGEST_INSTANCE_NAME, plan->instance);
	if (session.json_lines && plan->json)
		refuse(state, "--json-lines ends with the report that --json prints; give one of them");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = session.watched;
		state->child_inputs[1] = session.output;
		return 0;
	case 'B':
		session.watched->plan.instance = argument;
		return 0;
	case OPTION_INTERVAL:
		if (!parse_duration(argument, &session.interval_ns) ||
		    session.interval_ns < SHORTEST_INTERVAL_NS)
			refuse(state, "--interval takes a time of 10ms or more, not \"%s\"", argument);
		return 0;
	case OPTION_JSON_LINES:
		session.json_lines = true;
		return 0;
	case OPTION_METRICS:
		session.metrics = argument;
		return 0;
	case ARGP_KEY_SUCCESS:
		check_request(state, &session.watched->plan);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void update_metrics(const struct vitals *vitals)
{
	g_autoptr(GError) error = NULL;
	bool failing = session.metrics && !write_metrics(session.metrics, vitals, &error);

	if (failing && !session.metrics_failing)
		tell(error->message);
	session.metrics_failing = failing;
}

static void show_start(const struct vitals *vitals)
{
	update_metrics(vitals);
	render_live_start(&session.live, vitals);
}

static void show_change(const struct change *change)
{
	render_live_change(&session.live, change);
}

static void show_vitals(const struct vitals *vitals)
{
	update_metrics(vitals);
	render_live_vitals(&session.live, vitals);
}

static struct live choose_display(bool json)
{
	FILE *out = json ? stderr : stdout;
	bool redraws = isatty(fileno(out)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	return (struct live){ terminal_for(out), session.json_lines ? LIVE_JSON
		                                 : redraws          ? LIVE_TABLE
		                                                    : LIVE_LINES };
}

enum exit_status run_watch(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "[-- COMMAND...]",
		"Tell whether the capture that another tool or script runs is losing records. It changes "
		"nothing. -e names events that COMMAND will enable, so that they count from their first "
		"record; those on a trace-cmd command line need no -e. Without COMMAND or --duration it "
		"watches until Ctrl-C.",
		(const struct argp_child[]){ { &plan_parser }, { &bundle_parser }, { 0 } }
	};
	const struct watch_observer observer = { show_start, show_change, show_vitals };
	auto_plan_request request = { 0 };
	struct plan *plan = &request.plan;
	auto_bundle_request output = { plan };
	g_autoptr(GError) error = NULL;
	auto_bundle bundle = BUNDLE_INIT;

	session.watched = &request;
	session.output = &output;
	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, NULL);
	session.live = choose_display(plan->json);
	output.report.one_line = session.json_lines;
	output.report.json = plan->json |= session.json_lines;
	if (session.metrics &&
	    !write_metrics(session.metrics, &(struct vitals){ plan->instance ?: "" }, &error))
		return complain(error);

	bool watched = watch(plan, session.interval_ns, &observer, &bundle, &error);

	erase_live_table(&session.live);
	return watched ? report_on(&bundle, &output.report) : complain(error);
}
