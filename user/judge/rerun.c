#include "judge/rerun.h"

#include <string.h>

#define MOST_NAMED 12
#define SAFE_IN_SHELL G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_:.-"

static void add_option(GString *command, const char *option, const char *value)
{
	g_autofree char *quoted =
		*value && !value[strspn(value, SAFE_IN_SHELL)] ? g_strdup(value) : g_shell_quote(value);

	g_string_append_printf(command, " %s %s", option, quoted);
}

static char *command_for(const char *tracer, const char *const *events, int64_t buffer_kb)
{
	GString *command = g_string_new("sudo tracewitness record");

	if (buffer_kb != UNKNOWN)
		g_string_append_printf(command, " -b %" PRId64, buffer_kb);
	if (tracer)
		add_option(command, "-p", tracer);
	for (const char *const *event = events; *event; event++)
		add_option(command, "-e", *event);
	if (!tracer && !*events)
		g_string_append(command, " -e EVENT");
	return g_string_free(g_string_append(command, " -- COMMAND"), false);
}

char *command_to_record_events(const char *const *events, int64_t buffer_kb)
{
	return command_for(NULL, events, buffer_kb);
}

/* Its system; text does not tell that, so there it is a glob of the name's first word. */
static char *family_of(const char *name)
{
	g_autofree char *word = g_strndup(name, strcspn(name, strchr(name, ':') ? ":" : "_"));

	if (g_str_has_prefix(name, "sys_enter_") || g_str_has_prefix(name, "sys_exit_"))
		return g_strdup("syscalls");
	return strchr(name, ':') || !strchr(name, '_') ? g_steal_pointer(&word)
	                                               : g_strconcat(word, "_*", NULL);
}

char *command_to_record(const struct report *report)
{
	const struct manifest *manifest = &report->evidence->manifest;
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	const char *tracer = g_strcmp0(manifest->tracer, "nop") != 0 ? manifest->tracer : NULL;
	size_t count = 0;

	EACH (struct event_facts, event, manifest->events)
		count += !g_str_has_prefix(event->name, "ftrace:");
	EACH (struct event_facts, event, manifest->events) {
		g_autofree char *name = count > MOST_NAMED ? family_of(event->name) : g_strdup(event->name);

		if (!tracer && strcmp(event->name, "ftrace:function") == 0)
			tracer = "function";
		else if (!tracer && strcmp(event->name, "ftrace:funcgraph_entry") == 0)
			tracer = "function_graph";
		else if (!g_str_has_prefix(event->name, "ftrace:") && strcmp(event->name, "unknown") != 0 &&
		         names->len <= 2 * MOST_NAMED &&
		         !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	if (names->len > 2 * MOST_NAMED)
		return command_for(tracer, (const char *[]){ "all", NULL }, UNKNOWN);
	g_ptr_array_add(names, NULL);
	return command_for(tracer, (const char *const *)names->pdata, UNKNOWN);
}
