/* Finds filters that install, and cannot mean what they say. */
#pragma once

#include "filter/compile.h"

struct suspicion {
	char *reason;
	char *corrected; /* the whole expression */
};

/* struct suspicion; never NULL. */
GArray *lint_filter(const struct filter *filter, const char *event, struct filter_dialect dialect);
