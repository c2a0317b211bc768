/* inotify on the files of tracefs. It opens none of them. */
#pragma once

#include <sys/inotify.h>

#include "capture/tracefs.h"

struct notices {
	int fd; /* readable when there is something to note */
	GHashTable *files;
};

struct notice {
	char *file; /* as it was named when watched; NULL for inotify's own news */
	uint32_t mask;
};

void notices_open(struct notices *notices);
void notices_close(struct notices *notices);

void notices_watch_path(struct notices *notices, const char *path, const char *name, uint32_t mask);
void notices_watch(struct notices *notices, struct tracefs_instance *instance, const char *file,
                   uint32_t mask);
/* Writes to the files that set up a capture as a whole. */
void notices_watch_settings(struct notices *notices, struct tracefs_instance *instance, uint32_t mask);

/* struct notice, oldest first. */
GArray *notices_read(struct notices *notices);
