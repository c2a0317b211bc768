/* What a write to trace_marker holds, and says. */
#pragma once

#include "trace/page.h"
#include "trace/reader.h"

#define MARKER_TYPE 5 /* TRACE_PRINT, which has had this number since ftrace began */
#define MARKER_TEXT_OFFSET 16

enum marker_kind {
	MARKER_OTHER,
	MARKER_BEGIN,     /* B|pid|name, as atrace marks a request */
	MARKER_END,       /* E, or E|pid */
	MARKER_OPERATIONS /* ops=N */
};

struct marker {
	enum marker_kind kind;
	int64_t number; /* the PID, or N */
	struct slice name;
};

/* Of a record in this machine's layout, without its newline. */
struct slice marker_text(const struct record *record);
struct marker parse_marker(struct slice text);

/* Takes `word` off the front of the text, if it is there. */
bool skip_word(struct slice *text, const char *word);
/* The same for up to 18 digits. */
bool skip_number(struct slice *text, int64_t *number);
