#include "capture/catalog.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "capture/probes.h"
#include "capture/tracefs.h"

/* As in trace-cmd, a pattern without a system names systems and events alike. */
static bool matches(const char *pattern, const char *name)
{
	const char *event = bare_name(name);
	g_autofree char *system = g_strndup(name, event - name - 1);

	if (strchr(pattern, ':'))
		return fnmatch(pattern, name, 0) == 0;
	return strcmp(pattern, "all") == 0 || fnmatch(pattern, system, 0) == 0 ||
	       fnmatch(pattern, event, 0) == 0;
}

static char *normal_pattern(const char *pattern)
{
	char *normal = g_strdelimit(g_strdup(pattern), "/", ':');
	g_autofree char *bare = normal;

	return g_strconcat(*bare == ':' ? "*" : "", bare, g_str_has_suffix(bare, ":") ? "*" : "", NULL);
}

static bool refuse_pattern(const char *pattern, char **names, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	for (char **name = names; *name; name++) {
		g_autofree char *system = g_strndup(*name, strcspn(*name, ":"));

		if (name == names || strncmp(name[-1], *name, strlen(system) + 1) != 0)
			g_strv_builder_add(builder, system);
		g_strv_builder_add(builder, *name);
	}

	g_auto(GStrv) candidates = g_strv_builder_end(builder);
	g_autofree char *nearest = nearest_names(pattern, (const char *const *)candidates);

	if (nearest)
		return fail(error, "no event matches \"%s\"; did you mean %s?", pattern, nearest);
	return fail(
		error,
		"no event matches \"%s\"; tracefs lists them in available_events, and a module's appear once "
		"it is loaded",
		pattern);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char **available_events(void)
{
	g_autofree char *text = tracefs_read_line(NULL, "available_events");
	char **names = g_strsplit(text ?: "", "\n", 0);

	qsort(names, g_strv_length(names), sizeof(*names), by_name);
	return names;
}

static bool add_event(GArray **events, const char *name, const char *filter, GError **error)
{
	g_autofree char *file = event_file(name, "format");
	char *format = tracefs_read(NULL, file);

	if (format_id(format) < 0) {
		g_free(format);
		return fail(error, "cannot read the format of %s; leave it out with -v -e %s", name, name);
	}
	*APPEND(*events, struct event_facts) = (struct event_facts){
		.name = g_strdup(name),
		.id = format_id(format),
		.format = format,
		.filter = g_strdup(filter),
		.shared_program = UNKNOWN,
	};
	return true;
}

/* Completes the events with what only the whole list shows. */
static void note_surroundings(GArray *events, char **names)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) repeated = g_hash_table_new(g_str_hash, g_str_equal);

	for (char **name = names; *name; name++)
		if (!g_hash_table_add(seen, strchr(*name, ':')))
			g_hash_table_add(repeated, strchr(*name, ':'));
	EACH (struct event_facts, event, events)
		event->has_namesake = g_hash_table_contains(repeated, strchr(event->name, ':'));
	note_probe_definitions(events);
}

bool select_events(const GArray *selectors, GArray **events, GError **error)
{
	g_auto(GStrv) names = available_events();
	size_t count = g_strv_length(names);
	g_autofree const char **filters = g_new0(const char *, count);
	g_autofree bool *chosen = g_new0(bool, count);

	EACH (struct selector, selector, selectors) {
		g_autofree char *pattern = normal_pattern(selector->pattern);
		bool any = false;

		for (size_t i = 0; i < count; i++) {
			if (!matches(pattern, names[i]))
				continue;
			any = true;
			chosen[i] = !selector->exclude;
			filters[i] = selector->filter ?: filters[i];
		}
		if (!any && !selector->optional)
			return refuse_pattern(selector->pattern, names, error);
	}
	for (size_t i = 0; i < count; i++)
		if (chosen[i] && (!i || strcmp(names[i - 1], names[i]) != 0) &&
		    !add_event(events, names[i], filters[i], error))
			return false;
	note_surroundings(*events, names);
	return *events || AT(selectors, struct selector, 0)->optional ||
	       fail(error, "-v leaves no event to record; put the events to keep before it");
}

bool select_events_where(bool (*wanted)(const char *name, void *context), void *context, GArray **events,
                         GError **error)
{
	g_auto(GStrv) names = available_events();

	for (char **name = names; *name; name++)
		if (wanted(*name, context) && !add_event(events, *name, NULL, error))
			return false;
	note_surroundings(*events, names);
	return true;
}

int64_t event_id(const char *name)
{
	g_autofree char *file = event_file(name, "id");
	long long id;

	return tracefs_instance_file_read_number(NULL, file, &id) == 0 ? id : -1;
}

GHashTable *index_event_names(void)
{
	g_auto(GStrv) names = available_events();
	GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (char **name = names; *name; name++)
		g_hash_table_insert(index, GINT_TO_POINTER(event_id(*name)), g_strdup(*name));
	return index;
}
