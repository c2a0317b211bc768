/* What the files that put the judge's results into words share. */
#pragma once

#include "judge/account.h"
#include "judge/interference.h"

struct brief {
	const struct papers *papers;
	const struct evidence *evidence;
	struct report *report;
	GArray **findings;
};

bool is_masked(const struct evidence *evidence, int64_t cpu);

void state_loss(struct brief *brief, const struct account *account, const struct cpu_report *cpu);
void state_tracer(struct brief *brief);
void state_stop(struct brief *brief);
void state_watch(struct brief *brief);
void state_events(struct brief *brief);
