#include "record/changes.h"

#include <string.h>

#include "capture/holders.h"

#define MOST_SEARCHES 32
#define CPU_FOLDER "/sys/devices/system/cpu/"

void changes_watch(struct changes *changes, struct tracefs_instance *instance,
                   const struct evidence *evidence)
{
	struct notices *notices = &changes->notices;

	changes->instance = instance;
	notices_open(notices);
	notices_watch_settings(notices, instance, IN_MODIFY);
	notices_watch(notices, instance, "trace", IN_MODIFY | IN_OPEN);
	notices_watch(notices, instance, "trace_pipe", IN_OPEN);
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		g_autofree char *folder = g_strdup_printf("per_cpu/cpu%" PRId64, cpu->cpu);
		g_autofree char *online = g_strdup_printf(CPU_FOLDER "cpu%" PRId64 "/online", cpu->cpu);

		notices_watch(notices, instance, folder, IN_MODIFY | IN_OPEN);
		notices_watch_path(notices, online, online + strlen(CPU_FOLDER), IN_MODIFY);
	}
	EACH (struct event_facts, event, evidence->manifest.events) {
		g_autofree char *file = event_file(event->name, "enable");
		g_autofree char *folder = g_path_get_dirname(file);
		g_autofree char *system = g_path_get_dirname(folder);

		notices_watch(notices, instance, folder, IN_MODIFY);
		notices_watch(notices, instance, system, IN_MODIFY);
	}
}

static void note_opening(struct changes *changes, struct evidence *evidence, int64_t time, const char *file)
{
	g_autoptr(GArray) holders =
		changes->searches++ < MOST_SEARCHES ? find_holders(changes->instance) : NULL;
	g_autoptr(GString) names = g_string_new("");

	EACH (struct holder, holder, holders) {
		if (strcmp(holder->file, file) != 0 || strstr(names->str, holder->name))
			continue;
		g_string_append_printf(names, "%s%s", names->len ? " and " : "", holder->name);
		if (strstr(file, "trace_pipe"))
			add_reader(&evidence->manifest, holder->name);
	}
	add_change(evidence, time, file, "opened", names->len ? names->str : NULL);
}

void changes_note(struct changes *changes, struct evidence *evidence, int64_t time)
{
	g_autoptr(GArray) notices = notices_read(&changes->notices);

	EACH (struct notice, notice, notices) {
		if (notice->file && notice->mask & IN_MODIFY)
			add_change(evidence, time, notice->file, "written", NULL);
		else if (notice->file && notice->mask & IN_OPEN && is_ring_file(notice->file))
			note_opening(changes, evidence, time, notice->file);
	}
}
