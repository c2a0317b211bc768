#include "trace/layout.h"

/* Of any text but the last, so that backtracking has a small bound. */
#define LONGEST_CAPTURE 64
#define MOST_ATTEMPTS 1000

static bool is_type(char character)
{
	return character == '#' || character == '$' || character == '@';
}

static bool belongs(char type, char character)
{
	return g_ascii_isdigit(character) ||
	       (type == '#'   ? character == '-'
	        : type == '@' ? character == ','
	                      : g_ascii_isxdigit(character) || character == 'x');
}

struct matcher {
	const char *end;
	int attempts;
};

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the layout has captures */
static bool match(struct matcher *matcher, const char *layout, const char *at, struct capture *capture)
{
	const char *end = matcher->end;

	for (; *layout && *layout != '{'; layout++) {
		if (at == end || *at++ != *layout)
			return false;
		while (*layout == ' ' && at < end && *at == ' ')
			at++;
	}
	if (!*layout)
		return at == end;

	const char *rest = strchr(layout, '}') + 1, *stop = at;

	capture->type = (char)(is_type(layout[1]) ? layout[1] : 0);
	if (capture->type || !*rest) {
		while (capture->type && stop < end && belongs(capture->type, *stop))
			stop++;
		capture->text = slice_between(at, capture->type ? stop : end);
		return !capture->type || (stop > at && match(matcher, rest, stop, capture + 1));
	}
	for (; stop < end && stop - at <= LONGEST_CAPTURE; stop++)
		if (*stop == *rest && matcher->attempts++ < MOST_ATTEMPTS &&
		    match(matcher, rest, stop, capture + 1)) {
			capture->text = slice_between(at, stop);
			return true;
		}
	return false;
}

bool layout_match(const char *layout, struct slice text, struct capture *captures)
{
	return match(&(struct matcher){ text.start + text.size }, layout, text.start, captures);
}

int layout_index(const char *layout, const char *name)
{
	for (int index = 0; (layout = strchr(layout, '{')); index++) {
		layout += 1 + is_type(layout[1]);
		if (slice_is(slice_between(layout, strchr(layout, '}')), name))
			return index;
	}
	return -1;
}

static bool read_number(struct slice text, bool hex, int64_t *value)
{
	bool negative = slice_begins(text, "-"), prefixed = slice_begins(text, "0x");
	size_t first = prefixed ? 2 : negative;
	unsigned base = hex || prefixed ? 16 : 10;
	uint64_t number = 0;

	for (size_t i = first; i < text.size; i++) {
		char character = text.start[i];
		unsigned digit =
			g_ascii_isdigit(character) ? character - '0' : g_ascii_xdigit_value(character);

		if (digit >= base || __builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	*value = (int64_t)(negative ? -number : number);
	return text.size > first;
}

bool capture_number(struct capture capture, int64_t *value)
{
	struct slice text = capture.text;
	const char *comma = capture.type == '@' ? memchr(text.start, ',', text.size) : NULL;
	int64_t major, minor;

	if (!comma)
		return read_number(text, capture.type == '$', value);
	if (!read_number(slice_between(text.start, comma), false, &major) ||
	    !read_number(slice_between(comma + 1, text.start + text.size), false, &minor))
		return false;
	*value = (int64_t)((uint64_t)major << MINOR_BITS | (uint64_t)minor);
	return true;
}
