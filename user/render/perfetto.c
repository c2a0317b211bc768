#include "render/perfetto.h"

#include <string.h>

#include "latency/clues.h"
#include "render/summary.h"
#include "trace/clock.h"

/* Each CPU is a process, with an ID above every real one. */
#define FIRST_CPU_ID (8 * MB)
#define MOST_PENDING (64 * KB)

enum track {
	TRACK_GAPS,
	TRACK_TASKS,
	TRACK_EVENTS,
	TRACKS
};

struct place {
	int64_t process, thread;
};

struct column {
	char *key; /* as JSON, with the comma before it and the colon after */
	const struct trace_field *field;
};

struct lane {
	int running;
	int64_t since; /* the last switch; 0 if there was none */
	const struct interval *interval, *end;
};

struct exporter {
	FILE *out;
	GString *pending;
	GHashTable *quoted; /* JSON for names that last as long as the file, by their address */
	const struct report *report;
	struct trace_file *file;
	GPtrArray *layouts; /* by event: GArray of struct column */
	GHashTable *named_tasks;
	struct lane lanes[MOST_CPUS];
	bool begun;
};

static json_t *slice_json(struct slice text)
{
	g_autofree char *copy = g_strndup(text.start, text.size);

	return text_json(copy);
}

static void put(struct exporter *exporter, const char *text)
{
	g_string_append_len(exporter->pending, text, (gssize)strlen(text));
}

/* A record has a dozen numbers, and printf would take most of the time. */
static void put_number(struct exporter *exporter, const char *before, int64_t number, int fewest_digits)
{
	char text[sizeof("-9223372036854775808")], *end = text + sizeof(text), *start = end;

	for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	     rest || end - start < fewest_digits; rest /= 10)
		*--start = (char)('0' + rest % 10);
	if (number < 0)
		*--start = '-';
	put(exporter, before);
	g_string_append_len(exporter->pending, start, end - start);
}

/* In microseconds, which as a double would lose the nanoseconds. */
static void put_time(struct exporter *exporter, const char *key, int64_t ns)
{
	put_number(exporter, key, ns / 1000, 1);
	put_number(exporter, ".", ABS(ns % 1000), 3);
}

static void put_value(struct exporter *exporter, const char *key, json_t *value)
{
	put(exporter, key);
	append_json(exporter->pending, value, JSON_COMPACT);
	json_decref(value);
}

static char *quote(const char *text)
{
	g_autoptr(json_t) json = text_json(text);

	return json_dumps(json, JSON_ENCODE_ANY);
}

static void put_lasting(struct exporter *exporter, const char *key, const char *name)
{
	char *quoted = g_hash_table_lookup(exporter->quoted, name);

	if (!quoted)
		g_hash_table_insert(exporter->quoted, (void *)name, quoted = quote(name));
	put(exporter, key);
	put(exporter, quoted);
}

static void flush(struct exporter *exporter)
{
	fwrite(exporter->pending->str, 1, exporter->pending->len, exporter->out);
	g_string_truncate(exporter->pending, 0);
}

/* The object stays open for its name and arguments, until the next one begins. */
static void begin_event(struct exporter *exporter, char phase, struct place place, struct range times)
{
	if (exporter->pending->len > MOST_PENDING)
		flush(exporter);
	put(exporter, exporter->begun ? "},\n{\"ph\":\"" : "{\"ph\":\"");
	g_string_append_c(exporter->pending, phase);
	put_number(exporter, "\",\"pid\":", place.process, 1);
	put_number(exporter, ",\"tid\":", place.thread, 1);
	put_time(exporter, ",\"ts\":", times.from);
	if (phase == 'X')
		put_time(exporter, ",\"dur\":", times.to - times.from);
	exporter->begun = true;
}

/* `name` and `arguments` may be NULL. */
static void put_event(struct exporter *exporter, char phase, struct place place, struct range times,
                      json_t *name, json_t *arguments)
{
	begin_event(exporter, phase, place, times);
	if (name)
		put_value(exporter, ",\"name\":", name);
	if (arguments)
		put_value(exporter, ",\"args\":", arguments);
}

