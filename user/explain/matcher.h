/* Matches each end with the latest open begin of its key, so that a lost end spoils only its own pair. */
#pragma once

#include "explain/rules.h"

#define MOST_OPEN 1000000

struct key_value {
	int64_t fields[MOST_KEY_FIELDS]; /* a text is its interned address */
	uint32_t rule, texts;            /* a bit for each field that is a text */
};

struct opening {
	struct key_value key;
	int64_t time;
	int cpu, pid;
	const char *task;
	bool asked;  /* within --from, --to and --cpu */
	bool shared; /* another begin had the same key while it was open */
	bool tied;   /* an end with no begin has the same time on another CPU, and may be its own */
	struct opening *earlier;
};

struct pair_counts {
	int64_t matched;
	int64_t across_gaps;    /* of those: begins or ends were lost between the two, so they may not belong
	                           together */
	int64_t timed;          /* of those: the ones whose length can be believed */
	int64_t longest, total; /* of the timed ones */
	int64_t lone_ends, cancelled;
	int64_t keyless; /* records whose key could not be read */
};

struct matcher {
	const struct report *report;
	const struct pair_rules *rules;
	struct trace_file *file;
	struct range range;
	int64_t cpu;
	GArray *roles;   /* by the event's index */
	GArray *hazards; /* struct range: where a begin or an end may be missing, ascending */
	size_t next_hazard;
	int64_t hazard_end; /* the latest end of those that have begun */
	bool orders_cpus;
	int64_t lone_end_time; /* of the latest */
	int lone_end_cpu;      /* or negative, if several CPUs have one at that time */
	GHashTable *open;      /* the latest struct opening of each key */
	int64_t open_count;
	struct pair_counts counts;
	int64_t *longest; /* by rule; UNKNOWN before the first timed pair */
};

/* The matcher needs clearing even after a failure. */
bool matcher_init(struct matcher *matcher, const struct report *report, struct trace_file *file,
                  const struct pair_rules *rules, struct range range, int64_t cpu, GError **error);
/* Takes the records in the order of time. */
bool matcher_add(struct matcher *matcher, const struct trace_record *record, GError **error);
/* struct opening *: those that were asked about and never ended, by time. */
GPtrArray *matcher_leftovers(const struct matcher *matcher);
void matcher_clear(struct matcher *matcher);

/* Whether the interval may have swallowed a begin or an end of the rule. */
bool may_hide(const struct report *report, const struct pair_rule *rule, const struct interval *interval);
