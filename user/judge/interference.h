/* What a change that another process made can do to a capture. */
#pragma once

#include "evidence/evidence.h"

enum interference {
	READS = 1,   /* consumes records */
	PAUSES = 2,  /* may stop recording for a while */
	CLEARS = 4,  /* empties or swaps the ring */
	ALTERS = 8,  /* changes the set-up */
	PLUGS = 16,  /* takes a CPU off or on line */
	STALLS = 32, /* stops the recorder */
};

unsigned interference_of(const struct evidence *evidence, const struct change *change);
bool any_interference(const struct evidence *evidence, enum interference kind);
/* "; trace_pipe was opened by cat (PID 7)" for the first few of that kind, or "". */
char *describe_interference(const struct evidence *evidence, enum interference kind);
