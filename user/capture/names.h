/* The names that this kernel offers, for the shells' completion. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* One a line. `kind` is events, clocks, options or instances; false if it is none of these. */
bool print_kernel_names(FILE *out, const char *kind);
