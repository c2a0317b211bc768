/* The kernel's globs, as automata. */
#pragma once

#include "base/base.h"
#include "filter_program.h"

/* Returns the fewest bytes that a match has. `pattern` has at most 255 bytes. */
size_t compile_glob(const char *pattern, bool literal, struct filter_table *table);
