#include "capture/tracer.h"

#include <errno.h>
#include <string.h>

#include "capture/catalog.h"
#include "capture/functions.h"

enum family {
	FUNCTIONS,
	WORST_CASE,
	SAMPLES
};

static const struct tracer {
	const char *name, *config;
	enum family family;
} tracers[] = {
	{ "function", "CONFIG_FUNCTION_TRACER", FUNCTIONS },
	{ "function_graph", "CONFIG_FUNCTION_GRAPH_TRACER", FUNCTIONS },
	{ "irqsoff", "CONFIG_IRQSOFF_TRACER", WORST_CASE },
	{ "preemptoff", "CONFIG_PREEMPT_TRACER", WORST_CASE },
	{ "preemptirqsoff", "CONFIG_IRQSOFF_TRACER=y and CONFIG_PREEMPT_TRACER", WORST_CASE },
	{ "wakeup", "CONFIG_SCHED_TRACER", WORST_CASE },
	{ "wakeup_rt", "CONFIG_SCHED_TRACER", WORST_CASE },
	{ "wakeup_dl", "CONFIG_SCHED_TRACER", WORST_CASE },
	{ "timerlat", "CONFIG_TIMERLAT_TRACER", SAMPLES },
	{ "osnoise", "CONFIG_OSNOISE_TRACER", SAMPLES },
};

static const struct tracer *find_tracer(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tracers); i++)
		if (g_strcmp0(name, tracers[i].name) == 0)
			return &tracers[i];
	return NULL;
}

static bool is_of(const char *name, enum family family)
{
	return find_tracer(name) && find_tracer(name)->family == family;
}

bool traces_functions(const char *tracer)
{
	return is_of(tracer, FUNCTIONS);
}

bool keeps_worst_case(const char *tracer)
{
	return is_of(tracer, WORST_CASE);
}

static bool offers(struct tracefs_instance *instance, const char *tracer)
{
	g_autofree char *text = tracefs_read_line(instance, "available_tracers");
	g_auto(GStrv) names = g_strsplit(text ?: "", " ", 0);

	return g_strv_contains((const char *const *)names, tracer);
}

static bool refuse_tracer(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(tracers) + 1] = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(tracers); i++)
		names[i] = tracers[i].name;

	g_autofree char *nearest = nearest_names(name, names), *all = g_strjoinv(", ", (char **)names);

	return fail(error, "-p does not take \"%s\"; try %s", name, nearest ?: all);
}

/* These files apply to every instance. */
static bool is_set(const char *file)
{
	g_autofree char *text = tracefs_read_line(NULL, file);

	return text && *text && *text != '#' && strcmp(text, "0") != 0;
}

static bool other_instance_runs(const char *tracer)
{
	char **names = tracefs_instances(NULL);
	bool found = false;

	for (char **name = names; name && *name && !found; name++) {
		g_autofree char *file = g_build_filename("instances", *name, "current_tracer", NULL);
		g_autofree char *current = tracefs_read_line(NULL, file);

		found = g_strcmp0(current, tracer) == 0;
	}
	tracefs_list_free(names);
	return found;
}

bool check_tracer(const struct plan *plan, GError **error)
{
	const struct tracer *tracer = find_tracer(plan->tracer);
	bool graph = g_strcmp0(plan->tracer, "function_graph") == 0;

	if (!plan->tracer)
		return true;
	if (!tracer)
		return refuse_tracer(plan->tracer, error);
	if (!offers(NULL, tracer->name))
		return fail(error, "this kernel has no %s tracer; use one built with %s=y", tracer->name,
		            tracer->config);
	if (tracer->family == WORST_CASE && (plan->pids || plan->follow_command))
		return fail(error, "the %s tracer looks at every task; leave out -P and -F", tracer->name);
	if (tracer->family == SAMPLES && (plan->functions || plan->not_functions))
		return fail(error, "the %s tracer traces no functions; leave out -l and -n", tracer->name);
	if ((graph || tracer->family == WORST_CASE) && is_set("tracing_thresh"))
		return fail(error,
		            "tracing_thresh is set, and would change what %s records; write 0 to it if "
		            "nobody needs it",
		            tracer->name);
	if ((plan->graph_functions || plan->graph_depth) && other_instance_runs(tracer->name))
		return fail(error, "-g and the depth apply to every instance, and another one runs "
		                   "function_graph; use -l, or wait for it");
	return check_functions(plan, error);
}

