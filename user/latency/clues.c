#include "latency/clues.h"

#include <string.h>

#define MOST_FIELDS 5
#define MOST_HANDLERS 4096
#define MOST_DISORDER NS_PER_MS

/* prev_state; a preempted task has only a bit above these. */
#define STATE_BITS 0xff
#define STATE_UNINTERRUPTIBLE 0x2
#define STATE_DEAD 0x30
#define STATE_IDLE_BEFORE_4_14 0x402

static const struct meaning {
	const char *event;
	enum clue_kind kind;
	const char *fields[MOST_FIELDS];
} meanings[] = {
	{ "sched_switch", CLUE_SWITCH, { "next_pid", "next_comm", "prev_pid", "prev_comm", "prev_state" } },
	{ "sched_waking", CLUE_WAKING, { "pid", "comm", "target_cpu" } },
	{ "sched_wakeup", CLUE_WAKEUP, { "pid", "comm", "target_cpu" } },
	{ "sched_wakeup_new", CLUE_WAKEUP_NEW, { "pid", "comm", "target_cpu" } },
	{ "sched_migrate_task", CLUE_MIGRATION, { "pid", "comm", "dest_cpu" } },
	{ "irq_handler_entry", CLUE_INTERRUPT_ENTRY, { "name" } },
	{ "softirq_entry", CLUE_INTERRUPT_ENTRY, { "vec" } },
	{ "nmi_handler", CLUE_NMI, { "delta_ns" } },
	{ "hrtimer_start", CLUE_TIMER_START, { "softexpires", "hrtimer" } },
	{ "hrtimer_expire_entry", CLUE_TIMER_EXPIRY, { "now", "hrtimer" } },
	{ "wakeup", CLUE_TRACER_WAKEUP, { "next_pid", "next_comm" } },
	{ "context_switch", CLUE_TRACER_SWITCH, { "next_pid", "next_comm" } },
	{ "timerlat", CLUE_TIMERLAT, { "timer_latency", "seqnum", "context" } },
	{ "osnoise", CLUE_OSNOISE, { "max_sample" } },
	{ "sample_threshold", CLUE_NOISE, { "duration" } },
};

/* Each has an _entry and an _exit event. Text does not tell that most are of irq_vectors. */
static const char *const family_names[] = { "irq_handler",
	                                    "softirq",
	                                    "ipi",
	                                    "local_timer",
	                                    "reschedule",
	                                    "call_function",
	                                    "call_function_single",
	                                    "irq_work",
	                                    "x86_platform_ipi",
	                                    "spurious_apic",
	                                    "error_apic",
	                                    "thermal_apic",
	                                    "threshold_apic",
	                                    "deferred_error_apic",
	                                    NULL };

