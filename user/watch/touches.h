/* Who touches the files of a watched instance: inotify tells what, and BPF who. */
#pragma once

#include "capture/notices.h"
#include "watch/lookout.h"

struct touch {
	const char *file;
	uint32_t mask;
	const struct actor *actor; /* NULL if BPF missed it */
};

struct touch_handlers {
	void (*touched)(void *context, const struct touch *touch);
	void (*glimpsed)(void *context, const struct glimpse *glimpse);
	void *context;
};

struct touches {
	struct notices notices;
	struct ring_buffer *messages;
	struct touch_handlers handlers;
	GPtrArray *unwatched;
	GArray *actors; /* that wait for their notice */
};

#define INSTANCES_FOLDER "instances"

/* SIGIO must be blocked in every thread. */
bool touches_start(struct touches *touches, const struct lookout *lookout, struct touch_handlers handlers,
                   GError **error);
void touches_stop(struct touches *touches);

/*
 * Watches the files that start, stop and read a capture. The events' folders are many, and go to `unwatched`.
 */
void touches_watch_instance(struct touches *touches, struct tracefs_instance *instance, const GArray *cpus,
                            GHashTable *event_names);
void touches_watch_more(struct touches *touches, struct tracefs_instance *instance);

void touches_deliver_glimpses(struct touches *touches);
void touches_deliver(struct touches *touches);
