/*
 * The columns of one line of ftrace's text. Lines are NUL-terminated, with SOURCE_SLACK bytes to read after
 * that. All of it is inline, so that the columns stay in registers.
 */
#pragma once

#include "trace/page.h"
#include "trace/reading.h"

#define NO_PID (-1)

struct columns {
	struct slice prefix; /* what stands before the task: trace-cmd's instance, or printk's time */
	struct slice task, flags;
	int pid, cpu;
	int64_t time;       /* or UNKNOWN */
	int64_t resolution; /* of the time in nanoseconds, or 0 for ticks */
	const char *rest;
};

#define SHORTEST_HEAD 24
#define LONGEST_HEAD 80
#define HEAD_BITS 7

/* What a line has before its time. Most lines begin as a recent one did. */
struct head {
	int pid, cpu;
	uint8_t size, prefix_size, task_size, flags_at, flags_size;
	char text[LONGEST_HEAD];
};

struct heads {
	size_t dash, size; /* of the last line that was not recalled */
	struct head recent[1 << HEAD_BITS];
};

enum graph_shape {
	GRAPH_UNKNOWN,
	GRAPH_ARROW, /* an interrupt begins or ends: no record */
	GRAPH_ENTRY,
	GRAPH_LEAF,
	GRAPH_EXIT,
	GRAPH_COMMENT
};

struct graph_step {
	enum graph_shape shape;
	struct slice text; /* from the function's name on, or the comment */
	int depth;
	int64_t duration;
};

#define TASK_WIDTH 16
#define LATENCY_TASK_WIDTH 8
#define LONGEST_PREFIX 256
#define LONGEST_FLAGS 8
#define MOST_DIGITS 18
#define NO_DURATION "              |  "
#define INLINE static inline __attribute__((always_inline))

INLINE bool is_digit(char character)
{
	return (unsigned char)(character - '0') < 10;
}

/* For columns, whose widths repeat, so that the branches are predicted. */
INLINE const char *skip_spaces(const char *at)
{
	while (load32((const uint8_t *)at) == 0x20202020)
		at += 4;
	while (*at == ' ')
		at++;
	return at;
}

/* For a call's indent, which differs from line to line. */
INLINE const char *skip_indent(const char *at)
{
	for (;; at += 8) {
		uint64_t others = GUINT64_FROM_LE(load64((const uint8_t *)at)) ^ UINT64_C(0x2020202020202020);

		if (others)
			return at + __builtin_ctzll(others) / 8;
	}
}

/* False unless all four bytes are digits. */
INLINE bool read_four_digits(const char *at, uint32_t *value)
{
	uint32_t digits = GUINT32_FROM_LE(load32((const uint8_t *)at)) - 0x30303030;
	uint32_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff;

	*value = (pairs * 100 + (pairs >> 16)) & 0xffff;
	return !((digits | (digits + 0x76767676)) & 0x80808080);
}

#define BEGINS(at, text) (memcmp(at, text, sizeof(text) - 1) == 0)

/* Each of these returns what follows, or NULL if it is not there. */
INLINE const char *read_digits(const char *at, int64_t *value)
{
	const char *start = at;
	uint64_t number = 0;

	for (uint32_t four; read_four_digits(at, &four); at += 4)
		number = number * 10000 + four;
	for (; is_digit(*at); at++)
		number = number * 10 + (*at - '0');
	*value = (int64_t)number;
	return at > start && (at - start <= MOST_DIGITS ||
	                      (at - start == MOST_DIGITS + 1 && number <= LATEST_TIME))
	               ? at
	               : NULL;
}

INLINE const char *read_below(const char *at, int64_t limit, int *value)
{
	int64_t number;

	at = read_digits(at, &number);
	*value = (int)number;
	return number < limit ? at : NULL;
}

/* A number with a point is in `unit`s of 10^places nanoseconds. Without one, *resolution is 0. */
INLINE const char *read_time(const char *at, int places, int64_t *time, int64_t *resolution)
{
	static const int64_t tens[] = { 1,      10,      100,      1000,      10000,
		                        100000, 1000000, 10000000, 100000000, 1000000000 };
	int64_t fraction;

	*resolution = 0;
	if (!(at = read_digits(at, time)) || *at != '.')
		return at;

	const char *after = read_digits(at + 1, &fraction);

	if (!after || after - at - 1 > places || __builtin_mul_overflow(*time, tens[places], time) ||
	    *time > LATEST_TIME - NS_PER_S)
		return NULL;
	*resolution = tens[places - (after - at - 1)];
	*time += fraction * *resolution;
	return after;
}

