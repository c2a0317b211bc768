/* Three ways to sum up any number of measurements in bounded memory. */
#pragma once

#include "base/base.h"

enum party_kind {
	PARTY_TASK,
	PARTY_IDLE,
	PARTY_HARDIRQ,
	PARTY_SOFTIRQ
};

/* Something that can hold a CPU or wake a task. */
struct party {
	enum party_kind kind;
	int pid;          /* of a task */
	const char *name; /* NULL for an interrupt whose entry is not recorded */
	unsigned serial;
};

struct share {
	const struct party *party;
	int64_t time, count;
	bool inexact; /* unrecorded tasks may have had some of the time */
};

/* Time by party. Past MOST_SHARES parties the smallest are dropped, so the rest become lower bounds. */
#define MOST_SHARES 64
struct shares {
	struct share *slots;
	unsigned size, used;
};

void shares_add(struct shares *shares, struct share share);
void shares_merge(struct shares *into, const struct shares *from);
void shares_empty(struct shares *shares);
void shares_clear(struct shares *shares);
/* struct share, the largest first. */
GArray *shares_sorted(const struct shares *shares);

/* Percentiles are exact for this many values, and within 0.4% beyond. */
#define MOST_EXACT_VALUES 4096
#define OCTAVES 64

struct distribution {
	int64_t count, sum, least, most;
	GArray *values;
	int64_t **octaves; /* in place of the values, once there are too many */
};

/* Values from `from` up to, but not including, `to`. */
struct bucket {
	int64_t from, to, count;
};

void distribution_add(struct distribution *distribution, int64_t value);
/* UNKNOWN if it is empty. Sorts the values. */
int64_t distribution_percentile(const struct distribution *distribution, double fraction);
/* struct bucket: one for each power of two from the least value to the greatest. */
GArray *distribution_histogram(const struct distribution *distribution);
void distribution_clear(struct distribution *distribution);

struct ranked {
	int64_t score;
	void *item;
};

/* The `limit` items with the highest scores; of equals, the first. */
struct ranking {
	size_t limit;
	GDestroyNotify free_item;
	GArray *entries; /* struct ranked; in order after ranking_trim */
	bool full;
	int64_t floor;
};

static inline bool ranking_wants(const struct ranking *ranking, int64_t score)
{
	return !ranking->full || score > ranking->floor;
}

/* Takes over the item. */
void ranking_add(struct ranking *ranking, int64_t score, void *item);
void ranking_trim(struct ranking *ranking);
void ranking_clear(struct ranking *ranking);

/* `order` gets pointers to the values. */
GPtrArray *sorted_values(GHashTable *table, GCompareFunc order);
