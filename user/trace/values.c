/* The fields of a record, binary or printed. */
#include "filter/fields.h"
#include "trace/layout.h"
#include "trace/page.h"

#define MOST_LAYOUTS 4
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40

/*
 * Events that do not print name=value, or whose task names could forge that. The kernel's, then trace-cmd's.
 */
static const struct printed {
	const char *events, *layout;
} layouts[] = {
	{ "sched_switch",
	  "prev_comm={prev_comm} prev_pid={#prev_pid} prev_prio={#prev_prio} prev_state={prev_state} ==> "
	  "next_comm={next_comm} next_pid={#next_pid} next_prio={#next_prio}" },
	{ "sched_switch",
	  "{prev_comm}:{#prev_pid} [{#prev_prio}] {prev_state} ==> {next_comm}:{#next_pid} [{#next_prio}]" },
	{ "sched_wak*", "comm={comm} pid={#pid} prio={#prio} target_cpu={#target_cpu}" },
	{ "sched_wak*", "{comm}:{#pid} [{#prio}] {}PU:{#target_cpu}" },
	{ "block_rq_*", "{@dev} {rwbs} {#bytes} ({cmd}) {#sector} + {#nr_sector} {}" },
	{ "block_rq_*", "{@dev} {rwbs} ({cmd}) {#sector} + {#nr_sector} {}" },
	{ "block_io_*", "{@dev} {rwbs} {#bytes} ({cmd}) {#sector} + {#nr_sector} {}" },
	{ "block_*", "{@dev} {rwbs} {#sector} + {#nr_sector} {}" },
	{ "workqueue_execute_*", "work struct {$work}: function {function}" },
	{ "workqueue_*", "work struct {$work}" },
	{ "workqueue_*", "work struct{}={$work} function={function} {}" },
	{ "workqueue_activate_work", "work struct {$work} function={function}" },
	{ "sys_enter", "NR {#id} {}" },
	{ "sys_exit", "NR {#id} = {#ret}" },
	{ "sys_exit_*", "-> {$ret}" },
	{ "sys_exit_*", "{$ret}" },
	{ "wakeup", "{#prev_pid}:{prev_prio}:{prev_state} + [{#next_cpu}] "
	            "{#next_pid}:{next_prio}:{next_state} {next_comm}" },
	{ "context_switch", "{#prev_pid}:{prev_prio}:{prev_state} ==> [{#next_cpu}] "
	                    "{#next_pid}:{next_prio}:{next_state} {next_comm}" },
	{ "timerlat", "#{#seqnum} context {context} timer_latency {#timer_latency} ns" },
	{ "osnoise", "{#runtime} {#noise} {} {#max_sample} {#hw_count} {#nmi_count} {#irq_count} "
	             "{#softirq_count} {#thread_count}" },
	{ "sample_threshold", "start {start} duration {#duration} ns {}" },
	{ "nmi_handler", "{handler} delta_ns: {#delta_ns} handled: {#handled}" },
	{ "*_noise", "{}start {start} duration {#duration} ns" },
	{ "function", "{ip} <-- {parent_ip}" },
	{ "function", "{ip} <-{parent_ip}" },
};

struct trace_field {
	enum {
		FIELD_OF_PID,
		FIELD_OF_CPU,
		FIELD_IN_RECORD,
		FIELD_IN_TEXT
	} place;
	const struct event_field *declared;
	bool swapped;

	char *name;
	bool near_end; /* nothing after it can forge it, so it is quickest found from there */
	struct {
		const char *layout;
		int index;
	} printed[MOST_LAYOUTS];
};

static void free_field(void *pointer)
{
	struct trace_field *field = pointer;

	if (field)
		g_free(field->name);
	g_free(field);
}

void event_details_free(struct event_details *details)
{
	g_clear_pointer(&details->fields, g_hash_table_unref);
	g_clear_pointer(&details->declared, g_array_unref);
	g_free(details);
}

static struct trace_field *resolve(const struct trace_event *event, const char *name)
{
	struct event_details *details = event->details;
	struct trace_field field = { FIELD_IN_TEXT, .swapped = details->swapped };
	size_t count = 0;

