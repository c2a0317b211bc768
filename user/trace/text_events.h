/* Which event a line of text is, from how the part after its time begins. */
#pragma once

#include "trace/reading.h"

#define SPELLING_SLOTS 4096

struct spelling {
	struct trace_event *event;
	struct spelling *follower; /* what came after it the last time */
	size_t size;
	bool plain;  /* it is an event's name whatever follows it */
	char text[]; /* the name as printed, and the character after it */
};

struct text_events {
	struct trace_file *file;
	GHashTable *spellings, *by_name;
	const struct trace_event *calls[RECORD_GRAPH_EXIT + 1];
	struct spelling *last, *recent[SPELLING_SLOTS];
};

void text_events_init(struct text_events *events, struct trace_file *file);
void text_events_clear(struct text_events *events);
const struct trace_event *add_call_event(struct text_events *events, enum record_kind kind);

/* The event of RECORD_FUNCTION, RECORD_GRAPH_ENTRY or RECORD_GRAPH_EXIT. */
static inline const struct trace_event *call_event(struct text_events *events, enum record_kind kind)
{
	return events->calls[kind] ?: add_call_event(events, kind);
}

/* Steps over the name, if the text begins with one. NULL past the limit of events. */
const struct trace_event *take_event(struct text_events *events, struct slice *text);
/* The same for a function_graph comment, which holds an event or else a marker. */
const struct trace_event *take_commented_event(struct text_events *events, struct slice *text);