static struct place on_cpu(int64_t cpu, enum track track)
{
	return (struct place){ FIRST_CPU_ID + cpu * TRACKS, FIRST_CPU_ID + cpu * TRACKS + track };
}

static void put_cpu(struct exporter *exporter, const struct cpu_report *cpu)
{
	static const char *const tracks[] = { "gaps", "tasks", "events" };
	g_autofree char *title = g_strdup_printf("CPU %" PRId64, cpu->cpu);

	put_event(exporter, 'M', on_cpu(cpu->cpu, 0), (struct range){ 0 }, json_string("process_name"),
	          json_pack("{ss}", "name", title));
	for (enum track track = 0; track < TRACKS; track++)
		put_event(exporter, 'M', on_cpu(cpu->cpu, track), (struct range){ 0 },
		          json_string("thread_name"), json_pack("{ss}", "name", tracks[track]));
	EACH (struct interval, interval, cpu->intervals) {
		g_autofree char *contents =
			interval->label == LABEL_LOSSY ? gap_contents(exporter->report, interval) : NULL;
		g_autofree char *name = g_strjoin(": ", label_name(interval->label), contents, NULL);

		if (interval->label != LABEL_RETAINED)
			put_event(exporter, 'X', on_cpu(cpu->cpu, TRACK_GAPS),
			          (struct range){ interval->start, interval->end }, text_json(name), NULL);
	}
	if (cpu->intervals)
		exporter->lanes[cpu->cpu] = (struct lane){ .interval = AT(cpu->intervals, struct interval, 0),
			                                   .end = LAST(cpu->intervals, struct interval) + 1 };
}

static GArray *columns_of(struct exporter *exporter, const struct trace_event *event)
{
	if (event->index >= exporter->layouts->len)
		g_ptr_array_set_size(exporter->layouts, (int)event->index + 1);
	if (exporter->layouts->pdata[event->index])
		return exporter->layouts->pdata[event->index];

	g_auto(GStrv) names = trace_field_names(event);
	GArray *columns = g_array_new(false, true, sizeof(struct column));

	for (char **name = names; name && *name; name++) {
		g_autofree char *quoted = quote(*name);

		*APPEND(columns, struct column) =
			(struct column){ g_strconcat(",", quoted, ":", NULL),
			                 trace_field(exporter->file, event, *name) };
	}
	return exporter->layouts->pdata[event->index] = columns;
}

static void columns_free(void *columns)
{
	EACH (struct column, column, (GArray *)columns)
		g_free(column->key);
	if (columns)
		g_array_unref(columns);
}

static void put_record(struct exporter *exporter, const struct clue *clue)
{
	const struct trace_record *record = clue->record;
	const GArray *columns = columns_of(exporter, record->event);

	begin_event(exporter, 'i', on_cpu(clue->cpu, TRACK_EVENTS), (struct range){ clue->time });
	put_lasting(exporter,
	            ",\"name\":", clue->kind == CLUE_FUNCTION ? clue->call.function : record->event->name);
	put_lasting(exporter, ",\"args\":{\"common_comm\":", trace_task(exporter->file, record));
	put_number(exporter, ",\"common_pid\":", record->pid, 1);
	if (exporter->file->is_text)
		put_value(exporter, ",\"text\":", slice_json(record->body));
	EACH (struct column, column, columns) {
		struct slice text;
		int64_t number;

		if (trace_number(record, column->field, &number))
			put_number(exporter, column->key, number, 1);
		else if (trace_text(record, column->field, &text))
			put_value(exporter, column->key, slice_json(text));
	}
	put(exporter, "}");
}

/* Who ran is not known across a gap. */
static void put_switch(struct exporter *exporter, const struct clue *clue)
{
	struct lane *lane = &exporter->lanes[clue->cpu];
	bool known = lane->since && lane->running == clue->previous.pid;

	for (; lane->interval < lane->end && lane->interval->start < clue->time; lane->interval++) {
		known &= lane->interval->label != LABEL_LOSSY || lane->interval->end <= lane->since;
		if (lane->interval->end > clue->time)
			break;
	}
	if (known && clue->previous.pid)
		put_event(exporter, 'X', on_cpu(clue->cpu, TRACK_TASKS),
		          (struct range){ lane->since, clue->time }, slice_json(clue->previous.name),
		          json_pack("{si}", "pid", clue->previous.pid));
	lane->running = clue->task.pid;
	lane->since = clue->time;
}