/* These tracers date their worst case by the top level's clock, and hide the records that seem older. */
char *tracer_clock(const struct plan *plan, struct tracefs_instance *instance)
{
	return keeps_worst_case(plan->tracer) && tracefs_instance_get_name(instance) ? tracefs_get_clock(NULL)
	                                                                             : strdup(plan->clock);
}

bool tracer_needs_top_level(const struct plan *plan, struct tracefs_instance *instance)
{
	bool graph = g_strcmp0(plan->tracer, "function_graph") == 0;

	g_autofree char *clock = tracer_clock(plan, instance);

	return plan->tracer &&
	       ((plan->clock_given && g_strcmp0(clock, plan->clock) != 0) || plan->graph_functions ||
	        plan->graph_depth || !offers(instance, plan->tracer) ||
	        (graph &&
	         (is_set("set_graph_function") || is_set("set_graph_notrace") || is_set("max_graph_depth"))));
}

static bool has_option(const struct plan *plan, const char *option)
{
	return g_ptr_array_find_with_equal_func(plan->options, option, g_str_equal, NULL);
}

bool start_tracer(struct tracefs_instance *instance, const struct plan *plan, GError **error)
{
	bool with_functions = traces_functions(plan->tracer) || plan->functions || plan->not_functions ||
	                      has_option(plan, "function-trace");

	if (!plan->tracer)
		return true;
	if (tracefs_file_exists(instance, "options/function-trace") &&
	    (!tracefs_write(instance, "trace_options", with_functions ? "function-trace" : "nofunction-trace",
	                    error) ||
	     !tracefs_write(instance, "trace_options",
	                    has_option(plan, "event-fork") ? "function-fork" : "nofunction-fork", error)))
		return false;
	if (!install_functions(instance, plan, error))
		return false;
	if (!tracefs_write(instance, "current_tracer", plan->tracer, NULL))
		return fail_errno(error, "%s: the kernel refused the %s tracer",
		                  errno == EBUSY
		                          ? "stop the other capture that uses it"
		                          : "use a kernel that allows it, with kernel.ftrace_enabled=1",
		                  plan->tracer);
	return reset_max_latency(instance, plan->tracer, error);
}

bool reset_max_latency(struct tracefs_instance *instance, const char *tracer, GError **error)
{
	return traces_functions(tracer) || !tracefs_file_exists(instance, "tracing_max_latency") ||
	       tracefs_write(instance, "tracing_max_latency", "0", error);
}

void add_tracer_events(struct tracefs_instance *instance, const struct plan *plan, struct manifest *manifest)
{
	g_autofree char *samples = g_strconcat("ftrace:", plan->tracer, NULL);

	if (traces_functions(plan->tracer))
		add_function_events(instance, plan, manifest);
	else if (is_of(plan->tracer, SAMPLES))
		add_tracer_event(manifest, samples, samples)->unwitnessed =
			g_strdup("the tracer writes its samples past any tracepoint");
}

bool hide_recorder(struct tracefs_instance *instance, const struct plan *plan,
                   const struct evidence *evidence, GError **error)
{
	g_autoptr(GString) list = g_string_new("");

	EACH (int64_t, pid, evidence->recorder_pids)
		g_string_append_printf(list, "%" PRId64 " ", *pid);
	return !traces_functions(plan->tracer) || plan->functions || plan->graph_functions ||
	       tracefs_write(instance, "set_ftrace_notrace_pid", list->str, error);
}

int64_t read_max_latency(struct tracefs_instance *instance, const char *tracer)
{
	long long microseconds;

	return find_tracer(tracer) && !traces_functions(tracer) &&
	                       !tracefs_instance_file_read_number(instance, "tracing_max_latency",
	                                                          &microseconds)
	               ? microseconds * 1000
	               : 0;
}
