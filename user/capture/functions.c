#include "capture/functions.h"

#include <fnmatch.h>
#include <string.h>

#include "capture/catalog.h"
#include "capture/host.h"
#include "capture/kallsyms.h"

/* Attaching to one and letting go of it takes the kernel tens of milliseconds. */
#define MOST_WITNESSED 64

/*
 * The names in one of ftrace's lists, without their modules. A name comes once for each function that has it.
 */
static char **read_names(struct tracefs_instance *instance, const char *file)
{
	g_autofree char *text = tracefs_read(instance, file);
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	char *rest;

	for (char *line = text ? strtok_r(text, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest)) {
		line[strcspn(line, " ")] = '\0';
		if (*line != '#' && !g_str_has_prefix(line, "__ftrace_invalid_address__"))
			g_strv_builder_add(names, line);
	}
	return g_strv_builder_end(names);
}

static bool matches_any(const GPtrArray *globs, const char *name)
{
	for (size_t i = 0; globs && i < globs->len; i++)
		if (fnmatch(globs->pdata[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_traced(const struct plan *plan, const char *name)
{
	return (!plan->functions || matches_any(plan->functions, name)) &&
	       !matches_any(plan->not_functions, name);
}

static bool refuse_function(const char *glob, char **available, GError **error)
{
	g_autofree char *renamed = g_strconcat(glob, ".", NULL);
	uint64_t start, size;

	for (char **name = available; *name; name++)
		if (g_str_has_prefix(*name, renamed))
			return fail(error, "the compiler renamed %s; give %s", glob, *name);

	g_autofree char *nearest = nearest_names(glob, (const char *const *)available);

	return fail(error,
	            find_kernel_function(glob, 0, &start, &size)
	                    ? "%s exists, but the kernel cannot trace it; try %s"
	                    : "no function that can be traced matches \"%s\": it is misspelt, inlined or in "
	                      "a module that is not loaded; try %s",
	            glob, nearest ?: "its caller, or a name from tracefs's available_filter_functions");
}

static bool check_globs(const GPtrArray *globs, char **available, GError **error)
{
	for (size_t i = 0; globs && i < globs->len; i++) {
		char **name = available;

		while (*name && fnmatch(globs->pdata[i], *name, 0) != 0)
			name++;
		if (!*name)
			return refuse_function(globs->pdata[i], available, error);
	}
	return true;
}

bool check_functions(const struct plan *plan, GError **error)
{
	if (!plan->functions && !plan->not_functions && !plan->graph_functions)
		return true;

	g_auto(GStrv) available = read_names(NULL, "available_filter_functions");

	if (!*available)
		return fail(error, "this kernel lists no function to trace; use one that allows it, built "
		                   "with CONFIG_DYNAMIC_FTRACE=y");
	if (!check_globs(plan->functions, available, error) ||
	    !check_globs(plan->not_functions, available, error) ||
	    !check_globs(plan->graph_functions, available, error))
		return false;
	for (char **name = available; *name; name++)
		if (is_traced(plan, *name) &&
		    (!plan->graph_functions || matches_any(plan->graph_functions, *name)))
			return true;
	return fail(error, "%s",
	            plan->graph_functions
	                    ? "-l and -n leave out every function of -g, so nothing would be traced; name "
	                      "them with -l too"
	                    : "-n leaves out every function of -l, so nothing would be traced; narrow -n");
}

static bool install_list(struct tracefs_instance *instance, const char *file, const GPtrArray *globs,
                         GError **error)
{
	for (size_t i = 0; globs && i < globs->len; i++) {
		g_autofree char *line = g_strconcat(globs->pdata[i], "\n", NULL);

		if (!tracefs_write(instance, file, line, error))
			return false;
	}

	g_auto(GStrv) names = globs ? read_names(instance, file) : NULL;

	return !globs || *names ||
	       fail(error, "%s stayed empty, so the whole kernel would be traced; give plain names", file);
}

bool install_functions(struct tracefs_instance *instance, const struct plan *plan, GError **error)
{
	g_autofree char *depth = g_strdup_printf("%" PRId64, plan->graph_depth);

	return install_list(instance, "set_ftrace_filter", plan->functions, error) &&
	       install_list(instance, "set_ftrace_notrace", plan->not_functions, error) &&
	       install_list(instance, "set_graph_function", plan->graph_functions, error) &&
	       (!plan->graph_depth || tracefs_write(instance, "max_graph_depth", depth, error));
}

struct event_facts *add_tracer_event(struct manifest *manifest, const char *name, const char *kind)
{
	struct event_facts *event = APPEND(manifest->events, struct event_facts);
	g_autofree char *file = event_file(kind, "format");
	g_autofree char *format = tracefs_read(NULL, file);

	*event = (struct event_facts){ g_strdup(name), positive(format_id(format)), g_strdup(""),
		                       .by_tracer = true, .shared_program = UNKNOWN };
	return event;
}

static const char *entry_records(const struct manifest *manifest)
{
	return strcmp(manifest->tracer, "function") == 0            ? "ftrace:function"
	       : manifest_has_option(manifest, "funcgraph-retaddr") ? "ftrace:fgraph_retaddr_entry"
	                                                            : "ftrace:funcgraph_entry";
}

/* Returns whether it could. BTF and kallsyms cannot tell namesakes apart. */
static bool add_function(struct manifest *manifest, const char *function, char **all)
{
	g_autofree char *name = g_strconcat("function:", function, NULL);
	size_t namesakes = 0;
	uint64_t start, size;

	for (char **other = all; *other; other++)
		namesakes += strcmp(*other, function) == 0;
	if (namesakes != 1 || !find_kernel_function(function, 0, &start, &size))
		return false;

	struct event_facts *event = add_tracer_event(manifest, name, entry_records(manifest));

	event->function_start = (int64_t)(start & INT64_MAX);
	event->function_size = (int64_t)size;
	event->conditional = manifest->graph_depth || manifest_has_option(manifest, "nofuncgraph-irqs") ||
	                     manifest_has_option(manifest, "func-no-repeats");
	return true;
}

void add_function_events(struct tracefs_instance *instance, const struct plan *plan,
                         struct manifest *manifest)
{
	g_auto(GStrv) selected =
		read_names(instance, plan->graph_functions ? "set_graph_function" : "set_ftrace_filter");
	const char *others = plan->graph_functions ? "the functions that -g's call are not counted"
	                     : !*selected ? "without -l every function is traced, and none is counted"
	                                  : NULL;
	size_t count = 0;

	for (char **name = selected; *name; name++)
		count += is_traced(plan, *name);
	for (char **name = selected; *name && count <= MOST_WITNESSED; name++)
		if (is_traced(plan, *name) && !add_function(manifest, *name, selected))
			others = others ?: "some functions share their name with another";
	if (count > MOST_WITNESSED)
		others = "at most " G_STRINGIFY(
			MOST_WITNESSED) " functions can be counted, and more are selected";
	if (others)
		add_tracer_event(manifest, "function:(others)", entry_records(manifest))->unwitnessed =
			g_strdup(others);
}
