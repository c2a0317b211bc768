#include "trace/text_notes.h"

#include "trace/layout.h"

/* Perfetto's converter puts these counts over every trace. */
#define CONVERTER_COUNT 30624
#define CONVERTER_CPUS 4

static int64_t number_below(struct capture capture, int64_t limit)
{
	int64_t value;

	return capture_number(capture, &value) && value >= 0 && value < limit ? value : UNKNOWN;
}

static void keep(char **text, struct capture capture)
{
	if (!*text)
		*text = g_strndup(capture.text.start, capture.text.size);
}

/* A file may hold several dumps, each with its header. */
static void add_counts(struct trace_file *file, struct capture entries, struct capture total,
                       struct capture cpus)
{
	int64_t announced = number_below(entries, LARGEST_COUNT),
		written = number_below(total, LARGEST_COUNT);
	int64_t cpu_count = number_below(cpus, MOST_CPUS + 1);

	if (announced == UNKNOWN || written < announced || file->written > LARGEST_COUNT ||
	    (announced == CONVERTER_COUNT && written == CONVERTER_COUNT && cpu_count == CONVERTER_CPUS))
		return;
	file->announced = positive(file->announced) + announced;
	file->written = positive(file->written) + written;
	file->cpu_count = MAX(file->cpu_count, cpu_count);
}

static bool read_header(struct trace_file *file, struct slice line)
{
	struct latency_header *latency = &file->latency;
	struct capture found[MOST_CAPTURES] = { 0 };

	if (layout_match("# tracer: {}", line, found)) {
		keep(&file->tracer, found[0]);
	} else if (layout_match("# entries-in-buffer/entries-written: {#}/{#} #P:{#}", line, found)) {
		add_counts(file, found[0], found[1], found[2]);
	} else if (layout_match("# {} latency trace v{} on {}", line, found)) {
		keep(&file->tracer, found[0]);
		keep(&file->kernel, found[2]);
	} else if (layout_match("# latency: {#} us, #{#}/{#}, CPU#{#} | {} #P:{#})", line, found) ||
	           layout_match("# latency: {#} us, #{#}/{#}, CPU#{#} | {}", line, found)) {
		add_counts(file, found[1], found[2], found[5]);
		if (!latency->present) {
			latency->latency_us = number_below(found[0], LARGEST_COUNT);
			latency->cpu = number_below(found[3], MOST_CPUS);
		}
		latency->present = true;
	} else if (layout_match("# | task: {}-{#} (uid:{}", line, found)) {
		latency->pid = latency->task ? latency->pid : number_below(found[1], INT32_MAX);
		keep(&latency->task, found[0]);
	} else if (layout_match("# => started at: {}", line, found)) {
		keep(&latency->started_at, found[0]);
	} else if (layout_match("# => ended at: {}", line, found)) {
		keep(&latency->ended_at, found[0]);
	} else if (layout_match("cpus={#}", line, found)) {
		file->cpu_count = number_below(found[0], MOST_CPUS + 1);
	} else {
		return false;
	}
	return true;
}

/* Nothing, trace-cmd's instance or printk's time; not a sentence that quotes a mark. */
static bool is_prefix(struct slice text)
{
	text = slice_trim(text);
	return !text.size || (text.start[0] == '[' && text.start[text.size - 1] == ']') ||
	       (text.start[text.size - 1] == ':' && !memchr(text.start, ' ', text.size));
}

static bool read_mark(struct slice line, struct note *note)
{
	static const char *const losses[] = { "{}CPU:{#} [LOST {#} EVENTS]", "{}CPU:{#} [LOST EVENTS]",
		                              "{}CPU:{#} [{#} EVENTS DROPPED]", "{}CPU:{#} [EVENTS DROPPED]",
		                              "{}##### CPU {#} buffer started ####" };

	for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
		struct capture found[MOST_CAPTURES] = { 0 };

		if (!layout_match(losses[i], line, found) || !is_prefix(found[0].text) ||
		    number_below(found[1], MOST_CPUS) == UNKNOWN)
			continue;
		*note = (struct note){ NOTE_MARK, i == G_N_ELEMENTS(losses) - 1 ? MARK_STARTED : MARK_LOST,
			               .prefix = found[0].text, .cpu = (int)number_below(found[1], MOST_CPUS),
			               .lost = number_below(found[2], LARGEST_COUNT) ?: UNKNOWN };
		return true;
	}
	return false;
}

struct note read_note(struct trace_file *file, struct slice line)
{
	struct capture found[MOST_CAPTURES];
	struct note note;

	line = slice_trim(line);
	/* The frames of a stack, and the rules around function_graph's switches. */
	if (!line.size || slice_begins(line, "=> ") || slice_begins(line, "-----") ||
	    slice_begins(line, "(Overruns: "))
		return (struct note){ NOTE_FILLER };
	if (strchr("]#", line.start[line.size - 1]) && read_mark(line, &note))
		return note;
	if (layout_match("{#}) {}-{#} => {}-{#}", line, found) &&
	    number_below(found[0], MOST_CPUS) != UNKNOWN && number_below(found[4], INT32_MAX) != UNKNOWN)
		return (struct note){ NOTE_SWITCH, .task = found[3].text,
			              .cpu = (int)number_below(found[0], MOST_CPUS),
			              .pid = (int)number_below(found[4], INT32_MAX) };
	if (read_header(file, line))
		return (struct note){ NOTE_HEADER };
	return (struct note){ *line.start == '#' || layout_match("CPU {#} is empty", line, found)
		                      ? NOTE_FILLER
		                      : NOTE_STRAY };
}
