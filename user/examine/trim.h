/* Removes the records that lie outside the window, so that the file holds what the ledger counts. */
#pragma once

#include "evidence/evidence.h"

/* One edge on one CPU. */
struct border {
	int64_t opened, fence;
	GHashTable *cuts;
};

struct trim {
	struct border start, end;
	bool at_start, at_end; /* which of them can fall in the pages at hand */
	size_t page_size;
	struct cpu_facts *cpu; /* takes the counts */
};

GHashTable *index_cuts(const struct edge *edge);
/* Rewrites the pages in place, and drops those that end up empty. Returns whether anything changed. */
bool trim_pages(struct trim *trim, GByteArray *pages);
