/* What a file's statistics, marks and header add up to. */
#pragma once

#include "judge/foreign.h"

#define SOME_CPU (-1)

struct loss {
	struct gap gap;
	int cpu, instance; /* SOME_CPU if the file does not say which */
	bool within;       /* all of it lies in the range; else the range cuts through it */
};

struct doubt {
	int cpu; /* or SOME_CPU, for all */
	int64_t from, to;
};

struct tally {
	const struct survey *survey;
	GArray *losses; /* struct loss: those that touch the range, each lane's together */
	GArray *doubts; /* struct doubt: where loss may lie that is not proven, or not proven to lie there */
};

struct tally tally_losses(const struct survey *survey);
void tally_clear(struct tally *tally);
/* How many more records the statistics say that the ring held or gave out than the file has. */
int64_t lane_shortfall(const struct survey *survey, const struct lane *lane);
void state_foreign_findings(const struct tally *tally, struct report *report);
