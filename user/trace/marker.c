#include "trace/marker.h"

#define MOST_DIGITS 18

bool skip_word(struct slice *text, const char *word)
{
	size_t size = strlen(word);

	if (text->size < size || memcmp(text->start, word, size) != 0)
		return false;
	*text = (struct slice){ text->start + size, text->size - size };
	return true;
}

bool skip_number(struct slice *text, int64_t *number)
{
	size_t digits = 0;

	for (*number = 0; digits < MIN(text->size, MOST_DIGITS) && g_ascii_isdigit(text->start[digits]);
	     digits++)
		*number = *number * 10 + (text->start[digits] - '0');
	*text = (struct slice){ text->start + digits, text->size - digits };
	return digits > 0;
}

struct slice marker_text(const struct record *record)
{
	size_t offset = MIN(record->size, MARKER_TEXT_OFFSET);
	const char *start = (const char *)record->data + offset;
	size_t size = strnlen(start, record->size - offset);

	return (struct slice){ start, size - (size && start[size - 1] == '\n') };
}

struct marker parse_marker(struct slice text)
{
	struct marker marker = { 0 };

	if (skip_word(&text, "B|"))
		marker.kind = skip_number(&text, &marker.number) && skip_word(&text, "|") ? MARKER_BEGIN
		                                                                          : MARKER_OTHER;
	else if (skip_word(&text, "E"))
		marker.kind = !text.size || *text.start == '|' ? MARKER_END : MARKER_OTHER;
	else if (skip_word(&text, "ops=") && skip_number(&text, &marker.number) &&
	         (!text.size || g_ascii_isspace(*text.start)))
		marker.kind = MARKER_OPERATIONS;
	marker.name = text;
	return marker;
}
