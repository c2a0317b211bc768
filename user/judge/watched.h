/* The judge's way in for evidence from `watch`. */
#pragma once

#include "judge/judge.h"

/* From the ring's statistics alone. */
void judge_watch(const struct evidence *evidence, struct range range, struct report *report);
/* The records of the owner's file that a census cannot hold. */
struct leftovers {
	int64_t strangers; /* of events that the evidence lacks */
	int64_t later;     /* from after the watch */
};

void judge_watch_with(const struct evidence *evidence, const struct census *census,
                      struct leftovers leftovers, struct report *report);
