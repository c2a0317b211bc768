#include "latency/tallies.h"

#include <string.h>

#include "analysis/statistics.h"

#define LONGEST_PROBE 8
#define STEP_BITS 7
#define STEPS (1 << STEP_BITS)

/* The party's own slot, or else a free one, or else the smallest of those that it could take. */
static struct share *probe(const struct shares *shares, const struct party *party)
{
	struct share *smallest = NULL;

	for (unsigned i = 0; i < MIN(shares->size, LONGEST_PROBE); i++) {
		struct share *slot = &shares->slots[(party->serial + i) & (shares->size - 1)];

		if (slot->party == party || !slot->party)
			return slot;
		if (!smallest || slot->time < smallest->time)
			smallest = slot;
	}
	return smallest;
}

/* NOLINTBEGIN(misc-no-recursion): each level doubles the table, up to MOST_SHARES */
void shares_add(struct shares *shares, struct share share)
{
	struct share *slot = probe(shares, share.party);

	if (slot && slot->party == share.party) {
		slot->time += share.time;
		slot->count += share.count;
		slot->inexact |= share.inexact;
	} else if (slot && (!slot->party || shares->size == MOST_SHARES)) {
		shares->used += !slot->party;
		*slot = share;
	} else {
		unsigned size = MAX(2 * shares->size, 2);
		struct shares larger = { g_new0(struct share, size), size };

		shares_merge(&larger, shares);
		shares_add(&larger, share);
		shares_clear(shares);
		*shares = larger;
	}
}

void shares_merge(struct shares *into, const struct shares *from)
{
	for (unsigned i = 0, left = from->used; left; i++)
		if (from->slots[i].party) {
			shares_add(into, from->slots[i]);
			left--;
		}
}
/* NOLINTEND(misc-no-recursion) */

void shares_empty(struct shares *shares)
{
	if (shares->used)
		memset(shares->slots, 0, shares->size * sizeof(*shares->slots));
	shares->used = 0;
}

void shares_clear(struct shares *shares)
{
	g_free(shares->slots);
	*shares = (struct shares){ 0 };
}

static int by_time(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return ORDER(b->time, a->time) ?: ORDER(a->party->serial, b->party->serial);
}

GArray *shares_sorted(const struct shares *shares)
{
	GArray *sorted = g_array_sized_new(false, false, sizeof(struct share), shares->used);

	for (unsigned i = 0; i < shares->size; i++)
		if (shares->slots[i].party)
			g_array_append_val(sorted, shares->slots[i]);
	g_array_sort(sorted, by_time);
	return sorted;
}

/* Octave n holds the values of n bits. */
static int octave_of(int64_t value)
{
	return value ? OCTAVES - __builtin_clzll(value) : 0;
}

static int64_t octave_start(int octave)
{
	return octave >= OCTAVES ? INT64_MAX : (int64_t)((UINT64_C(1) << MAX(octave, 0)) / 2);
}

static int step_shift(int octave)
{
	return MAX(octave - 1 - STEP_BITS, 0);
}

static void count_in_step(struct distribution *distribution, int64_t value)
{
	int octave = octave_of(value);

	if (!distribution->octaves[octave])
		distribution->octaves[octave] = g_new0(int64_t, STEPS);
	distribution->octaves[octave][(value - octave_start(octave)) >> step_shift(octave)]++;
}

void distribution_add(struct distribution *distribution, int64_t value)
{
	value = positive(value);
	distribution->least = distribution->count ? MIN(distribution->least, value) : value;
	distribution->most = MAX(distribution->most, value);
	distribution->sum += value;
	if (++distribution->count <= MOST_EXACT_VALUES) {
		*APPEND(distribution->values, int64_t) = value;
		return;
	}
	if (!distribution->octaves) {
		distribution->octaves = g_new0(int64_t *, OCTAVES);
		EACH (int64_t, earlier, distribution->values)
			count_in_step(distribution, *earlier);
		g_clear_pointer(&distribution->values, g_array_unref);
	}
	count_in_step(distribution, value);
}

int64_t distribution_percentile(const struct distribution *distribution, double fraction)
{
	double left = fraction * (double)distribution->count * (1 - 1e-12);

	if (!distribution->octaves) {
		sort_counts(distribution->values);
		return percentile(distribution->values, fraction);
	}
	for (int octave = 0; octave < OCTAVES && fraction < 1; octave++)
		for (int64_t step = 0; distribution->octaves[octave] && step < STEPS; step++) {
			int64_t width = INT64_C(1) << step_shift(octave);

			left -= (double)distribution->octaves[octave][step];
			if (left <= 0)
				return CLAMP(octave_start(octave) + step * width + width / 2,
				             distribution->least, distribution->most);
		}
	return distribution->most;
}

GArray *distribution_histogram(const struct distribution *distribution)
{
	GArray *buckets = g_array_new(false, true, sizeof(struct bucket));
	int first = octave_of(distribution->least);

	for (int octave = first; distribution->count && octave <= octave_of(distribution->most); octave++) {
		struct bucket *bucket = APPEND(buckets, struct bucket);

		*bucket = (struct bucket){ octave_start(octave), octave_start(octave + 1) };
		for (int step = 0; distribution->octaves && distribution->octaves[octave] && step < STEPS;
		     step++)
			bucket->count += distribution->octaves[octave][step];
	}
	EACH (int64_t, value, distribution->values)
		AT(buckets, struct bucket, octave_of(*value) - first)->count++;
	return buckets;
}

void distribution_clear(struct distribution *distribution)
{
	for (int octave = 0; distribution->octaves && octave < OCTAVES; octave++)
		g_free(distribution->octaves[octave]);
	g_clear_pointer(&distribution->octaves, g_free);
	g_clear_pointer(&distribution->values, g_array_unref);
}

void ranking_add(struct ranking *ranking, int64_t score, void *item)
{
	if (!ranking_wants(ranking, score)) {
		ranking->free_item(item);
		return;
	}
	*APPEND(ranking->entries, struct ranked) = (struct ranked){ score, item };
	if (ranking->entries->len / 2 > ranking->limit)
		ranking_trim(ranking);
}

static int by_score(const void *a, const void *b)
{
	return ORDER(((const struct ranked *)b)->score, ((const struct ranked *)a)->score);
}

static void keep_first(struct ranking *ranking, size_t count)
{
	while (length(ranking->entries) > count) {
		ranking->free_item(LAST(ranking->entries, struct ranked)->item);
		g_array_set_size(ranking->entries, ranking->entries->len - 1);
	}
}

void ranking_trim(struct ranking *ranking)
{
	if (!ranking->entries)
		return;
	g_array_sort(ranking->entries, by_score);
	keep_first(ranking, ranking->limit);
	ranking->full = ranking->entries->len == ranking->limit;
	ranking->floor = LAST(ranking->entries, struct ranked)->score;
}

void ranking_clear(struct ranking *ranking)
{
	keep_first(ranking, 0);
	g_clear_pointer(&ranking->entries, g_array_unref);
}

GPtrArray *sorted_values(GHashTable *table, GCompareFunc order)
{
	GPtrArray *values = g_ptr_array_sized_new(g_hash_table_size(table));
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, table);
	for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);)
		g_ptr_array_add(values, value);
	g_ptr_array_sort(values, order);
	return values;
}
