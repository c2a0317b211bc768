/*
 * What a capture cost the machine, and how it compares with its qualification. Neither bears on the verdict.
 */
#pragma once

#include "judge/census.h"

struct report;

enum compliance {
	COMPLIANCE_UNKNOWN,
	COMPLIANCE_WITHIN,
	COMPLIANCE_EXCEEDED
};

struct strain {
	/* Shares of one CPU, for the whole window only. */
	bool has_cost;
	double ftrace, witness, recorder;

	enum compliance compliance;
	int64_t peak_rate; /* of the busiest CPU, in the qualification's records; unless compliance is unknown
	                    */
};

/* Fills in report->strain from the ledger, and adds the findings about the qualification. */
void assess_strain(const struct census *census, struct report *report);