	if (strcmp(name, "common_pid") == 0) {
		field.place = FIELD_OF_PID;
	} else if (strcmp(name, "common_cpu") == 0) {
		field.place = FIELD_OF_CPU;
	} else if (event->format) {
		details->declared = details->declared ?: event_fields(event->format, NULL);
		field.place = FIELD_IN_RECORD;
		field.declared = find_field(details->declared, name, strlen(name));
		if (!field.declared || field.declared->generic)
			return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(layouts) && count < MOST_LAYOUTS && field.place == FIELD_IN_TEXT;
	     i++)
		if (g_pattern_match_simple(layouts[i].events, event->bare) &&
		    layout_index(layouts[i].layout, name) >= 0) {
			field.printed[count].layout = layouts[i].layout;
			field.printed[count++].index = layout_index(layouts[i].layout, name);
		}
	field.name = g_strdup(name);
	field.near_end = strcmp(event->bare, "sched_switch") == 0 && strcmp(name, "next_pid") == 0;
	return g_memdup2(&field, sizeof(field));
}

const struct trace_field *trace_field(struct trace_file *file, const struct trace_event *event,
                                      const char *name)
{
	struct event_details *details = event->details;
	void *field;

	g_mutex_lock(&file->reading->lock);
	if (!details->fields)
		details->fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_field);
	if (!g_hash_table_lookup_extended(details->fields, name, NULL, &field))
		g_hash_table_insert(details->fields, g_strdup(name), field = resolve(event, name));
	g_mutex_unlock(&file->reading->lock);
	return field;
}

char **trace_field_names(const struct trace_event *event)
{
	if (!event->format)
		return NULL;

	g_autoptr(GArray) fields = event_fields(event->format, NULL);
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	EACH (struct event_field, field, fields)
		if (!field->generic && field->offset >= COMMON_FIELDS_SIZE)
			g_strv_builder_add(names, field->name);
	return g_strv_builder_end(names);
}

static bool is_word(char character)
{
	return g_ascii_isalnum(character) || character == '_';
}

/* A value runs up to the next field, or a remark in brackets. */
static const char *end_of_value(const char *at, const char *end)
{
	for (; at < end; at++) {
		const char *word = at + 1;

		if (*at != ' ')
			continue;
		while (word < end && is_word(*word))
			word++;
		if (word < end && (*word == '=' || (*word == '[' && word == at + 1)))
			break;
	}
	return at;
}

/* name=value, or a system call's name: value, which is in hex. */
static bool find_labelled(struct slice body, const char *name, struct capture *capture)
{
	const char *end = body.start + body.size;
	size_t size = strlen(name);

	for (const char *at = body.start; size && (at = memmem(at, end - at, name, size)); at++) {
		const char *value = at + size + 1, *stop = value + 1;

		if ((at > body.start && is_word(at[-1])) || value > end)
			continue;
		if (value[-1] == '=') {
			*capture = (struct capture){ slice_between(value, end_of_value(value, end)) };
			capture->text.size -= capture->text.size && value[capture->text.size - 1] == ',';
			return true;
		}
		if (value[-1] != ':' || value == end || *value != ' ')
			continue;
		while (stop < end && !strchr(",) ", *stop))
			stop++;
		*capture = (struct capture){ slice_between(value + 1, stop), '$' };
		return true;
	}
	return false;
}

/* "... next_pid=1 next_prio=120" */
static bool find_near_end(struct slice body, struct capture *capture)
{
	const char *last = body.size ? memrchr(body.start, ' ', body.size) : NULL, *digits = last;

	while (digits && digits > body.start && g_ascii_isdigit(digits[-1]))
		digits--;
	if (!digits || digits - body.start < 9 || memcmp(digits - 9, "next_pid=", 9) != 0)
		return false;
	*capture = (struct capture){ slice_between(digits, last) };
	return true;
}

static bool find_printed(const struct trace_record *record, const struct trace_field *field,
                         struct capture *capture)
{
	struct slice body = slice_trim(record->body);
	struct capture found[MOST_CAPTURES];

	if (field->near_end && find_near_end(body, capture))
		return true;
	for (size_t i = 0; i < MOST_LAYOUTS && field->printed[i].layout; i++)
		if (layout_match(field->printed[i].layout, body, found)) {
			*capture = found[field->printed[i].index];
			return true;
		}
	return body.size && find_labelled(body, field->name, capture);
}