static const char *const softirq_names[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
	                                     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

struct layout {
	bool known;
	enum clue_kind kind;
	const struct trace_field *fields[MOST_FIELDS];
	struct interrupt_family *family;
};

void decoder_init(struct decoder *decoder, struct trace_file *file)
{
	*decoder = (struct decoder){ .file = file,
		                     .layouts = g_array_new(false, true, sizeof(struct layout)),
		                     .families = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
		                     .handlers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                     .softirqs = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	for (int kind = 0; kind < CLUE_KINDS; kind++)
		decoder->instances[kind] = -1;
}

void decoder_clear(struct decoder *decoder)
{
	g_clear_pointer(&decoder->layouts, g_array_unref);
	g_clear_pointer(&decoder->families, g_hash_table_unref);
	g_clear_pointer(&decoder->handlers, g_hash_table_unref);
	g_clear_pointer(&decoder->softirqs, g_hash_table_unref);
}

static struct interrupt_family *family_named(struct decoder *decoder, const char *name)
{
	struct interrupt_family *family = g_hash_table_lookup(decoder->families, name);

	if (!family) {
		family = g_new0(struct interrupt_family, 1);
		family->party = (struct party){ strcmp(name, "softirq") == 0 ? PARTY_SOFTIRQ : PARTY_HARDIRQ,
			                        0, name, decoder->serials++ };
		g_hash_table_insert(decoder->families, (char *)name, family);
	}
	return family;
}

static void lay_out(struct decoder *decoder, const struct trace_event *event, struct layout *layout)
{
	static const enum clue_kind by_record[] = { [RECORD_MARKER] = CLUE_MARKER,
		                                    [RECORD_FUNCTION] = CLUE_FUNCTION,
		                                    [RECORD_GRAPH_ENTRY] = CLUE_GRAPH_ENTRY,
		                                    [RECORD_GRAPH_EXIT] = CLUE_GRAPH_EXIT,
		                                    [RECORD_STACK] = CLUE_STACK,
		                                    [RECORD_TRACER] = CLUE_OTHER };

	*layout = (struct layout){ .known = true, .kind = by_record[event->kind] };
	for (const char *const *name = family_names; *name; name++) {
		const char *edge = g_str_has_prefix(event->bare, *name) ? event->bare + strlen(*name) : "";

		if (strcmp(edge, "_entry") == 0 || strcmp(edge, "_exit") == 0) {
			layout->kind =
				strcmp(edge, "_entry") == 0 ? CLUE_INTERRUPT_ENTRY : CLUE_INTERRUPT_EXIT;
			layout->family = family_named(decoder, *name);
		}
	}
	for (const struct meaning *meaning = meanings; meaning < meanings + G_N_ELEMENTS(meanings);
	     meaning++) {
		if (strcmp(event->bare, meaning->event) != 0)
			continue;
		layout->kind = meaning->kind;
		for (int i = 0; i < MOST_FIELDS && meaning->fields[i]; i++)
			layout->fields[i] = trace_field(decoder->file, event, meaning->fields[i]);
	}
	if (layout->kind == CLUE_NMI)
		layout->family = family_named(decoder, "NMI");
}

static bool read_int(const struct trace_record *record, const struct trace_field *field, int limit,
                     int *value)
{
	int64_t number;

	if (!trace_number(record, field, &number) || number < 0 || number >= limit)
		return false;
	*value = (int)number;
	return true;
}

static bool read_task(const struct trace_record *record, const struct trace_field *const *fields,
                      struct named_pid *task)
{
	if (!trace_text(record, fields[1], &task->name))
		task->name = (struct slice){ "", 0 };
	return read_int(record, fields[0], INT32_MAX, &task->pid);
}

/* Letters other than these differ between kernels and trace-cmd, but all of them mean asleep. */
static bool read_departure(const struct trace_record *record, const struct trace_field *field,
                           enum departure *departure)
{
	struct slice word;
	int64_t state;

	if (trace_number(record, field, &state)) {
		bool counts_as_load = state & STATE_UNINTERRUPTIBLE && state != STATE_IDLE_BEFORE_4_14;

		*departure = !(state & STATE_BITS) ? PREEMPTED
		             : state & STATE_DEAD  ? DIES
		             : counts_as_load      ? SLEEPS_UNINTERRUPTIBLY
		                                   : SLEEPS;
		return true;
	}
	if (!trace_text(record, field, &word) || !word.size)
		return false;
	*departure = *word.start == 'R'                                          ? PREEMPTED
	             : *word.start == 'X' || *word.start == 'Z'                  ? DIES
	             : *word.start == 'D' && !memchr(word.start, 'N', word.size) ? SLEEPS_UNINTERRUPTIBLY
	                                                                         : SLEEPS;
	return true;
}

static const struct party *name_interrupt(struct decoder *decoder, const struct trace_record *record,
                                          const struct layout *layout)
{
	const struct party *nameless = &layout->family->party;
	GHashTable *parties = nameless->kind == PARTY_SOFTIRQ ? decoder->softirqs : decoder->handlers;
	const char *name = NULL;
	struct slice text;
	int vector;

	if (nameless->kind == PARTY_SOFTIRQ) {
		if (read_int(record, layout->fields[0], G_N_ELEMENTS(softirq_names), &vector))
			name = softirq_names[vector];
	} else if (g_hash_table_size(parties) < MOST_HANDLERS &&
	           trace_text(record, layout->fields[0], &text)) {
		name = trace_intern(decoder->file, text);
	}
	if (!name)
		return nameless;

	struct party *party = g_hash_table_lookup(parties, name);

	if (!party) {
		party = g_new(struct party, 1);
		*party = (struct party){ nameless->kind, 0, name, decoder->serials++ };
		g_hash_table_insert(parties, (char *)name, party);
	}
	return party;
}

/* A third context, the return to user space, is neither. */
static bool read_context(const struct trace_record *record, const struct trace_field *field, bool *in_thread)
{
	struct slice word;
	int64_t context;

	if (trace_number(record, field, &context)) {
		*in_thread = context == 1;
		return *in_thread || context == 0;
	}
	if (!trace_text(record, field, &word))
		return false;
	*in_thread = skip_word(&word, "thread");
	return *in_thread || skip_word(&word, "irq");
}

static bool decode(struct decoder *decoder, const struct layout *layout, struct clue *clue)
{
	const struct trace_field *const *fields = layout->fields;
	const struct trace_record *record = clue->record;

	clue->family = layout->family;
	switch (layout->kind) {
	case CLUE_SWITCH:
		return read_task(record, fields, &clue->task) &&
		       read_task(record, fields + 2, &clue->previous) &&
		       read_departure(record, fields[4], &clue->departure);
	case CLUE_WAKING:
	case CLUE_WAKEUP:
	case CLUE_WAKEUP_NEW:
	case CLUE_MIGRATION:
		if (!read_int(record, fields[2], MOST_CPUS, &clue->target_cpu))
			clue->target_cpu = -1;
		return read_task(record, fields, &clue->task);
	case CLUE_TRACER_WAKEUP:
	case CLUE_TRACER_SWITCH:
		return read_task(record, fields, &clue->task);
	case CLUE_INTERRUPT_ENTRY:
		clue->interrupt = name_interrupt(decoder, record, layout);
		return true;
	case CLUE_INTERRUPT_EXIT:
		decoder->has_interrupts = true;
		return true;
	case CLUE_MARKER:
		clue->text = trace_marker_text(decoder->file, record);
		return true;
	case CLUE_FUNCTION:
	case CLUE_GRAPH_ENTRY:
	case CLUE_GRAPH_EXIT:
		clue->call = trace_call(decoder->file, record);
		return clue->call.function || layout->kind == CLUE_GRAPH_EXIT;
	case CLUE_TIMERLAT:
		if (!read_context(record, fields[2], &clue->in_thread))
			return false;
		G_GNUC_FALLTHROUGH;
	case CLUE_TIMER_START:
	case CLUE_TIMER_EXPIRY:
	case CLUE_NMI:
	case CLUE_OSNOISE:
	case CLUE_NOISE:
		if (!trace_number(record, fields[1], &clue->timer))
			clue->timer = UNKNOWN;
		return trace_number(record, fields[0], &clue->value) && clue->value >= 0 &&
		       (layout->kind != CLUE_OSNOISE || clue->value < INT64_MAX / NS_PER_S);
	default:
		return true;
	}
}

static enum clue_kind recognise(struct decoder *decoder, struct clue *clue)
{
	const struct trace_record *record = clue->record;

	if (is_mark(record))
		return CLUE_GAP;
	if (record->event->index >= decoder->layouts->len)
		g_array_set_size(decoder->layouts, record->event->index + 1);

	struct layout *layout = AT(decoder->layouts, struct layout, record->event->index);

	if (!layout->known)
		lay_out(decoder, record->event, layout);
	if (layout->kind == CLUE_OTHER)
		return CLUE_OTHER;
	if (decoder->instances[layout->kind] < 0)
		decoder->instances[layout->kind] = record->instance;
	if (decoder->instances[layout->kind] != record->instance) {
		decoder->repeats_skipped = true;
		return CLUE_OTHER;
	}
	return decode(decoder, layout, clue) ? layout->kind : CLUE_OTHER;
}

bool read_clues(struct decoder *decoder, struct range range, clue_function *take_clue, void *context,
                GError **error)
{
	struct trace_cursor *cursor = trace_read_merged(decoder->file);
	struct clue *clue = &decoder->clue;

	clue->time = 0;
	for (const struct trace_record *record; (record = trace_next(cursor));) {
		if (record->time != UNKNOWN && (record->time < range.from || record->time > range.to))
			continue;
		if (record->cpu >= MOST_CPUS || (record->cpu < 0 && !is_mark(record)))
			continue;
		clue->record = record;
		clue->time = is_mark(record) ? clue->time : MAX(clue->time, record->time);
		clue->late = !is_mark(record) && record->time != UNKNOWN &&
		             clue->time - record->time > MOST_DISORDER;
		clue->cpu = record->cpu;
		clue->pid = record->pid;
		clue->kind = recognise(decoder, clue);
		take_clue(context, clue);
	}
	return trace_finish(cursor, error);
}
