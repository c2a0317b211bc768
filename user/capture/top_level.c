#include "capture/top_level.h"

#include <string.h>

#include "capture/filtering.h"
#include "capture/holders.h"
#include "capture/host.h"
#include "evidence/history.h"
#include "trace/stats.h"

static const char *const lists[] = { "set_event_pid",          "set_event_notrace_pid", "set_ftrace_pid",
	                             "set_ftrace_notrace_pid", "set_ftrace_filter",     "set_ftrace_notrace",
	                             "set_graph_function",     "set_graph_notrace" };
/* In the order of restoring. */
static const char *const scalars[] = { "max_graph_depth", "tracing_max_latency", "buffer_percent",
	                               "tracing_cpumask", "buffer_subbuf_size_kb" };

static char **read_lines(const char *file)
{
	g_autofree char *text = tracefs_read_line(NULL, file);

	return g_strsplit(text ?: "", "\n", 0);
}

static bool refuse(GError **error, char *reason)
{
	fail(error,
	     "the top level is in use: %s; leave it to its user, or if there is none, run `trace-cmd reset`",
	     reason);
	g_free(reason);
	return false;
}

static bool snapshot_has_records(void)
{
	g_autofree char *path = tracefs_path(NULL, "snapshot");
	FILE *snapshot = fopen(path, "re");
	char line[1024] = "#";

	while (snapshot && *line == '#' && fgets(line, sizeof(line), snapshot))
		;
	if (snapshot)
		fclose(snapshot);
	return *line != '#';
}

static bool check_rings(GError **error)
{
	g_autofree struct cpu_set *present = host_cpus("present");
	g_autoptr(GArray) holders = find_holders(NULL);

	if (holders->len)
		return refuse(error, g_strdup_printf("%s has %s open", AT(holders, struct holder, 0)->name,
		                                     AT(holders, struct holder, 0)->file));
	for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
		g_autofree char *file = present->has[cpu] ? cpu_file(cpu, "stats") : NULL;
		g_autofree char *text = file ? tracefs_read(NULL, file) : NULL;
		struct ring_stats stats;

		if (text && parse_ring_stats(text, &stats) && ring_unread(&stats.counts))
			return refuse(error, g_strdup_printf(
						     "it holds records of CPU %d, which would be lost", cpu));
	}
	return !snapshot_has_records() || refuse(error, g_strdup("it holds a snapshot, which would be lost"));
}

static bool check_unused(GError **error)
{
	g_autofree char *tracer = tracefs_read_line(NULL, "current_tracer");
	g_autofree char *functions = tracefs_read(NULL, "set_ftrace_filter");
	g_auto(GStrv) events = read_lines("set_event"); /* those with a trigger too */

	if (g_strcmp0(tracer, "nop") != 0)
		return refuse(error, g_strdup_printf("it runs the %s tracer", tracer));
	if (*events)
		return refuse(error, g_strdup_printf("%s is enabled", *events));
	if (functions && strchr(functions, ':'))
		return refuse(error, g_strdup("set_ftrace_filter has a command"));
	return check_rings(error);
}

static void add_write(json_t *writes, const char *file, const char *value)
{
	if (value)
		json_array_append_new(writes, json_pack("[so]", file, text_json(value)));
}

static void note_file(json_t *writes, const char *file)
{
	g_autofree char *value = tracefs_read_line(NULL, file);

	add_write(writes, file, value);
}

static void note_list(json_t *writes, const char *file)
{
	g_auto(GStrv) lines = read_lines(file);
	g_autoptr(GString) items = g_string_new("");

	for (char **line = lines; *line; line++)
		if (**line != '#' && strcmp(*line, "no pid") != 0)
			g_string_append_printf(items, "%.*s\n", (int)strcspn(*line, " "), *line);
	add_write(writes, file, items->len ? items->str : NULL);
}

/*
 * A ring that was never used reads "7 (expanded: 1408)". It cannot go back to that, so it gets the size it
 * was to have.
 */
static void note_sizes(json_t *writes)
{
	static const char promised[] = "(expanded: ";
	g_autofree struct cpu_set *present = host_cpus("present");
	g_autofree char *size = tracefs_read_line(NULL, "buffer_size_kb");
	const char *wanted = size ? strstr(size, promised) : NULL;

	if (g_strcmp0(size, "X") != 0) {
		g_autofree char *number = g_strdup_printf("%" PRId64, (int64_t)g_ascii_strtoll(wanted ? wanted + strlen(promised) : size ?: "0", NULL, 10));

		add_write(writes, "buffer_size_kb", number);
		return;
	}
	for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
		g_autofree char *file = present->has[cpu] ? cpu_file(cpu, "buffer_size_kb") : NULL;

		if (file)
			note_file(writes, file);
	}
}

/* Calls `visit` for each event that has a filter's text. */
static void each_filter(void (*visit)(json_t *writes, const char *file, const struct kernel_filter *filter),
                        json_t *writes)
{
	g_auto(GStrv) events = read_lines("available_events");

	for (char **event = events; *event; event++) {
		auto_kernel_filter filter = read_kernel_filter(NULL, *event);
		g_autofree char *file = filter.state == FILTER_ABSENT ? NULL : event_file(*event, "filter");

		if (file)
			visit(writes, file, &filter);
	}
}

static void note_filter(json_t *writes, const char *file, const struct kernel_filter *filter)
{
	add_write(writes, file, filter->expression);
}

static void remove_filter(json_t *writes, const char *file, const struct kernel_filter *filter)
{
	tracefs_write(NULL, file, "0", NULL);
}

json_t *note_top_level(GError **error)
{
	if (!check_unused(error))
		return NULL;

	g_auto(GStrv) options = read_lines("trace_options");
	char *clock = tracefs_get_clock(NULL);
	json_t *writes = json_array();

	for (char **option = options; *option; option++)
		add_write(writes, "trace_options", *option);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		note_list(writes, lists[i]);
	each_filter(note_filter, writes);
	for (size_t i = 0; i < G_N_ELEMENTS(scalars); i++)
		note_file(writes, scalars[i]);
	note_sizes(writes);
	add_write(writes, "trace_clock", clock); /* also empties the rings */
	free(clock);
	note_file(writes, "tracing_on");
	return writes;
}

void blank_top_level(void)
{
	tracefs_write(NULL, "tracing_on", "0", NULL);
	tracefs_write(NULL, "current_tracer", "nop", NULL);
	tracefs_write(NULL, "events/enable", "0", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		g_auto(GStrv) lines = read_lines(lists[i]);

		if (*lines && **lines != '#' && strcmp(*lines, "no pid") != 0)
			tracefs_instance_file_clear(NULL, lists[i]);
	}
	each_filter(remove_filter, NULL);
	tracefs_write(NULL, "max_graph_depth", "0", NULL);
}

/* Some of these files take one word for each write. */
void restore_top_level(const json_t *writes)
{
	const char *file, *value;
	json_t *write;
	size_t i;

	blank_top_level();
	json_array_foreach (writes, i, write) {
		if (json_unpack(write, "[ss]", &file, &value))
			continue;

		bool by_line = g_str_has_prefix(file, "set_");
		g_auto(GStrv) lines = g_strsplit(value, "\n", by_line ? 0 : 1);

		for (char **line = lines; *line && **line; line++) {
			g_autofree char *text = g_strconcat(*line, by_line ? "\n" : "", NULL);

			tracefs_write(NULL, file, text, NULL);
		}
	}
}
