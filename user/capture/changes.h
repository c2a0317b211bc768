/* Notices what other processes do to the instance. The counts prove a loss; this only names its cause. */
#pragma once

#include "capture/tracefs.h"
#include "evidence/evidence.h"

struct changes {
	int fd; /* readable when there is something to note */
	GHashTable *files;
	size_t searches;
};

void changes_watch(struct changes *changes, struct tracefs_instance *instance,
                   const struct evidence *evidence);
void changes_note(struct changes *changes, struct evidence *evidence, int64_t time);
void changes_close(struct changes *changes);

void add_change(struct evidence *evidence, int64_t time, const char *file, const char *action,
                const char *by);
