#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/instance.h"
#include "capture/record.h"
#include "cli/plan_options.h"

#define QUIET_NS NS_PER_S
#define LOG_EVERY_NS (10 * NS_PER_S)
#define LIVE_EVERY_NS (NS_PER_S / 2)

#define LARGEST_PID (4 * MB)

enum {
	OPTION_MODE = OPTION_AFTER_PLAN
};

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
	{ "output", 'o', "DIR", 0, "The bundle to write (default: named by date and time)" },
	{ 0 },
};

static int64_t checked_number(const struct argp_state *state, const char *flag, const char *text,
                              int64_t least, int64_t most)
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

static void check_request(const struct argp_state *state, const struct plan *plan)
{
	if (!plan->selectors)
		refuse(state, "name the events to record, such as -e sched");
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
	if (plan->output && !*plan->output)
		refuse(state, "-o takes the name of a folder, and got an empty one");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct plan_request *request = state->input;
	struct plan *plan = &request->plan;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request;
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
		break;
	case 'B':
		plan->instance = argument;
		break;
	case 'o':
		plan->output = argument;
		break;
	case OPTION_MODE:
		plan->mode = argument;
		break;
	case ARGP_KEY_END:
		check_request(state, plan);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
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
		(const struct argp_child[]){ { &plan_parser }, { 0 } }
	};
	const struct record_observer observer = { announce, show_progress, give_notice };
	auto_plan_request request = { .plan = { .mode = "stream",
		                                .clock = "mono",
		                                .options = g_ptr_array_new(),
		                                .owner = sudo_id("SUDO_UID", getuid()),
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
