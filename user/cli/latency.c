#include "render/latency.h"

#include "cli/capture_options.h"
#include "cli/stored.h"
#include "render/html_report.h"

#define TERMINAL_TOP 10
#define PAGE_TOP 100
#define JSON_TOP 10000

enum {
	OPTION_FOLDED = OPTION_FIRST_OWN,
	OPTION_TOP,
	OPTION_FUNCTION,
	OPTION_UNPROVEN
};

struct order {
	struct stored_request stored;
	struct latency_choice choice;
	const char *folded; /* NULL for standard output */
	size_t top;         /* 0 for each form's own */
};

static const struct argp_option options[] = {
	{ "pid", 'P', "PID", 0, "Only this task's requests, time and calls" },
	{ "function", OPTION_FUNCTION, "NAME", 0,
	  "Rank this function's calls, in place of the outermost ones" },
	{ "top", OPTION_TOP, "N", 0,
	  "List at most N requests, tasks and functions (10; on a page 100; in JSON 10,000)" },
	{ "unproven", OPTION_UNPROVEN, NULL, 0,
	  "Split the time of unqualified intervals too, as the records suggest" },
	{ "folded", OPTION_FOLDED, "FILE", OPTION_ARG_OPTIONAL,
	  "Write function_graph's stacks for a flame graph: to FILE, or else in place of the report" },
	{ 0 },
};

/* `latency TRACE --folded FILE` cannot be meant otherwise, though getopt wants an equals sign. */
static const char *folded_file(struct argp_state *state, const struct order *order)
{
	const char *next = state->next < state->argc ? state->argv[state->next] : "-";

	return order->stored.trace.path && *next != '-' ? state->argv[state->next++] : NULL;
}

static void check_folded(const struct argp_state *state, const struct order *order)
{
	if (!order->folded && order->stored.json)
		refuse(state, "--folded and --json both want standard output; give --folded=FILE");
	check_output(state, &order->stored, "--folded", order->folded);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct order *order = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &order->stored;
		return 0;
	case 'P':
		order->choice.only_pid = (int)checked_number(state, "-P", argument, 0, INT32_MAX);
		return 0;
	case OPTION_FUNCTION:
		order->choice.only_function = argument;
		return 0;
	case OPTION_TOP:
		order->top = checked_number(state, "--top", argument, 1, INT32_MAX);
		return 0;
	case OPTION_UNPROVEN:
		order->choice.accept_unproven = true;
		return 0;
	case OPTION_FOLDED:
		order->choice.stacks = true;
		order->folded = argument ?: folded_file(state, order);
		return 0;
	case ARGP_KEY_END:
		if (order->choice.stacks)
			check_folded(state, order);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool write_stacks(const struct latency *latency, const char *path, GError **error)
{
	if (!latency->functions.whole)
		return fail(error, "--folded needs whole frames, and this trace has none; record with -p "
		                   "function_graph");

	FILE *out = path ? fopen(path, "we") : stdout;

	if (out)
		render_folded(out, &latency->functions);

	bool written = out && fflush(out) == 0 && !ferror(out);

	if (out && path)
		written &= fclose(out) == 0;
	return written ||
	       fail_errno(error, "give --folded another file: cannot write %s", path ?: "standard output");
}

static bool save_page(const struct examination *examination, const struct latency *latency,
                      const struct order *order, GError **error)
{
	struct sheet sheet = { .page = html_new("latency") };

	render_latency(&sheet, latency, order->top ?: PAGE_TOP);

	bool drawn = html_timeline(sheet.page, examination, error);

	return html_save(sheet.page, order->stored.html, error) && drawn;
}

enum exit_status run_latency(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "BUNDLE|FILE",
		"Show where requests, tasks, functions and a latency tracer's worst window spent "
		"their time. Needs no root.",
		(const struct argp_child[]){ { &stored_options }, { 0 } }
	};
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };
	auto_latency latency = { 0 };
	struct order order = { .choice.only_pid = -1 };

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &order);
	order.choice.most_listed = order.top ?: order.stored.json ? JSON_TOP : PAGE_TOP;
	if (!examine(&order.stored.trace, &examination, &error) ||
	    !analyse_latency(&examination, order.choice, &latency, &error) ||
	    (order.choice.stacks && !write_stacks(&latency, order.folded, &error)))
		return complain(error);
	if (order.choice.stacks && !order.folded)
		render_findings(terminal_for(stderr), latency.findings);
	else if (order.stored.json)
		render_latency_json(stdout, &latency, order.choice.most_listed);
	else
		render_latency(&(struct sheet){ terminal_for(stdout) }, &latency, order.top ?: TERMINAL_TOP);
	fflush(stdout);
	if (order.stored.html && !save_page(&examination, &latency, &order, &error))
		return complain(error);

	enum exit_status status = report_status(latency.report, latency.findings);

	return status == EXIT_PROVEN && !latency.proven ? EXIT_UNQUALIFIED : status;
}
