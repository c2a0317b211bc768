/* Records from lines of text, and what the headers between them state. */
#pragma once

#include "trace/source.h"

/* Takes over the source, and reads up to the first record. */
bool text_open(struct trace_file *file, struct source *source, bool cut, GError **error);
/* Starts a pass. */
bool text_begin(struct text_reader *reader, GError **error);
const struct trace_record *text_next(struct text_reader *reader, GError **error);
void text_free(struct text_reader *reader);
