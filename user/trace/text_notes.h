/* The lines of a text trace that are no records: headers, marks of loss, and what continues a record. */
#pragma once

#include "trace/reading.h"

enum note_kind {
	NOTE_STRAY,
	NOTE_FILLER,
	NOTE_HEADER, /* it shows that this is a trace; what it states is now in the file's facts */
	NOTE_MARK,
	NOTE_SWITCH, /* function_graph's: from here on, the CPU runs this task */
};

struct note {
	enum note_kind kind;
	enum record_kind mark;
	struct slice prefix, task;
	int cpu, pid;
	int64_t lost;
};

struct note read_note(struct trace_file *file, struct slice line);
