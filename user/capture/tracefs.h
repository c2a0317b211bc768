/* The way into tracefs. A NULL instance is the top level. */
#pragma once

#include <tracefs.h>

#include "base/base.h"

/* Where tracefs is not mounted, mounts it outside the file tree, so that it goes away with the process. */
bool tracefs_reach(GError **error);

char *tracefs_path(struct tracefs_instance *instance, const char *file);
/* NULL if it cannot be read. */
char *tracefs_read(struct tracefs_instance *instance, const char *file);
char *tracefs_read_line(struct tracefs_instance *instance, const char *file);
bool tracefs_write(struct tracefs_instance *instance, const char *file, const char *text, GError **error);
int tracefs_open(struct tracefs_instance *instance, const char *file, int flags);

char *cpu_file(int64_t cpu, const char *file);
/* `event` is system:event. */
char *event_file(const char *event, const char *file);
