#include "render/perfetto.h"

#include <string.h>

#include "latency/clues.h"
#include "render/summary.h"
#include "trace/clock.h"

/* Each CPU is a process, with an ID above every real one. */
#define FIRST_CPU_ID (8 * MB)

enum track {
	TRACK_GAPS,
	TRACK_TASKS,
	TRACK_EVENTS,
	TRACKS
};

struct column {
	json_t *name;
	const struct trace_field *field;
};

struct lane {
	int running;
	int64_t since; /* the last switch; 0 if there was none */
	const struct interval *interval, *end;
};

struct export
{
	FILE *out;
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

static void put_value(struct export *export, const char *key, json_t *value)
{
	char text[4 * KB];
	size_t size = json_dumpb(value, text, sizeof(text), JSON_ENCODE_ANY | JSON_COMPACT);

	fputs(key, export->out);
	if (size <= sizeof(text))
		fwrite(text, 1, size, export->out);
	else
		json_dumpf(value, export->out, JSON_ENCODE_ANY | JSON_COMPACT);
	json_decref(value);
}

/*
 * Times are in microseconds, and as doubles they would lose the nanoseconds. `name` and `arguments` may be
 * NULL.
 */
static void put_event(struct export *export, char phase, int64_t process, int64_t thread, struct range times,
                      json_t *name, json_t *arguments)
{
	fprintf(export->out,
	        "%s{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":%" PRId64 ".%03d",
	        export->begun ? ",\n" : "", phase, process, thread, times.from / 1000,
	        (int)(times.from % 1000));
	if (phase == 'X')
		fprintf(export->out, ",\"dur\":%" PRId64 ".%03d", (times.to - times.from) / 1000,
		        (int)((times.to - times.from) % 1000));
	if (name)
		put_value(export, ",\"name\":", name);
	if (arguments)
		put_value(export, ",\"args\":", arguments);
	fputc('}', export->out);
	export->begun = true;
}

static void put_on_cpu(struct export *export, char phase, int64_t cpu, enum track track, struct range times,
                       json_t *name, json_t *arguments)
{
	put_event(export, phase, FIRST_CPU_ID + cpu * TRACKS, FIRST_CPU_ID + cpu * TRACKS + track, times,
	          name, arguments);
}

static void put_cpu(struct export *export, const struct cpu_report *cpu)
{
	static const char *const tracks[] = { "gaps", "tasks", "events" };
	g_autofree char *title = g_strdup_printf("CPU %" PRId64, cpu->cpu);

	put_on_cpu(export, 'M', cpu->cpu, 0, (struct range){ 0 }, json_string("process_name"),
	           json_pack("{ss}", "name", title));
	for (enum track track = 0; track < TRACKS; track++)
		put_on_cpu(export, 'M', cpu->cpu, track, (struct range){ 0 }, json_string("thread_name"),
		           json_pack("{ss}", "name", tracks[track]));
	EACH (struct interval, interval, cpu->intervals) {
		g_autofree char *contents =
			interval->label == LABEL_LOSSY ? gap_contents(export->report, interval) : NULL;
		g_autofree char *name = g_strjoin(": ", label_name(interval->label), contents, NULL);

		if (interval->label != LABEL_RETAINED)
			put_on_cpu(export, 'X', cpu->cpu, TRACK_GAPS,
			           (struct range){ interval->start, interval->end }, text_json(name), NULL);
	}
	if (cpu->intervals)
		export->lanes[cpu->cpu] = (struct lane){ .interval = AT(cpu->intervals, struct interval, 0),
			                                 .end = LAST(cpu->intervals, struct interval) + 1 };
}

static GArray *columns_of(struct export *export, const struct trace_event *event)
{
	if (event->index >= export->layouts->len)
		g_ptr_array_set_size(export->layouts, (int)event->index + 1);
	if (export->layouts->pdata[event->index])
		return export->layouts->pdata[event->index];

	g_auto(GStrv) names = trace_field_names(event);
	GArray *columns = g_array_new(false, true, sizeof(struct column));

	for (char **name = names; name && *name; name++)
		*APPEND(columns, struct column) =
			(struct column){ text_json(*name), trace_field(export->file, event, *name) };
	return export->layouts->pdata[event->index] = columns;
}

static void columns_free(void *columns)
{
	EACH (struct column, column, (GArray *)columns)
		json_decref(column->name);
	if (columns)
		g_array_unref(columns);
}

static json_t *fields_json(struct export *export, const struct trace_record *record)
{
	json_t *fields = json_pack("{so si}", "common_comm", text_json(trace_task(export->file, record)),
	                           "common_pid", record->pid);
	const GArray *columns = columns_of(export, record->event);

	if (export->file->is_text)
		json_object_set_new(fields, "text", slice_json(record->body));
	EACH (struct column, column, columns) {
		struct slice text;
		int64_t number;

		if (trace_number(record, column->field, &number))
			json_object_set_new(fields, json_string_value(column->name), json_integer(number));
		else if (trace_text(record, column->field, &text))
			json_object_set_new(fields, json_string_value(column->name), slice_json(text));
	}
	return fields;
}

/* Who ran is not known across a gap. */
static void put_switch(struct export *export, const struct clue *clue)
{
	struct lane *lane = &export->lanes[clue->cpu];
	bool known = lane->since && lane->running == clue->previous.pid;

	for (; lane->interval < lane->end && lane->interval->start < clue->time; lane->interval++) {
		known &= lane->interval->label != LABEL_LOSSY || lane->interval->end <= lane->since;
		if (lane->interval->end > clue->time)
			break;
	}
	if (known && clue->previous.pid)
		put_on_cpu(export, 'X', clue->cpu, TRACK_TASKS, (struct range){ lane->since, clue->time },
		           slice_json(clue->previous.name), json_pack("{si}", "pid", clue->previous.pid));
	lane->running = clue->task.pid;
	lane->since = clue->time;
}

static void put_on_task(struct export *export, const struct clue *clue, char phase, json_t *name)
{
	/* Each CPU has an idle task of its own. */
	int64_t task = clue->pid > 0 ? clue->pid : FIRST_CPU_ID - 1 - clue->cpu;

	if (g_hash_table_add(export->named_tasks, GINT_TO_POINTER(task)))
		put_event(export, 'M', task, task, (struct range){ 0 }, json_string("thread_name"),
		          json_pack("{so}", "name", text_json(trace_task(export->file, clue->record))));
	put_event(export, phase, task, task, (struct range){ clue->time }, name, NULL);
}

static void put_clue(void *context, const struct clue *clue)
{
	struct export *export = context;
	struct marker marker = clue->kind == CLUE_MARKER ? parse_marker(clue->text) : (struct marker){ 0 };

	if (clue->kind == CLUE_GAP)
		return;
	if (clue->kind == CLUE_SWITCH)
		put_switch(export, clue);
	if (clue->kind == CLUE_GRAPH_ENTRY || marker.kind == MARKER_BEGIN)
		put_on_task(export, clue, 'B',
		            marker.kind ? slice_json(marker.name) : text_json(clue->call.function));
	else if (clue->kind == CLUE_GRAPH_EXIT || marker.kind == MARKER_END)
		put_on_task(export, clue, 'E', NULL);
	else
		put_on_cpu(export, 'i', clue->cpu, TRACK_EVENTS, (struct range){ clue->time },
		           text_json(clue->kind == CLUE_FUNCTION ? clue->call.function
		                                                 : clue->record->event->name),
		           fields_json(export, clue->record));
}

static bool put_trace(struct export *export, const struct examination *examination, GError **error)
{
	g_autofree char *verdict = verdict_sentence(export->report);
	struct decoder decoder;

	put_value(export, "{\"displayTimeUnit\":\"ns\",\"otherData\":",
	          json_pack("{ss so}", "verdict", verdict_name(export->report->verdict), "summary",
	                    text_json(verdict)));
	fputs(",\"traceEvents\":[\n", export->out);
	EACH (struct cpu_report, cpu, export->report->cpus)
		put_cpu(export, cpu);
	export->layouts = g_ptr_array_new_with_free_func(columns_free);
	export->named_tasks = g_hash_table_new(NULL, NULL);
	decoder_init(&decoder, export->file);

	bool read = !export->file || read_clues(&decoder, examination->range, put_clue, export, error);

	decoder_clear(&decoder);
	g_hash_table_unref(export->named_tasks);
	g_ptr_array_unref(export->layouts);
	fputs("\n]}\n", export->out);
	return read;
}

bool save_perfetto(const struct examination *examination, const char *path, GError **error)
{
	if (examination->report.start == UNKNOWN ||
	    !clock_traits(examination->evidence.manifest.clock).nanoseconds)
		return fail(
			error,
			"Perfetto needs times in nanoseconds, and this trace has none; record with -C mono");

	g_autofree struct export *export = g_new0(struct export, 1);

	export->report = &examination->report;
	export->file = examination->file;
	export->out = fopen(path, "we");
	if (!export->out)
		return fail_errno(error, "give --perfetto another file: cannot write %s", path);

	bool read = put_trace(export, examination, error), failed = ferror(export->out);

	return (!fclose(export->out) && !failed) ? read
	                                         : read && fail_errno(error,
	                                                              "free some space, or export less with "
	                                                              "--from and --to: cannot write %s",
	                                                              path);
}