INLINE bool in_microseconds(int64_t *time, int64_t *resolution)
{
	*resolution = 1000;
	*time *= 1000;
	return *time >= 0 && *time < LATEST_TIME;
}

INLINE const char *read_flags(const char *at, struct slice *flags)
{
	const char *start = at;

	if (!is_digit(*at))
		while (*at > ' ')
			at++;
	*flags = slice_between(start, at);
	return flags->size <= LONGEST_FLAGS ? at : NULL;
}

/* All that stands before the time. The latency format has no brackets around the CPU. */
INLINE const char *read_head(const char *line, const char *dash, struct columns *columns)
{
	const char *at = read_below(dash + 1, INT32_MAX, &columns->pid);

	if (!at || *at != ' ')
		return NULL;
	at = skip_spaces(at);
	if (*at == '(') {
		for (at++; *at == ' ' || *at == '-' || is_digit(*at);)
			at++;
		if (*at != ')')
			return NULL;
		at = skip_spaces(at + 1);
	}

	bool bracketed = *at == '[';

	if (!(at = read_below(at + bracketed, MOST_CPUS, &columns->cpu)) || (bracketed && *at != ']'))
		return NULL;
	at = read_flags(bracketed ? skip_spaces(at + 1) : at, &columns->flags);
	if (!at || (!bracketed && columns->flags.size < 3))
		return NULL;

	const char *task = dash - MIN(dash - line, bracketed ? TASK_WIDTH : LATENCY_TASK_WIDTH);

	/* Converters do not keep to the width. */
	if (G_UNLIKELY(task > line && task[-1] != ' '))
		task = line;
	columns->prefix = slice_between(line, task);
	columns->task = slice_between(task, dash);
	return skip_spaces(at);
}

/* The latency format counts microseconds from its start. */
INLINE bool parse_time_column(const char *at, struct columns *columns)
{
	if (!(at = read_time(at, 9, &columns->time, &columns->resolution)))
		return false;
	if (at[0] == 'u' && at[1] == 's' && at[2]) {
		if (columns->resolution || !in_microseconds(&columns->time, &columns->resolution))
			return false;
		at += strlen("us+");
	}
	if (*at != ':')
		return false;
	columns->rest = skip_spaces(at + 1);
	return true;
}

/* By the PID, the CPU and the flags, which end a head. */
INLINE struct head *head_for(struct heads *heads, const char *end)
{
	const uint8_t *bytes = (const uint8_t *)end;
	uint64_t hash = load64(bytes - 8) * 961 + load64(bytes - 16) * 31 + load64(bytes - 24);

	return &heads->recent[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HEAD_BITS)];
}

INLINE bool parse_after_dash(const char *line, const char *dash, struct heads *heads, struct columns *columns)
{
	const char *time = read_head(line, dash, columns);

	if (!time || !parse_time_column(time, columns))
		return false;
	heads->dash = dash - line;
	heads->size = time - line >= SHORTEST_HEAD && time - line <= LONGEST_HEAD ? time - line : 0;
	if (!heads->size)
		return true;

	struct head *head = head_for(heads, time);

	*head = (struct head){ columns->pid,         columns->cpu,       heads->size,
		               columns->prefix.size, columns->task.size, columns->flags.start - line,
		               columns->flags.size };
	memcpy(head->text, line, heads->size);
	return true;
}

INLINE bool recall_head(const char *line, const char *end, struct heads *heads, struct columns *columns)
{
	const struct head *head = heads->size && heads->size < (size_t)(end - line)
	                                  ? head_for(heads, line + heads->size)
	                                  : NULL;

	if (!head || head->size != heads->size || memcmp(head->text, line, head->size) != 0)
		return false;
	*columns = (struct columns){ { line, head->prefix_size },
		                     { line + head->prefix_size, head->task_size },
		                     { line + head->flags_at, head->flags_size },
		                     head->pid,
		                     head->cpu };
	return parse_time_column(line + head->size, columns);
}

/*
 * A line of the usual or the latency format. A task's name may hold anything, so the place where the last
 * line had the dash before its PID is tried first.
 */
INLINE bool parse_columns(const char *line, const char *end, struct heads *heads, struct columns *columns)
{
	if (G_LIKELY(recall_head(line, end, heads, columns)) ||
	    (heads->dash < (size_t)(end - line) && line[heads->dash] == '-' &&
	     parse_after_dash(line, line + heads->dash, heads, columns)))
		return true;
	end = MIN(end, line + LONGEST_PREFIX);
	for (const char *at = line; (at = memchr(at, '-', end - at)); at++)
		if (parse_after_dash(line, at, heads, columns))
			return true;
	return false;
}

