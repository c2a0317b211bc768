/* Who reads a watched ring, and whether two of them compete for its records. */
#pragma once

#include "capture/holders.h"

#define EVERY_CPU (-1)

struct consumer {
	int64_t pid, cpu;
	char *file;
	bool in_command, rival;
};

struct readers {
	GArray *consumers; /* that have a consuming file open */
	bool command_consumed;
};

/* Returns whether it is a second consumer. `in_command` is false throughout if there is no COMMAND. */
bool readers_open(struct readers *readers, const char *file, int64_t pid, bool in_command);
void readers_close(struct readers *readers, const char *file, int64_t pid);
bool readers_contest(const struct readers *readers, int64_t cpu);
void readers_clear(struct readers *readers);
