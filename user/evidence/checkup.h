/* What this kernel offers, what is missing, and how to get it. */
#pragma once

#include "base/finding.h"

enum availability {
	AVAILABLE,
	UNAVAILABLE,
	UNDETERMINED
};

struct feature {
	const char *name;
	enum availability availability;
	char *detail;
};

struct checkup {
	GArray *features, *findings;
	char **leftovers; /* NULL if they cannot be seen */
};
