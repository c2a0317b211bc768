/* Requests, as B|pid|name and E markers bound them, and how time is split. */
#pragma once

#include "latency/clues.h"

#define MOST_OPEN_REQUESTS 64
#define MOST_REQUEST_NAMES 1000
#define LONGEST_REQUEST_NAME 200

enum task_state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_UNKNOWN,
	STATES
};

struct split {
	int64_t time[STATES];
	int64_t uninterruptible; /* of the blocked time */
	int64_t interrupted;     /* of the running time */
	int64_t migrations;
	/* Who took the running, runnable and blocked time: interrupts, holders of the CPU, and wakers. */
	struct shares by[STATE_UNKNOWN];
};

/* A time that one task spent in one state, as far as that is known, and the unknown time after it. */
struct stretch {
	enum task_state state;
	int64_t known, unknown;
	int64_t interrupted;
	bool uninterruptible, migrated, touches_gap;
	const struct shares *by;
};

void split_add(struct split *split, const struct stretch *stretch);
int64_t split_total(const struct split *split);
void split_clear(struct split *split);

enum request_status {
	REQUEST_WHOLE,
	REQUEST_BROKEN,     /* a gap may have swallowed markers, so its end may be another request's */
	REQUEST_UNFINISHED, /* the trace or the task ended first */
	REQUEST_STATUSES
};

struct request {
	const struct party *task;
	int64_t start, tgid, serial;
	int depth;
	enum request_status status;
	struct split split;
	char name[];
};

struct request_group {
	char *name; /* NULL for all requests, and for the names past MOST_REQUEST_NAMES */
	int64_t counts[REQUEST_STATUSES];
	/* Both of the whole requests only. */
	int64_t time[STATES];
	struct distribution totals;
};

struct requests {
	struct ranking slowest; /* struct request; whole ones rank above the others */
	struct request_group all, other_names;
	GHashTable *by_name;
	int64_t begun, unmatched_ends;
};

void requests_init(struct requests *requests, size_t most_listed);
void requests_clear(struct requests *requests);
/* The named groups, those with the most time first. */
GPtrArray *request_groups(const struct requests *requests);

/* `open` holds one task's requests, the innermost last; it starts as NULL. */
void requests_take_marker(struct requests *requests, GPtrArray **open, const struct party *task,
                          const struct clue *marker);
void requests_add_stretch(GPtrArray *open, const struct stretch *stretch);
void requests_abandon(struct requests *requests, GPtrArray **open);

const char *request_status_name(enum request_status status);
