#include "watch/touches.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/host.h"

#define USED (IN_OPEN | IN_MODIFY | IN_CLOSE)
/* The kernel wakes us before it signals, and we may have taken the CPU from the task that is about to. */
#define ACTOR_WAIT_NS (50 * NS_PER_MS)
#define ACTOR_PAUSE_US 50
#define FOLDERS_AT_ONCE 64

static int take_message(void *context, void *message, size_t size)
{
	struct touches *touches = context;

	if (*(__u32 *)message == MESSAGE_GLIMPSE)
		touches->handlers.glimpsed(touches->handlers.context, message);
	else
		*APPEND(touches->actors, struct actor) = *(struct actor *)message;
	return 0;
}

bool touches_start(struct touches *touches, const struct lookout *lookout, struct touch_handlers handlers,
                   GError **error)
{
	touches->handlers = handlers;
	touches->unwatched = g_ptr_array_new_with_free_func(g_free);
	touches->actors = g_array_new(false, true, sizeof(struct actor));
	touches->messages = ring_buffer__new(bpf_map__fd(lookout->witness->skeleton->maps.messages),
	                                     take_message, touches, NULL);
	notices_open(&touches->notices);
	if (!touches->messages || fcntl(touches->notices.fd, F_SETOWN, getpid()) ||
	    fcntl(touches->notices.fd, F_SETFL, O_NONBLOCK | O_ASYNC))
		return fail_errno(error, "raise fs.inotify.max_user_instances: cannot watch tracefs");
	if (lookout->witness->skeleton->bss->instance_name[0])
		notices_watch(&touches->notices, NULL, INSTANCES_FOLDER, IN_CREATE | IN_DELETE);
	return true;
}

void touches_stop(struct touches *touches)
{
	notices_close(&touches->notices);
	g_clear_pointer(&touches->messages, ring_buffer__free);
	g_clear_pointer(&touches->unwatched, g_ptr_array_unref);
	g_clear_pointer(&touches->actors, g_array_unref);
}

static void list_event_folders(GPtrArray *folders, GHashTable *event_names)
{
	g_autoptr(GHashTable) systems = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTableIter items;
	void *item;

	g_hash_table_iter_init(&items, event_names);
	while (g_hash_table_iter_next(&items, NULL, &item)) {
		g_autofree char *file = event_file(item, "enable");
		char *folder = g_path_get_dirname(file), *system = g_path_get_dirname(folder);

		g_ptr_array_add(folders, folder);
		if (g_hash_table_contains(systems, system))
			g_free(system);
		else
			g_hash_table_add(systems, system);
	}
	g_hash_table_iter_init(&items, systems);
	while (g_hash_table_iter_next(&items, &item, NULL))
		g_ptr_array_add(folders, item);
}

void touches_watch_instance(struct touches *touches, struct tracefs_instance *instance, const GArray *cpus,
                            GHashTable *event_names)
{
	struct notices *notices = &touches->notices;

	notices_watch(notices, instance, "tracing_on", USED);
	notices_watch(notices, instance, "trace", USED);
	notices_watch(notices, instance, "trace_pipe", USED);
	EACH (struct cpu_facts, cpu, cpus) {
		g_autofree char *folder = g_strdup_printf("per_cpu/cpu%" PRId64, cpu->cpu);

		notices_watch(notices, instance, folder, USED);
	}
	notices_watch_settings(notices, instance, IN_MODIFY | IN_MASK_ADD);
	/* Writing these clears the ring, and opening them is the last chance of a glimpse. */
	notices_watch(notices, instance, "trace_clock", IN_OPEN | IN_MASK_ADD);
	notices_watch(notices, instance, "current_tracer", IN_OPEN | IN_MASK_ADD);
	g_ptr_array_set_size(touches->unwatched, 0);
	list_event_folders(touches->unwatched, event_names);
}

void touches_watch_more(struct touches *touches, struct tracefs_instance *instance)
{
	for (int i = 0; i < FOLDERS_AT_ONCE && touches->unwatched->len; i++) {
		g_autofree char *folder =
			g_ptr_array_steal_index(touches->unwatched, touches->unwatched->len - 1);

		notices_watch(&touches->notices, instance, folder, IN_MODIFY);
	}
}

void touches_deliver_glimpses(struct touches *touches)
{
	ring_buffer__consume(touches->messages);
}

/* Each notice is followed by one signal, so the two queues pair up in order. */
void touches_deliver(struct touches *touches)
{
	touches_deliver_glimpses(touches);

	size_t early = touches->actors->len;
	g_autoptr(GArray) notices = notices_read(&touches->notices);
	int64_t deadline = monotonic_ns() + ACTOR_WAIT_NS;

	if (!notices->len)
		g_array_remove_range(touches->actors, 0, early);
	while (touches->actors->len < notices->len) {
		touches_deliver_glimpses(touches);
		if (touches->actors->len >= notices->len || monotonic_ns() > deadline)
			break;
		usleep(ACTOR_PAUSE_US);
	}

	size_t paired = MIN(touches->actors->len, notices->len);

	for (size_t i = 0; i < notices->len; i++) {
		const struct notice *notice = AT(notices, struct notice, i);
		struct actor actor = i < paired ? *AT(touches->actors, struct actor, i) : (struct actor){ 0 };

		touches->handlers.touched(
			touches->handlers.context,
			&(struct touch){ notice->file ?: "", notice->mask, i < paired ? &actor : NULL });
	}
	g_array_remove_range(touches->actors, 0, paired);
}
