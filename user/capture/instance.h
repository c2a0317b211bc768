/*
 * A tracefs instance of our own. A locked file under /run names it for as long as its owner lives, which
 * tells a leftover from someone else's instance and from one in use.
 */
#pragma once

#include "capture/tracefs.h"

struct instance {
	struct tracefs_instance *tracefs;
	char *name;
	int lease;
};

bool instance_name_is_valid(const char *name);
/* Refuses one that exists. A NULL name picks a new one. */
bool instance_create(struct instance *instance, const char *name, GError **error);
/* In place of an instance. It refuses one that is in use, and instance_remove restores its settings. */
bool instance_borrow_top_level(struct instance *instance, GError **error);
/*
 * If another process holds it open, stops it and leaves a process that removes it later. Returns whether it
 * is gone.
 */
bool instance_remove(struct instance *instance);

/* Waits until every tracepoint that is running now has finished, in whichever task. */
bool wait_for_tracepoints(GError **error);

#define TOP_LEVEL_NAME "(the top level)"

/*
 * The names of our instances whose owner is dead. With `remove`, those that could not be removed go to *busy.
 */
char **find_leftovers(bool remove, char ***busy);
