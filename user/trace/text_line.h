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

/* The latency format has no brackets around the CPU, and counts microseconds from its start. */
INLINE bool parse_after_dash(const char *line, const char *dash, struct columns *columns)
{
	const char *at = read_below(dash + 1, INT32_MAX, &columns->pid);

	if (!at || *at != ' ')
		return false;
	at = skip_spaces(at);
	if (*at == '(') {
		for (at++; *at == ' ' || *at == '-' || is_digit(*at);)
			at++;
		if (*at != ')')
			return false;
		at = skip_spaces(at + 1);
	}

	bool bracketed = *at == '[';

	if (!(at = read_below(at + bracketed, MOST_CPUS, &columns->cpu)) || (bracketed && *at != ']'))
		return false;
	at = read_flags(bracketed ? skip_spaces(at + 1) : at, &columns->flags);
	if (!at || (!bracketed && columns->flags.size < 3) ||
	    !(at = read_time(skip_spaces(at), 9, &columns->time, &columns->resolution)))
		return false;
	if (at[0] == 'u' && at[1] == 's' && at[2]) {
		if (columns->resolution || !in_microseconds(&columns->time, &columns->resolution))
			return false;
		at += strlen("us+");
	}
	if (*at != ':')
		return false;
	columns->rest = skip_spaces(at + 1);

	const char *task = dash - MIN(dash - line, bracketed ? TASK_WIDTH : LATENCY_TASK_WIDTH);

	/* Converters do not keep to the width. */
	if (G_UNLIKELY(task > line && task[-1] != ' '))
		task = line;
	columns->prefix = slice_between(line, task);
	columns->task = slice_between(task, dash);
	return true;
}

/*
 * A line of the usual or the latency format. A task's name may hold anything, so *dash, where the last line
 * had the dash before its PID, is tried first.
 */
INLINE bool parse_columns(const char *line, const char *end, size_t *dash, struct columns *columns)
{
	if (G_LIKELY(*dash < (size_t)(end - line) && line[*dash] == '-' &&
	             parse_after_dash(line, line + *dash, columns)))
		return true;
	end = MIN(end, line + LONGEST_PREFIX);
	for (const char *at = line; (at = memchr(at, '-', end - at)); at++)
		if (parse_after_dash(line, at, columns)) {
			*dash = at - line;
			return true;
		}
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

/* The time and the CPU of a function_graph line, and its task and flags where it has them. */
INLINE bool parse_graph_columns(const char *line, const char *end, struct columns *columns)
{
	const char *at = skip_spaces(line), *after;
	int64_t time, resolution;

	*columns = (struct columns){ .time = UNKNOWN };
	/* The time since boot, then that since the start of a latency trace. */
	while ((after = read_time(at, 9, &time, &resolution)) && *after == ' ') {
		bool relative = BEGINS(after, " us");

		if (!(after = after_bar(after + (relative ? strlen(" us") : 0))) ||
		    (relative && (resolution || !in_microseconds(&time, &resolution))))
			return false;
		if (columns->time == UNKNOWN)
			*columns = (struct columns){ .time = time, .resolution = resolution };
		at = skip_spaces(after);
	}
	if (!(at = read_below(at, MOST_CPUS, &columns->cpu)) || at[0] != ')' || at[1] != ' ')
		return false;
	at = read_graph_task(at + 2, end, columns);

	struct slice flags = { 0 };

	/* Flags stand within two spaces, and a duration's column is wider. */
	after = BEGINS(at, "   ") ? NULL : after_bar(read_flags(skip_spaces(at), &flags));
	if (after && flags.size >= 3) {
		columns->flags = flags;
		at = after + (*after == ' ');
	}
	columns->rest = at;
	return true;
}

/* Returns `at` itself where the column is switched off. */
INLINE const char *read_duration(const char *at, int64_t *duration)
{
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

/* What follows those columns: the duration, then the call. */
INLINE struct graph_step parse_graph_step(const char *at, const char *end)
{
	struct graph_step step = { .duration = UNKNOWN };
	const char *indent = read_duration(at, &step.duration);

	at = skip_indent(indent);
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
