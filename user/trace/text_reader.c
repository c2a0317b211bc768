#include "trace/text_reader.h"

#include <errno.h>

#include "trace/clock.h"
#include "trace/sniff.h"
#include "trace/text_events.h"
#include "trace/text_line.h"
#include "trace/text_notes.h"

/* A systrace page has its viewer, and a kernel log its boot, before the first record. */
#define LONGEST_PREAMBLE (32 * MB)
#define USUAL_DASH 16
#define LINES_COMPARED 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define GRAPH_RULE " -----------------" /* longer than any task's name */
#define PAGE_LINE_END "\\n\\"

struct running {
	int pid;
	const char *task;
};

/* What starts anew with each pass. */
struct pass {
	struct trace_record record;
	bool exit_due; /* the second half of a leaf call */
	struct heads heads;
	int marked_instance; /* trace-cmd names the instance before a mark, and then not before its record */
	int64_t line_number, preamble, strays, first_stray;
	bool bare; /* the last function_graph line had neither task nor flags */
	bool recognized, any_record, graph, in_data, cut;
};

struct text_reader {
	struct trace_file *file;
	struct source *source;
	struct text_events events;
	struct pass pass;
	struct running *running; /* by CPU, for function_graph without its task column */
	int wanted;              /* the instance that was asked for, once it has been met; or -1 */
	bool is_page, cut;
	bool fresh, unread; /* no cursor has had this pass; the record that was read ahead is still due */
};

static int instance_of(struct text_reader *reader, struct slice prefix)
{
	prefix = slice_trim(prefix);
	if (!prefix.size || prefix.start[prefix.size - 1] != ':')
		return 0;
	return find_or_add_instance(reader->file, (struct slice){ prefix.start, prefix.size - 1 });
}

static void take_first_record(struct text_reader *reader, int64_t time, int64_t resolution)
{
	struct trace_file *file = reader->file;
	struct trace_instance *top = AT(file->instances, struct trace_instance, 0);

	reader->pass.recognized = reader->pass.any_record = true;
	reader->pass.strays = 0;
	file->timed = time != UNKNOWN;
	file->resolution = MAX(resolution, 1);
	if (file->timed && !resolution && strcmp(top->clock, CLOCK_UNNAMED) == 0) {
		g_free(top->clock);
		top->clock = g_strdup(CLOCK_UNNAMED_TICKS);
	}
}

INLINE void take_columns(struct text_reader *reader, const struct columns *columns)
{
	struct pass *pass = &reader->pass;
	struct trace_record *record = &pass->record;

	if (G_UNLIKELY(!pass->any_record))
		take_first_record(reader, columns->time, columns->resolution);
	if (G_UNLIKELY(pass->strays)) {
		reader->file->first_stray_line =
			reader->file->stray_lines ? reader->file->first_stray_line : pass->first_stray;
		reader->file->stray_lines += take(&pass->strays, INT64_MAX);
	}
	record->time = !reader->file->timed       ? UNKNOWN
	               : columns->time == UNKNOWN ? record->time
	                                          : columns->time;
	record->cpu = columns->cpu;
	record->pid = columns->pid;
	record->task = columns->task;
	record->flags = columns->flags;
	record->instance = G_LIKELY(!columns->prefix.size) ? pass->marked_instance
	                                                   : instance_of(reader, columns->prefix);
	pass->marked_instance = 0;
	record->depth = -1;
}

INLINE void take_step(struct text_reader *reader, struct graph_step step)
{
	struct trace_record *record = &reader->pass.record;

	record->body = step.text;
	if (step.shape == GRAPH_COMMENT) {
		record->event = take_commented_event(&reader->events, &record->body);
		return;
	}
	record->event = call_event(&reader->events,
	                           step.shape == GRAPH_EXIT ? RECORD_GRAPH_EXIT : RECORD_GRAPH_ENTRY);
	record->depth = step.depth;
	record->duration = step.duration;
	reader->pass.exit_due = step.shape == GRAPH_LEAF;
}

enum outcome {
	NOT_THIS,
	NO_RECORD,
	A_RECORD
};

static enum outcome read_usual_line(struct text_reader *reader, const char *line, const char *end)
{
	struct trace_record *record = &reader->pass.record;
	struct columns columns;

	if (!parse_columns(line, end, &reader->pass.heads, &columns))
		return NOT_THIS;
	/* systrace adds a line of its own, at time 0. */
	if (G_UNLIKELY(!columns.time && slice_is(slice_trim(columns.task), "dummy")))
		return NO_RECORD;
	take_columns(reader, &columns);
	reader->pass.graph = false;
	record->body = slice_between(columns.rest, end);
	record->event = take_event(&reader->events, &record->body);
	if (record->event &&
	    (record->event->kind == RECORD_GRAPH_ENTRY || record->event->kind == RECORD_GRAPH_EXIT)) {
		/* As `trace-cmd report` draws it; with -R it has fields instead. */
		int64_t duration = UNKNOWN;
		const char *indent = read_duration(record->body.start, &duration);
		struct graph_step step = parse_graph_step(indent, end, duration);

		if (step.shape >= GRAPH_ENTRY)
			take_step(reader, step);
	}
	return A_RECORD;
}

