#include "evidence/history.h"

#include <float.h>

#define MOST_CHECKPOINTS 256
#define FEWEST_CHECKPOINTS 16
#define MOST_FIRINGS 32768 /* entries, for each CPU */
#define TURNING_POINT_WEIGHT 1000
#define FIRST_THINNED 2 /* the one before may become the window's start */

void odometer_advance(struct odometer *odometer, uint64_t identity, const struct ring_counts *counts,
                      bool fresh)
{
	struct ring_counts *total = &odometer->total, base = odometer->last;
	bool other_ring = identity != odometer->identity;

	if (other_ring || ring_restarted(&base, counts)) {
		odometer->reset |= odometer->identity != 0;
		odometer->cleared += ring_unread(&base);
		base = other_ring && !fresh ? *counts : (struct ring_counts){ 0 };
		/* What a swapped ring still holds is as old as what was there at the start. */
		odometer->cleared -= MIN(ring_unread(&base), odometer->cleared);
	}
	add_ring_growth(total, &base, counts);
	odometer->last = *counts;
	odometer->identity = identity;
}

static void add_firings(struct firings *sum, const struct firings *part)
{
	sum->event = part->event;
	sum->fired += part->fired;
	sum->excluded += part->excluded;
	sum->undecided += part->undecided;
	sum->skipped += part->skipped;
	sum->paused += part->paused;
}

static GArray *merge_firings(const GArray *left, const GArray *right)
{
	GArray *merged = NULL;

	for (size_t i = 0, j = 0; i < length(left) || j < length(right);) {
		int64_t left_event = i < length(left) ? AT(left, struct firings, i)->event : INT64_MAX;
		int64_t right_event = j < length(right) ? AT(right, struct firings, j)->event : INT64_MAX;
		struct firings *sum = APPEND(merged, struct firings);

		if (left_event <= right_event)
			add_firings(sum, AT(left, struct firings, i++));
		if (right_event <= left_event)
			add_firings(sum, AT(right, struct firings, j++));
	}
	return merged;
}

void drop_checkpoint(struct cpu_facts *cpu, size_t index)
{
	struct checkpoint *dropped = AT(cpu->checkpoints, struct checkpoint, index), *next = dropped + 1;
	g_autoptr(GArray) own = next->firings;

	next->firings = index ? merge_firings(dropped->firings, own) : NULL;
	for (size_t i = 0; i < SHARED_PROGRAMS; i++)
		*AT(next->blind, int64_t, i) =
			index ? *AT(next->blind, int64_t, i) + *AT(dropped->blind, int64_t, i) : 0;
	next->leeway += dropped->leeway;
	next->watch.raced += dropped->watch.raced;
	next->watch.uncounted |= dropped->watch.uncounted;
	next->watch.reset |= dropped->watch.reset;
	next->watch.reset_running |= dropped->watch.reset_running;
	next->watch.contested |= dropped->watch.contested;
	clear_fields(&checkpoint_shape, dropped);
	g_array_remove_index(cpu->checkpoints, index);
}

/* A bit for each way in which the time up to this checkpoint was not plain. */
static unsigned troubles(const struct checkpoint *checkpoint)
{
	const struct checkpoint *before = checkpoint - 1;
	const struct watch_notes *notes = &checkpoint->watch;
	int64_t balance = ring_offers(&before->ring) - ring_offers(&checkpoint->ring);

	EACH (struct firings, firings, checkpoint->firings)
		balance += firings->fired - firings->excluded;
	return (checkpoint->ring.overrun != before->ring.overrun) |
	       (checkpoint->ring.dropped != before->ring.dropped) << 1 | (balance > 0) << 2 |
	       (balance < 0) << 3 |
	       (checkpoint->leeway || notes->uncounted || notes->reset || notes->contested) << 4 |
	       (checkpoint->clock != before->clock) << 5;
}

static size_t least_telling(const struct cpu_facts *cpu)
{
	const struct checkpoint *first = AT(cpu->checkpoints, struct checkpoint, 0);
	const struct checkpoint *last = LAST(cpu->checkpoints, struct checkpoint),
				*chosen = first + FIRST_THINNED;
	unsigned trouble = troubles(chosen);
	double least = DBL_MAX;

	for (const struct checkpoint *at = chosen; at < last; at++) {
		unsigned next_trouble = troubles(at + 1);
		double worth = (double)(positive(at[1].time - at[-1].time) + 1) /
		               (double)(positive(last->time - at->time) + 1) *
		               (trouble != next_trouble ? TURNING_POINT_WEIGHT : 1);

		if (worth < least) {
			least = worth;
			chosen = at;
		}
		trouble = next_trouble;
	}
	return chosen - first;
}

static bool is_too_large(const struct cpu_facts *cpu)
{
	size_t firings = 0;

	EACH (struct checkpoint, checkpoint, cpu->checkpoints)
		firings += length(checkpoint->firings);
	return cpu->checkpoints->len > (firings > MOST_FIRINGS ? FEWEST_CHECKPOINTS : MOST_CHECKPOINTS);
}

void thin_history(struct cpu_facts *cpu)
{
	while (is_too_large(cpu))
		drop_checkpoint(cpu, least_telling(cpu));
}

static int by_event(const void *a, const void *b)
{
	return ORDER(((const struct firings *)a)->event, ((const struct firings *)b)->event);
}

void remove_paused(struct cpu_facts *cpu, enum history_end end, struct firings unwanted)
{
	size_t count = length(cpu->checkpoints);

	for (size_t i = 0; i < count && unwanted.fired; i++) {
		GArray *all = AT(cpu->checkpoints, struct checkpoint, end == FROM_START ? i : count - 1 - i)
		                      ->firings;
		guint place;

		if (!all || !g_array_binary_search(all, &unwanted, by_event, &place))
			continue;

		struct firings *firings = AT(all, struct firings, place);
		int64_t removed = take(&firings->excluded, take(&unwanted.excluded, firings->excluded)) +
		                  take(&firings->undecided, take(&unwanted.undecided, firings->undecided)) +
		                  take(&firings->paused, take(&unwanted.paused, firings->paused));

		unwanted.fired -= removed;
		firings->fired -= removed;
		firings->skipped = MIN(firings->skipped, firings->fired);
		if (!firings->fired)
			g_array_remove_index(all, place);
	}
}

void keep_events(struct evidence *evidence, const bool *kept)
{
	GArray *events = evidence->manifest.events;
	g_autofree int64_t *new_index = g_new(int64_t, length(events) + 1);
	int64_t count = 0;

	for (size_t i = 0; i < length(events); i++) {
		new_index[i] = count;
		if (kept[i])
			*AT(events, struct event_facts, count++) = *AT(events, struct event_facts, i);
		else
			clear_fields(&event_shape, AT(events, struct event_facts, i));
	}
	g_array_set_size(events, count);
	EACH (struct cpu_facts, cpu, evidence->cpus)
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			EACH (struct firings, firings, checkpoint->firings)
				firings->event = new_index[firings->event];
}
