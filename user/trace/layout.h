/*
 * Matches a printed line against a layout. {name} stands for any text, {#name} for a decimal number, {$name}
 * for a hex one and {@name} for a device's "major,minor". A space stands for one or more. The whole text must
 * match.
 */
#pragma once

#include "trace/reading.h"

#define MOST_CAPTURES 10

struct capture {
	struct slice text;
	char type; /* '#', '$', '@', or 0 */
};

/* The captures are in the order of the layout. */
bool layout_match(const char *layout, struct slice text, struct capture *captures);
/* The place of a name among the captures, or -1. */
int layout_index(const char *layout, const char *name);
/* A capture with no type is decimal, or hex after 0x. */
bool capture_number(struct capture capture, int64_t *value);