static bool load_field(const struct trace_record *record, const struct trace_field *field, uint64_t *value)
{
	unsigned size = field->declared->size, offset = field->declared->offset;

	if (!size || size > 8 || size & (size - 1) || offset + size > record->body.size)
		return false;
	*value = load_number((const uint8_t *)record->body.start + offset, size, field->swapped);
	return true;
}

bool trace_number(const struct trace_record *record, const struct trace_field *field, int64_t *value)
{
	struct capture capture;
	uint64_t raw;

	if (!field)
		return false;
	if (field->place == FIELD_IN_TEXT)
		return find_printed(record, field, &capture) &&
		       capture_number((struct capture){ slice_trim(capture.text), capture.type }, value);
	if (field->place != FIELD_IN_RECORD) {
		*value = field->place == FIELD_OF_PID ? record->pid : record->cpu;
		return *value >= 0;
	}
	if ((is_string(field->declared) && field->declared->type != TYPE_POINTER) ||
	    !load_field(record, field, &raw))
		return false;

	unsigned spare = 64 - 8 * field->declared->size;

	*value = field->declared->is_signed ? (int64_t)(raw << spare) >> spare : (int64_t)raw;
	return true;
}

bool trace_text(const struct trace_record *record, const struct trace_field *field, struct slice *text)
{
	struct capture capture;

	if (field && field->place == FIELD_IN_TEXT && find_printed(record, field, &capture)) {
		*text = capture.text;
		return true;
	}
	if (!field || field->place != FIELD_IN_RECORD)
		return false;

	const struct event_field *declared = field->declared;
	size_t offset = declared->offset, size = declared->size ?: SIZE_MAX;
	uint64_t location;

	if (declared->type == TYPE_LOCATED || declared->type == TYPE_RELATIVE) {
		if (!load_field(record, field, &location))
			return false;
		offset = (location & 0xffff) + (declared->type == TYPE_RELATIVE ? offset + size : 0);
		size = location >> 16 ?: SIZE_MAX;
	} else if (declared->type != TYPE_ARRAY && declared->size) {
		return false;
	}
	if (offset > record->body.size)
		return false;
	text->start = record->body.start + offset;
	text->size = strnlen(text->start, MIN(size, record->body.size - offset));
	return true;
}

struct slice trace_marker_text(struct trace_file *file, const struct trace_record *record)
{
	static const char label[] = "tracing_mark_write: "; /* trace-cmd prints it after the event's name */
	struct slice text = record->body;

	if (!file->is_text || slice_begins(text, "ip=")) {
		const char *raw =
			file->is_text ? memmem(text.start, text.size, " buf=", strlen(" buf=")) : NULL;

		if (raw)
			text = slice_between(raw + strlen(" buf="), text.start + text.size);
		else if (!trace_text(record, trace_field(file, record->event, "buf"), &text))
			text.size = 0;
	} else if (slice_begins(text, label)) {
		text = slice_between(text.start + strlen(label), text.start + text.size);
	} else if (slice_begins(text, "0xffff")) {
		/* The label's address, from a trace.dat with no symbols. */
		const char *colon =
			memmem(text.start, MIN(text.size, sizeof("0xffffffffffffffff: ") - 1), ": ", 2);

		text = colon ? slice_between(colon + 2, text.start + text.size) : text;
	}
	while (text.size && text.start[text.size - 1] == '\n')
		text.size--;
	return text;
}

enum record_context trace_context(const struct trace_file *file, const struct trace_record *record)
{
	if (is_mark(record) || (file->is_text && record->flags.size < 3))
		return CONTEXT_UNKNOWN;
	if (file->is_text)
		return record->flags.start[2] == '.'   ? CONTEXT_TASK
		       : record->flags.start[2] == 's' ? CONTEXT_SOFTIRQ
		                                       : CONTEXT_HARDIRQ;

	uint8_t flags = record->body.start[2];

	return flags & (FLAG_HARDIRQ | FLAG_NMI) ? CONTEXT_HARDIRQ
	       : flags & FLAG_SOFTIRQ            ? CONTEXT_SOFTIRQ
	                                         : CONTEXT_TASK;
}
