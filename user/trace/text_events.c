#include "trace/text_events.h"

#include "trace/layout.h"
#include "trace/page.h"

#define LONGEST_NAME 200

void text_events_init(struct text_events *events, struct trace_file *file)
{
	events->file = file;
	events->spellings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	events->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void text_events_clear(struct text_events *events)
{
	g_clear_pointer(&events->spellings, g_hash_table_unref);
	g_clear_pointer(&events->by_name, g_hash_table_unref);
}

static struct trace_event *named_event(struct text_events *events, const char *system, const char *bare)
{
	struct trace_event *event = g_hash_table_lookup(events->by_name, bare);

	if (!event) {
		event = add_event(events->file, system, bare, NULL);
		g_hash_table_insert(events->by_name, g_strdup(bare), event);
	}
	return event;
}

static const struct trace_event *tracer_event(struct text_events *events, const char *name)
{
	return named_event(events, "ftrace", name);
}

const struct trace_event *add_call_event(struct text_events *events, enum record_kind kind)
{
	static const char *const names[] = { [RECORD_FUNCTION] = "function",
		                             [RECORD_GRAPH_ENTRY] = "funcgraph_entry",
		                             [RECORD_GRAPH_EXIT] = "funcgraph_exit" };

	return events->calls[kind] = tracer_event(events, names[kind]);
}

/*
 * The kernel prints a system call as sys_read(... and sys_read -> ..., and a marker under the writer's name.
 */
static struct trace_event *event_spelled(struct text_events *events, struct slice spelled)
{
	static const char *const ftrace_own[] = { "function",       "funcgraph_entry",
		                                  "funcgraph_exit", "kernel_stack",
		                                  "user_stack",     "print",
		                                  "bprint",         "bputs",
		                                  "wakeup",         "context_switch",
		                                  "timerlat",       "osnoise",
		                                  "hwlat",          NULL };
	g_autofree char *name = g_strndup(spelled.start, spelled.size - 1);
	char after = spelled.start[spelled.size - 1];

	if (after != ':') {
		g_autofree char *call =
			g_strconcat(after == '(' ? "sys_enter_" : "sys_exit_", name + strlen("sys_"), NULL);

		return named_event(events, "syscalls", call);
	}
	if (strcmp(name, "tracing_mark_write") == 0 || strcmp(name, "0") == 0)
		return named_event(events, "ftrace", "print");
	return named_event(events, g_strv_contains(ftrace_own, name) ? "ftrace" : NULL, name);
}

static struct spelling *learn(struct text_events *events, struct slice spelled)
{
	g_autofree char *key = g_strndup(spelled.start, spelled.size);
	struct spelling *spelling = g_hash_table_lookup(events->spellings, key);

	if (spelling || g_hash_table_size(events->spellings) >= MOST_EVENTS)
		return spelling;
	spelling = g_malloc(sizeof(*spelling) + spelled.size + 1);
	spelling->event = event_spelled(events, spelled);
	spelling->follower = NULL;
	spelling->size = spelled.size;
	spelling->plain = !g_ascii_isdigit(*key) && key[spelled.size - 1] != ' ';
	g_hash_table_insert(events->spellings, memcpy(spelling->text, key, spelled.size + 1), spelling);
	return spelling;
}

static const struct trace_event *step_over(struct text_events *events, struct slice *text,
                                           struct spelling *spelling)
{
	size_t size = spelling->size;

	while (size < text->size && text->start[size] == ' ')
		size++;
	*text = (struct slice){ text->start + size, text->size - size };
	events->last = spelling;
	return spelling->event;
}

static const struct trace_event *take_spelled(struct text_events *events, struct slice *text, size_t size)
{
	const uint8_t *start = (const uint8_t *)text->start;
	uint64_t hash = size < 8 ? (uint64_t)start[0] << 8 | start[size - 2]
	                         : load64(start) * 31 + load64(start + size - 8);
	struct spelling **slot =
		&events->recent[((hash + size) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % SPELLING_SLOTS];

	if (G_UNLIKELY(!*slot || (*slot)->size != size || memcmp((*slot)->text, start, size) != 0))
		*slot = learn(events, (struct slice){ text->start, size });
	if (!*slot)
		return NULL;
	if (events->last)
		events->last->follower = *slot;
	return step_over(events, text, *slot);
}

static const char *name_of_unlabelled(struct slice text)
{
	static const char *const layouts[][2] = {
		{ "<stack trace>", "kernel_stack" },     { "<user stack trace>", "user_stack" },
		{ "{#}:{}:{} + [{#}] {}", "wakeup" },    { "{#}:{}:{} ==> [{#}] {}", "context_switch" },
		{ "#{#} context {}", "timerlat" },       { "#{#} inner/outer{}", "hwlat" },
		{ "{#} {#} {#}.{#} {#} {}", "osnoise" },
	};
	struct capture found[MOST_CAPTURES];

	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (layout_match(layouts[i][0], slice_trim(text), found))
			return layouts[i][1];
	return "unknown";
}

/* The text lies within a NUL-terminated line. */
static size_t name_size(struct slice text)
{
	size_t size = strcspn(text.start, ":( ");

	return MIN(size, text.size);
}

static bool is_label(struct slice text, size_t size)
{
	return size && size <= LONGEST_NAME && size < text.size && text.start[size] == ':' &&
	       (!g_ascii_isdigit(*text.start) ||
	        (size == 1 && slice_begins(text, "0: ") && !g_ascii_isdigit(text.start[3])));
}

static bool is_system_call(struct slice text, size_t size)
{
	return slice_begins(text, "sys_") && size <= LONGEST_NAME && size < text.size &&
	       (text.start[size] == '(' || g_str_has_prefix(text.start + size, " -> "));
}

const struct trace_event *take_event(struct text_events *events, struct slice *text)
{
	struct spelling *expected = events->last ? events->last->follower : NULL;

	if (expected && expected->plain && expected->size <= text->size &&
	    memcmp(expected->text, text->start, expected->size) == 0)
		return step_over(events, text, expected);

	size_t size = name_size(*text);
	const char *after = text->start + size;

	if (G_LIKELY(is_label(*text, size) || is_system_call(*text, size)))
		return take_spelled(events, text, size + 1);
	if (size &&
	    (g_ascii_isalpha(*text->start) || *text->start == '_' || slice_begins(*text, "0x") ||
	     slice_is(*text, "0")) &&
	    (*after != ' ' || after[1] == '<' || after[1] == '[' || !after[1]))
		return call_event(events, RECORD_FUNCTION);
	return tracer_event(events, name_of_unlabelled(*text));
}

const struct trace_event *take_commented_event(struct text_events *events, struct slice *text)
{
	size_t size = name_size(*text);

	if ((is_label(*text, size) && text->start[size + 1] == ' ' && !memchr(text->start, '|', size)) ||
	    is_system_call(*text, size))
		return take_spelled(events, text, size + 1);

	const char *name = name_of_unlabelled(*text);

	return tracer_event(events,
	                    strcmp(name, "unknown") == 0 || strcmp(name, "osnoise") == 0 ? "print" : name);
}
