#include "capture/notices.h"

#include <unistd.h>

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

void notices_open(struct notices *notices)
{
	notices->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	notices->files = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, g_free);
}

void notices_close(struct notices *notices)
{
	if (notices->files)
		close_fd(&notices->fd);
	g_clear_pointer(&notices->files, g_hash_table_unref);
}

void notices_watch_path(struct notices *notices, const char *path, const char *name, uint32_t mask)
{
	int watch = inotify_add_watch(notices->fd, path, mask);

	if (watch >= 0)
		g_hash_table_insert(notices->files, g_memdup2(&watch, sizeof(watch)), g_strdup(name));
}

void notices_watch(struct notices *notices, struct tracefs_instance *instance, const char *file,
                   uint32_t mask)
{
	g_autofree char *path = tracefs_path(instance, file);

	notices_watch_path(notices, path, file, mask);
}

void notices_watch_settings(struct notices *notices, struct tracefs_instance *instance, uint32_t mask)
{
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		notices_watch(notices, instance, settings[i], mask);
}

static void notice_clear(void *notice)
{
	g_free(((struct notice *)notice)->file);
}

GArray *notices_read(struct notices *notices)
{
	_Alignas(struct inotify_event) char events[16 * KB];
	GArray *all = g_array_new(false, true, sizeof(struct notice));
	ssize_t size = read(notices->fd, events, sizeof(events));

	g_array_set_clear_func(all, notice_clear);
	for (char *at = events; at < events + size;) {
		const struct inotify_event *event = (const struct inotify_event *)at;
		const char *watched = g_hash_table_lookup(notices->files, &event->wd);

		*APPEND(all, struct notice) = (struct notice){
			watched ? g_build_filename(watched, event->len ? event->name : NULL, NULL) : NULL,
			event->mask
		};
		if (event->mask & IN_IGNORED)
			g_hash_table_remove(notices->files, &event->wd);
		at += sizeof(*event) + event->len;
	}
	return all;
}
