/* Follows what the owner of a watched instance does, and writes it into the evidence. */
#pragma once

#include "watch/logbook.h"
#include "watch/readers.h"
#include "watch/touches.h"

/* The last time that tracing_on went one way. Times are monotonic. */
struct switching {
	int64_t at; /* 0 if it never has */
	bool by_command;
};

/* When an event was last enabled, and disabled after that. */
struct tenure {
	bool enabled;
	int64_t since, until;
	char *filter;
};

struct owner {
	struct evidence *evidence;
	struct logbook *logbook;
	struct surveyor *surveyor;
	struct touches *touches;
	void (*changed)(const struct change *change);

	struct settings settings;
	struct tracefs_instance *instance;
	bool surveyed, ever_existed, exists;
	bool readers_unknown;   /* the instance is new to us */
	bool news;              /* something was written since the last survey */
	bool events_written;    /* so the last survey's list of enabled events may be out of date */
	bool uncounted;         /* an event is enabled that the witness cannot count */
	int64_t expected_until; /* a mkdir is under way */
	GArray *tenures;        /* by event */
	struct readers readers;

	bool off, switch_held;
	struct actor last_writer, switch_writer;
	int64_t off_disputed_since;
	struct switching start, stop;
};

void owner_touched(struct owner *owner, const struct touch *touch);
/* Surveys the instance, and makes the witness follow. Returns whether the witness had to catch up. */
bool owner_survey(struct owner *owner, bool last);
void owner_clear(struct owner *owner);