static enum outcome read_graph_line(struct text_reader *reader, const char *line, const char *end)
{
	struct columns columns;

	if (!parse_graph_start(line, &columns))
		return NOT_THIS;

	int64_t duration = UNKNOWN;
	const char *indent = reader->pass.bare ? read_duration(columns.rest, &duration) : columns.rest;

	if (indent == columns.rest) {
		parse_graph_context(end, &columns);
		reader->pass.bare = columns.pid == NO_PID && !columns.flags.size;
		indent = read_duration(columns.rest, &duration);
	}

	struct graph_step step = parse_graph_step(indent, end, duration);
	const struct running *running = &reader->running[columns.cpu];

	if (step.shape < GRAPH_ENTRY)
		return step.shape == GRAPH_ARROW ? NO_RECORD : NOT_THIS;
	if (columns.pid == NO_PID && running->task) {
		columns.pid = running->pid;
		columns.task = slice_of(running->task);
	}
	take_columns(reader, &columns);
	take_step(reader, step);
	reader->pass.graph = true;
	return A_RECORD;
}

static enum outcome put_mark(struct text_reader *reader, struct note note)
{
	struct pass *pass = &reader->pass;

	pass->recognized = true;
	pass->record =
		(struct trace_record){ note.mark, .time = pass->record.time, .cpu = note.cpu,
		                       .instance = instance_of(reader, note.prefix), .lost = note.lost };
	pass->marked_instance = pass->record.instance;
	return A_RECORD;
}

static enum outcome read_other_line(struct text_reader *reader, struct slice line, bool terminated)
{
	struct pass *pass = &reader->pass;
	struct note note = read_note(reader->file, line);

	if (note.kind == NOTE_MARK)
		return put_mark(reader, note);
	pass->recognized |= note.kind == NOTE_HEADER;
	if (note.kind == NOTE_SWITCH)
		reader->running[note.cpu] =
			(struct running){ note.pid, trace_intern(reader->file, note.task) };
	if (note.kind != NOTE_STRAY)
		return NO_RECORD;
	if (reader->is_page && strstr(line.start, "</script>")) {
		pass->in_data = false;
		pass->strays = 0;
		return NO_RECORD;
	}
	/* Records are padded on the left, and a shell's prompt is not. */
	pass->cut |= !terminated && pass->any_record && *line.start == ' ';
	if (!pass->strays++)
		pass->first_stray = pass->line_number;
	return NO_RECORD;
}

static int count_equals_signs(struct slice text)
{
	int count = 0;

	for (size_t i = 0; i < text.size; i++)
		count += text.start[i] == '=';
	return count;
}

/* A last line with no newline is cut if it has fewer fields than the event's first lines all have. */
static void compare_fields(struct text_reader *reader, bool terminated)
{
	const struct trace_record *record = &reader->pass.record;
	struct event_details *details = record->event->details;
	int signs = count_equals_signs(record->body);

	if (!terminated) {
		reader->file->open_end = true;
		reader->pass.cut |= record->kind != RECORD_MARKER && details->lines_seen > 1 &&
		                    signs < details->equals_signs;
		return;
	}
	details->equals_signs = !details->lines_seen++ || signs == details->equals_signs ? signs : 0;
}

/* As `grep --color` and a terminal's log have them. Returns the new end. */
static char *remove_colours(char *line, const char *end)
{
	char *out = line;

	for (const char *at = line; at < end; at++) {
		size_t size = at[0] == '\033' && at[1] == '[' ? 2 + strspn(at + 2, "0123456789;?") : 0;

		if (size && g_ascii_isalpha(at[size]))
			at += size;
		else
			*out++ = *at;
	}
	*out = '\0';
	return out;
}

static enum outcome read_line(struct text_reader *reader, char *line, char *end, bool terminated)
{
	struct pass *pass = &reader->pass;

	if (G_UNLIKELY(reader->source->has_escapes))
		end = remove_colours(line, end);
	while (G_UNLIKELY(end > line && end[-1] == '\r'))
		*--end = '\0';
	if (G_UNLIKELY(end - line >= 3 && end[-1] == '\\' && memcmp(end - 3, PAGE_LINE_END, 3) == 0))
		*(end -= 3) = '\0';
	if (G_UNLIKELY(!pass->in_data)) {
		pass->in_data = strstr(line, "class=\"trace-data\"") || strstr(line, "linuxPerfData = \"");
		return NO_RECORD;
	}

	if (G_UNLIKELY(line == end || slice_begins(slice_between(line, end), GRAPH_RULE)))
		return NO_RECORD;

	enum outcome outcome = pass->graph ? read_graph_line(reader, line, end) : NOT_THIS;

