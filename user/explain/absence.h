/* "This event is not in the trace: did it not happen?" */
#pragma once

#include "explain/explain.h"

enum absence_verdict {
	ABSENCE_PRESENT,
	ABSENCE_TRUSTED,
	ABSENCE_UNTRUSTED
};

struct absence_question {
	struct subject subject;
	int64_t cpu;        /* or ANY_CPUS */
	struct range asked; /* as --from and --to gave it */
	int64_t records;    /* of it in the trace; UNKNOWN if there is no trace to count them in */
};

struct absence {
	const struct report *report;
	struct absence_question question;
	enum absence_verdict verdict;
	char *summary;
	char *advice; /* the better capture, or NULL */
	GArray *reasons, *findings;
};

void explain_absence(const struct report *report, struct absence_question question, struct absence *absence);
void absence_clear(struct absence *absence);
#define auto_absence __attribute__((cleanup(absence_clear))) struct absence

const char *absence_name(enum absence_verdict verdict);
