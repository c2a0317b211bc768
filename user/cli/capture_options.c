#include "cli/capture_options.h"

#include <string.h>

#include "capture/instance.h"

#define LARGEST_PID (4 * MB)
#define DEEPEST_GRAPH 1000

static const struct argp_option options[] = {
	{ NULL, 0, NULL, 0, "Scope:", 1 },
	{ "pid", 'P', "PID[,PID...]", 0, "Record only these threads" },
	{ "command-only", 'F', NULL, 0, "Record only COMMAND" },
	{ "children", 'c', NULL, 0, "With -P or -F: also the threads and processes that they start" },
	{ "cpumask", 'M', "HEX", 0, "Record only these CPUs" },
	{ NULL, 0, NULL, 0, "The ring:", 2 },
	{ "mode", OPTION_MODE, "MODE", 0,
	  "stream (default) drains while recording; overwrite keeps the newest records; discard keeps the "
	  "oldest" },
	{ "buffer-size", 'b', "KB", 0, "Ring size for each CPU (default: up to 8192)" },
	{ "clock", 'C', "CLOCK", 0, "Trace clock (default: mono)" },
	{ "option", 'O', "OPTION", 0, "Set a tracefs option, or clear it with noOPTION" },
	{ "stacktrace", 'T', NULL, 0, "Add a kernel stack trace to each event" },
	{ "instance", 'B', "NAME", 0, "Name of the tracefs instance to create" },
	{ "top-level", OPTION_TOP_LEVEL, NULL, 0,
	  "Use the global ring if nobody else does, and restore it afterwards" },
	{ NULL, 0, NULL, 0, "Tracers:", 3 },
	{ "tracer", 'p', "TRACER", 0,
	  "function, function_graph, irqsoff, preemptoff, preemptirqsoff, wakeup, wakeup_rt, wakeup_dl, "
	  "timerlat or osnoise" },
	{ "function", 'l', "GLOB", 0, "Trace only these functions" },
	{ "not-function", 'n', "GLOB", 0, "Do not trace these functions" },
	{ "graph-function", 'g', "GLOB", 0,
	  "With function_graph: trace only these functions and what they call" },
	{ "max-graph-depth", OPTION_DEPTH, "N", 0, "With function_graph: trace only N calls deep" },
	{ "depth", OPTION_DEPTH, NULL, OPTION_ALIAS },
	{ 0 },
};

int64_t checked_number(const struct argp_state *state, const char *flag, const char *text, int64_t least,
                       int64_t most)
{
	gint64 number;

	if (!g_ascii_string_to_signed(text, 10, least, most, &number, NULL))
		refuse(state, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", flag,
		       least, most, text);
	return number;
}

static void parse_mask(const struct argp_state *state, struct plan *plan, const char *text)
{
	g_clear_pointer(&plan->cpu_mask, g_free);
	if (strcmp(text, "-1") == 0) /* as in trace-cmd: all */
		return;
	plan->cpu_mask = g_new(struct cpu_set, 1);
	if (!parse_cpu_mask(text, plan->cpu_mask))
		refuse(state, "-M takes a mask in hexadecimal, such as 2 for CPU 1, not \"%s\"", text);
}

static void parse_pids(const struct argp_state *state, struct plan *plan, const char *text)
{
	g_auto(GStrv) pids = g_strsplit(*text ? text : ",", ",", 0);

	for (char **pid = pids; *pid; pid++)
		*APPEND(plan->pids, int64_t) = checked_number(state, "-P", *pid, 0, LARGEST_PID - 1);
}

/* The kernel would take a colon for a command, and a leading digit or ! for something else than a name. */
static void add_glob(const struct argp_state *state, GPtrArray **globs, char *text)
{
	if (!g_regex_match_simple("\\A[A-Za-z_*?\\[][\\w.*?\\[\\]-]{0,255}\\z", text, 0, 0))
		refuse(state,
		       "-l, -n and -g each take one function's name or a glob, such as 'vfs_*', not \"%s\"",
		       text);
	*globs = *globs ?: g_ptr_array_new();
	g_ptr_array_add(*globs, text);
}

static void check_request(const struct argp_state *state, const struct plan *plan)
{
	bool graph = g_strcmp0(plan->tracer, "function_graph") == 0;

	if (!plan->selectors && !plan->tracer)
		refuse(state, "name the events to record, such as -e sched");
	if ((plan->functions || plan->not_functions) && !plan->tracer)
		refuse(state,
		       "-l and -n choose a tracer's functions; give -p function or -p function_graph too");
	if ((plan->graph_functions || plan->graph_depth) && !graph)
		refuse(state, "-g and --max-graph-depth need -p function_graph");
	if (plan->top_level && plan->instance)
		refuse(state, "--top-level uses no instance; leave out -B");
	if (!g_strv_contains((const char *[]){ "stream", "overwrite", "discard", NULL }, plan->mode))
		refuse(state, "--mode is stream, overwrite or discard, not \"%s\"", plan->mode);
	if (plan->instance && !instance_name_is_valid(plan->instance))
		refuse(state, "-B takes up to 64 letters, digits, dots, dashes and underscores, not \"%s\"",
		       plan->instance);
	if (plan->follow_command && !plan->command)
		refuse(state, "-F applies to COMMAND; give one after --");
	if (!plan->pids && !plan->follow_command &&
	    g_ptr_array_find_with_equal_func(plan->options, "event-fork", g_str_equal, NULL))
		refuse(state, "-c follows the children of -P or -F; give one of those too");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct plan_request *request = state->input;
	struct plan *plan = &request->plan;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request;
		plan->mode = "stream";
		plan->clock = "mono";
		plan->options = g_ptr_array_new();
		break;
	case 'P':
		parse_pids(state, plan, argument);
		break;
	case 'F':
		plan->follow_command = true;
		break;
	case 'c':
		g_ptr_array_add(plan->options, "event-fork");
		break;
	case 'M':
		parse_mask(state, plan, argument);
		break;
	case 'T':
		g_ptr_array_add(plan->options, "stacktrace");
		break;
	case 'O':
		g_ptr_array_add(plan->options, argument);
		break;
	case 'b':
		plan->buffer_kb = checked_number(state, "-b", argument, 1, MOST_BUFFER_KB);
		break;
	case 'C':
		plan->clock = argument;
		plan->clock_given = true;
		break;
	case 'B':
		plan->instance = argument;
		break;
	case OPTION_MODE:
		plan->mode = argument;
		break;
	case OPTION_TOP_LEVEL:
		plan->top_level = true;
		break;
	case 'p':
		plan->tracer = strcmp(argument, "nop") == 0 ? NULL : argument;
		break;
	case 'l':
		add_glob(state, &plan->functions, argument);
		break;
	case 'n':
		add_glob(state, &plan->not_functions, argument);
		break;
	case 'g':
		add_glob(state, &plan->graph_functions, argument);
		break;
	case OPTION_DEPTH:
		plan->graph_depth = checked_number(state, "--max-graph-depth", argument, 1, DEEPEST_GRAPH);
		break;
	case ARGP_KEY_END:
		check_request(state, plan);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = { { &plan_parser }, { 0 } };
const struct argp capture_parser = { options, parse_option, .children = children };
