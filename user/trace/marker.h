/* What COMMAND wrote to trace_marker, as the ring holds it. */
#pragma once

#include "base/text.h"
#include "trace/page.h"

#define MARKER_TYPE 5 /* TRACE_PRINT, which has had this number since ftrace began */
#define MARKER_TEXT_OFFSET 16

/* As much of its text as fits. */
static inline struct phrase marker_head(const struct record *record)
{
	struct phrase head = { "" };

	if (record->size > MARKER_TEXT_OFFSET)
		memcpy(head.text, record->data + MARKER_TEXT_OFFSET,
		       MIN(record->size - MARKER_TEXT_OFFSET, sizeof(head.text) - 1));
	return head;
}

/* Adds the N of "ops=N" to a total that begins UNKNOWN. */
static inline void add_operations(int64_t *total, const char *text)
{
	const char *rest;
	int64_t operations;

	if (g_str_has_prefix(text, "ops=") && parse_decimal(text + 4, 1, &operations, &rest) &&
	    (!*rest || g_ascii_isspace(*rest)))
		*total = positive(*total) + operations;
}