static void put_on_task(struct exporter *exporter, const struct clue *clue, char phase, json_t *name)
{
	/* Each CPU has an idle task of its own. */
	int64_t task = clue->pid > 0 ? clue->pid : FIRST_CPU_ID - 1 - clue->cpu;

	if (g_hash_table_add(exporter->named_tasks, GINT_TO_POINTER(task)))
		put_event(exporter, 'M', (struct place){ task, task }, (struct range){ 0 },
		          json_string("thread_name"),
		          json_pack("{so}", "name", text_json(trace_task(exporter->file, clue->record))));
	put_event(exporter, phase, (struct place){ task, task }, (struct range){ clue->time }, name, NULL);
}

static void put_clue(void *context, const struct clue *clue)
{
	struct exporter *exporter = context;
	struct marker marker = clue->kind == CLUE_MARKER ? parse_marker(clue->text) : (struct marker){ 0 };

	if (clue->kind == CLUE_GAP)
		return;
	if (clue->kind == CLUE_SWITCH)
		put_switch(exporter, clue);
	if (clue->kind == CLUE_GRAPH_ENTRY || marker.kind == MARKER_BEGIN)
		put_on_task(exporter, clue, 'B',
		            marker.kind ? slice_json(marker.name) : text_json(clue->call.function));
	else if (clue->kind == CLUE_GRAPH_EXIT || marker.kind == MARKER_END)
		put_on_task(exporter, clue, 'E', NULL);
	else
		put_record(exporter, clue);
}

static bool put_trace(struct exporter *exporter, const struct examination *examination, GError **error)
{
	g_autofree char *verdict = verdict_sentence(exporter->report);
	struct decoder decoder;

	exporter->pending = g_string_new("");
	exporter->quoted = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	put_value(exporter, "{\"displayTimeUnit\":\"ns\",\"otherData\":",
	          json_pack("{ss so}", "verdict", verdict_name(exporter->report->verdict), "summary",
	                    text_json(verdict)));
	put(exporter, ",\"traceEvents\":[\n");
	EACH (struct cpu_report, cpu, exporter->report->cpus)
		put_cpu(exporter, cpu);
	exporter->layouts = g_ptr_array_new_with_free_func(columns_free);
	exporter->named_tasks = g_hash_table_new(NULL, NULL);
	decoder_init(&decoder, exporter->file);

	bool read = !exporter->file || read_clues(&decoder, examination->range, put_clue, exporter, error);

	decoder_clear(&decoder);
	g_hash_table_unref(exporter->named_tasks);
	g_ptr_array_unref(exporter->layouts);
	g_hash_table_unref(exporter->quoted);
	put(exporter, exporter->begun ? "}\n]}\n" : "]}\n");
	flush(exporter);
	g_string_free(exporter->pending, true);
	return read;
}

bool save_perfetto(const struct examination *examination, const char *path, GError **error)
{
	if (examination->report.start == UNKNOWN ||
	    !clock_traits(examination->evidence.manifest.clock).nanoseconds)
		return fail(
			error,
			"Perfetto needs times in nanoseconds, and this trace has none; record with -C mono");

	g_autofree struct exporter *exporter = g_new0(struct exporter, 1);

	exporter->report = &examination->report;
	exporter->file = examination->file;
	exporter->out = fopen(path, "we");
	if (!exporter->out)
		return fail_errno(error, "give --perfetto another file: cannot write %s", path);

	bool read = put_trace(exporter, examination, error), failed = ferror(exporter->out);

	return (!fclose(exporter->out) && !failed)
	               ? read
	               : read && fail_errno(error,
	                                    "free some space, or export less with "
	                                    "--from and --to: cannot write %s",
	                                    path);
}