INLINE const char *after_bar(const char *at)
{
	at = at ? skip_spaces(at) : NULL;
	return at && *at == '|' ? at + 1 : NULL;
}

INLINE const char *read_graph_task(const char *at, const char *end, struct columns *columns)
{
	end = MIN(end, at + 2 * TASK_WIDTH);
	for (const char *dash = at; (dash = memchr(dash, '-', end - dash)); dash++) {
		const char *after = after_bar(read_below(dash + 1, INT32_MAX, &columns->pid));

		if (after) {
			columns->task = slice_between(at, dash);
			return after + (*after == ' ');
		}
	}
	columns->pid = NO_PID;
	return at;
}

/* The time and the CPU of a function_graph line. */
INLINE bool parse_graph_start(const char *line, struct columns *columns)
{
	const char *after;
	int64_t number, resolution;

	*columns = (struct columns){ .time = UNKNOWN, .pid = NO_PID };
	/* The time since boot, then that since the start of a latency trace. */
	while ((after = read_time(skip_spaces(line), 9, &number, &resolution)) && *after == ' ') {
		bool relative = BEGINS(after, " us");

		if (!(line = after_bar(after + (relative ? strlen(" us") : 0))) ||
		    (relative && (resolution || !in_microseconds(&number, &resolution))))
			return false;
		if (columns->time == UNKNOWN) {
			columns->time = number;
			columns->resolution = resolution;
		}
	}
	if (!after || resolution || number >= MOST_CPUS || !BEGINS(after, ") "))
		return false;
	columns->cpu = (int)number;
	columns->rest = after + strlen(") ");
	return true;
}

/* The task and the flags that may follow. */
INLINE void parse_graph_context(const char *end, struct columns *columns)
{
	const char *at = read_graph_task(columns->rest, end, columns);
	struct slice flags = { 0 };
	/* Flags stand within two spaces, and a duration's column is wider. */
	const char *after = BEGINS(at, "   ") ? NULL : after_bar(read_flags(skip_spaces(at), &flags));

	if (after && flags.size >= 3) {
		columns->flags = flags;
		at = after + (*after == ' ');
	}
	columns->rest = at;
}

/* Returns `at` itself where the column is switched off. */
INLINE const char *read_duration(const char *at, int64_t *duration)
{
	if (BEGINS(at, NO_DURATION))
		return at + strlen(NO_DURATION);

	const char *number = skip_indent(at), *after = *number == '|' ? number + 1 : NULL;
	int64_t value, resolution;

	if (!after) {
		number = !is_digit(*number) && *number && strchr("+!#*@$", *number) ? skip_spaces(number + 1)
		                                                                    : number;
		after = read_time(number, 3, &value, &resolution);
		after = after && BEGINS(after, " us") ? after_bar(after + strlen(" us")) : NULL;
		if (!after || (!resolution && !in_microseconds(&value, &resolution)))
			return at;
		*duration = value;
	}
	return after + (after[0] == ' ' && after[1] == ' ' ? 2 : 0);
}

/* A comment on the return address or value may follow. */
INLINE enum graph_shape shape_of_call(const char *at, const char *end)
{
	if (end - at < (ptrdiff_t)strlen("f();") || *at == '(')
		return GRAPH_UNKNOWN;
	if (BEGINS(end - 2, ");"))
		return GRAPH_LEAF;
	return BEGINS(end - 3, ") {") || strstr(at, ") {") ? GRAPH_ENTRY
	       : strstr(at, ");")                          ? GRAPH_LEAF
	                                                   : GRAPH_UNKNOWN;
}

/* What follows the duration. */
INLINE struct graph_step parse_graph_step(const char *indent, const char *end, int64_t duration)
{
	struct graph_step step = { .duration = duration };
	const char *at = skip_indent(indent);

	step.depth = (int)(at - indent) / 2;
	if (BEGINS(at, "=====") || BEGINS(at, "<====")) {
		step.shape = GRAPH_ARROW;
	} else if (*at == '}') {
		step.shape = GRAPH_EXIT;
		at += BEGINS(at, "} /* ") ? strlen("} /* ") : 0;
		step.text = (struct slice){ at, *at == '}' ? 0 : strcspn(at, " ") };
	} else if (BEGINS(at, "/* ")) {
		step.shape = GRAPH_COMMENT;
		step.text = slice_trim(slice_between(at + strlen("/* "), end));
		if (step.text.size >= 2 && memcmp(step.text.start + step.text.size - 2, "*/", 2) == 0)
			step.text = slice_trim((struct slice){ step.text.start, step.text.size - 2 });
	} else {
		step.text = slice_between(at, end);
		step.shape = shape_of_call(at, end);
	}
	return step;
}
