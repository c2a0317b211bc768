#include "capture/changes.h"

#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "capture/host.h"

#define MOST_CHANGES 1024
#define MOST_SEARCHES 32

/* Not the folder itself, which would report every write to trace_marker. */
static const char *const settings[] = {
	"tracing_on",
	"tracing_cpumask",
	"snapshot",
	"trace_clock",
	"current_tracer",
	"buffer_size_kb",
	"buffer_subbuf_size_kb",
	"set_event",
	"set_event_pid",
	"set_event_notrace_pid",
	"trace_options",
	"options",
	"events",
};

static void watch_path(struct changes *changes, const char *path, const char *name, uint32_t mask)
{
	int watch = inotify_add_watch(changes->fd, path, mask);

	if (watch >= 0)
		g_hash_table_insert(changes->files, g_memdup2(&watch, sizeof(watch)), g_strdup(name));
}

static void watch_file(struct changes *changes, struct tracefs_instance *instance, const char *file,
                       uint32_t mask)
{
	g_autofree char *path = tracefs_path(instance, file);

	watch_path(changes, path, file, mask);
}

void changes_watch(struct changes *changes, struct tracefs_instance *instance,
                   const struct evidence *evidence)
{
	changes->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	changes->files = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		watch_file(changes, instance, settings[i], IN_MODIFY);
	watch_file(changes, instance, "trace", IN_MODIFY | IN_OPEN);
	watch_file(changes, instance, "trace_pipe", IN_OPEN);
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		g_autofree char *folder = g_strdup_printf("per_cpu/cpu%" PRId64, cpu->cpu);
		g_autofree char *online =
			g_strdup_printf("/sys/devices/system/cpu/cpu%" PRId64 "/online", cpu->cpu);

		watch_file(changes, instance, folder, IN_MODIFY | IN_OPEN);
		watch_path(changes, online, online + strlen("/sys/devices/system/cpu/"), IN_MODIFY);
	}
	EACH (struct event_facts, event, evidence->manifest.events) {
		g_autofree char *file = event_file(event->name, "enable");
		g_autofree char *folder = g_path_get_dirname(file);
		g_autofree char *system = g_path_get_dirname(folder);

		watch_file(changes, instance, folder, IN_MODIFY);
		watch_file(changes, instance, system, IN_MODIFY);
	}
}

static bool holds(const char *process, const char *suffix)
{
	g_autofree char *folder = g_build_filename("/proc", process, "fd", NULL);
	g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);

	for (const char *number; descriptors && (number = g_dir_read_name(descriptors));) {
		g_autofree char *link = g_build_filename(folder, number, NULL);
		g_autofree char *target = g_file_read_link(link, NULL);

		if (target && g_str_has_suffix(target, suffix))
			return true;
	}
	return false;
}

static char *find_holders(const char *instance, const char *file)
{
	g_autofree char *suffix = g_strdup_printf("/instances/%s/%s", instance, file);
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	GString *holders = g_string_new("");

	for (const char *process; processes && (process = g_dir_read_name(processes));) {
		if (!g_ascii_isdigit(*process) || g_strcmp0(process, self) == 0 || !holds(process, suffix))
			continue;

		g_autofree char *path = g_build_filename("/proc", process, "comm", NULL);
		g_autofree char *name = read_text_file(path);

		g_string_append_printf(holders, "%s%s (PID %s)", holders->len ? " and " : "", name ?: "?",
		                       process);
	}
	return g_string_free(holders, !holders->len);
}

void add_change(struct evidence *evidence, int64_t time, const char *file, const char *action, const char *by)
{
	if (length(evidence->changes) < MOST_CHANGES)
		*APPEND(evidence->changes, struct change) =
			(struct change){ time, g_strdup(file), g_strdup(action), g_strdup(by) };
}

static void add_reader(struct manifest *manifest, const char *reader)
{
	size_t count = g_strv_length(manifest->readers);

	if (g_strv_contains((const char *const *)manifest->readers, reader))
		return;
	manifest->readers = g_renew(char *, manifest->readers, count + 2);
	manifest->readers[count] = g_strdup(reader);
	manifest->readers[count + 1] = NULL;
}

static void note_event(struct changes *changes, struct evidence *evidence, int64_t time,
                       const struct inotify_event *event)
{
	const char *watched = g_hash_table_lookup(changes->files, &event->wd);
	g_autofree char *file =
		watched ? g_build_filename(watched, event->len ? event->name : NULL, NULL) : NULL;
	g_autofree char *holders = NULL;

	if (!file || !(event->mask & (IN_MODIFY | IN_OPEN)))
		return;
	if (event->mask & IN_MODIFY) {
		add_change(evidence, time, file, "written", NULL);
		return;
	}
	if (!strstr(file, "trace"))
		return;
	if (changes->searches++ < MOST_SEARCHES)
		holders = find_holders(evidence->manifest.instance, file);
	add_change(evidence, time, file, "opened", holders);
	if (holders && strstr(file, "trace_pipe"))
		add_reader(&evidence->manifest, holders);
}

void changes_note(struct changes *changes, struct evidence *evidence, int64_t time)
{
	_Alignas(struct inotify_event) char events[16 * KB];
	ssize_t size = read(changes->fd, events, sizeof(events));

	for (char *at = events; at < events + size;) {
		const struct inotify_event *event = (const struct inotify_event *)at;

		note_event(changes, evidence, time, event);
		at += sizeof(*event) + event->len;
	}
}

void changes_close(struct changes *changes)
{
	if (changes->files)
		close_fd(&changes->fd);
	g_clear_pointer(&changes->files, g_hash_table_unref);
}