	outcome = outcome ?: read_usual_line(reader, line, end);
	outcome = outcome || pass->graph ? outcome : read_graph_line(reader, line, end);
	if (outcome != A_RECORD || !pass->record.event) {
		pass->record.kind = RECORD_EVENT;
		return outcome ?: read_other_line(reader, slice_between(line, end), terminated);
	}
	pass->record.kind = pass->record.event->kind;
	if (G_UNLIKELY(!terminated || pass->record.event->details->lines_seen < LINES_COMPARED))
		compare_fields(reader, terminated);
	return A_RECORD;
}

static bool at_end(struct text_reader *reader, GError **error)
{
	struct pass *pass = &reader->pass;
	bool cut = pass->cut || reader->cut || reader->source->within_member ||
	           (reader->is_page && pass->in_data);

	errno = reader->source->failure;
	if (errno)
		return fail_errno(error, "cannot read %s", reader->file->path);
	if (!cut || !pass->recognized || pass->record.kind == MARK_CUT)
		return false;
	return put_mark(reader, (struct note){ .mark = MARK_CUT, .cpu = -1, .lost = UNKNOWN });
}

static bool is_wanted(struct text_reader *reader, int instance)
{
	const char *name = reader->file->reading->options.instance;

	if (name && reader->wanted < 0 &&
	    strcmp(name, AT(reader->file->instances, struct trace_instance, instance)->name) == 0)
		reader->wanted = instance;
	return !name || instance == reader->wanted;
}

static bool read_record(struct text_reader *reader, GError **error)
{
	struct pass *pass = &reader->pass;
	char *line, *end;
	bool terminated;

	while ((line = source_line(reader->source, &end, &terminated))) {
		pass->line_number++;
		if (G_UNLIKELY(!pass->recognized && (pass->preamble += end - line + 32) > LONGEST_PREAMBLE))
			return false;
		if (read_line(reader, line, end, terminated) != A_RECORD)
			continue;
		if (G_UNLIKELY(pass->record.instance < 0 || (!pass->record.event && !is_mark(&pass->record))))
			return fail(error,
			            "%s has more than the limit of 65,536 kinds of event or 64 instances, at "
			            "line %" PRId64 "; check a part of it",
			            reader->file->path, pass->line_number);
		if (is_wanted(reader, pass->record.instance))
			return true;
		pass->exit_due = false;
	}
	return at_end(reader, error);
}

const struct trace_record *text_next(struct text_reader *reader, GError **error)
{
	struct pass *pass = &reader->pass;

	if (G_UNLIKELY(reader->unread)) {
		reader->unread = false;
		return &pass->record;
	}
	if (pass->exit_due) {
		pass->exit_due = false;
		pass->record.event = call_event(&reader->events, RECORD_GRAPH_EXIT);
		pass->record.kind = RECORD_GRAPH_EXIT;
		return &pass->record;
	}
	return read_record(reader, error) ? &pass->record : NULL;
}

/* Reading ahead makes the header's facts known before the first record is asked for. */
static bool start_pass(struct text_reader *reader, GError **error)
{
	g_autoptr(GError) trouble = NULL;
	struct trace_file *file = reader->file;
	struct source *source = reader->source;

	reader->pass = (struct pass){ .heads.dash = USUAL_DASH,
		                      .in_data = !reader->is_page,
		                      .record.time = UNKNOWN };
	memset(reader->running, 0, MOST_CPUS * sizeof(*reader->running));
	file->announced = file->written = UNKNOWN;
	file->stray_lines = 0;
	if (slice_begins(slice_between(source->next, source->end), BYTE_ORDER_MARK))
		source->next += strlen(BYTE_ORDER_MARK);
	reader->unread = read_record(reader, &trouble);
	reader->fresh = true;
	return !trouble || fail(error, "%s", trouble->message);
}

bool text_open(struct trace_file *file, struct source *source, bool cut, GError **error)
{
	struct text_reader *reader = file->reading->text = g_new0(struct text_reader, 1);
	struct slice start = slice_between(source->next, source->end);
	g_autofree char *first_bytes = g_memdup2(start.start, start.size + 1);

	*reader = (struct text_reader){ file, source, .running = g_new(struct running, MOST_CPUS),
		                        .wanted = -1, .cut = cut };
	reader->is_page = is_html(start);
	text_events_init(&reader->events, file);
	file->is_text = true;
	if (could_be_text(start) && !start_pass(reader, error))
		return false;
	return reader->pass.recognized || fail(error, "%s is no trace: it looks like %s", file->path,
	                                       looks_like((struct slice){ first_bytes, start.size }));
}

bool text_begin(struct text_reader *reader, GError **error)
{
	bool ready = reader->fresh || (source_rewind(reader->source) && start_pass(reader, error));

	reader->fresh = false;
	return ready || fail(error, "%s cannot be read twice; save it to a file", reader->file->path);
}

void text_free(struct text_reader *reader)
{
	source_free(reader->source);
	text_events_clear(&reader->events);
	g_free(reader->running);
	g_free(reader);
}
