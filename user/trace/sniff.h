/* Tells what a file is that is no trace. */
#pragma once

#include "trace/reader.h"

/* From its first bytes: what it looks like and what to do, in words that follow "it looks like". */
const char *looks_like(struct slice start);
/* Whether lines of ftrace's text could follow. */
bool could_be_text(struct slice start);
bool is_html(struct slice start);
