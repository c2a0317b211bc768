#include "capture/journal.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/host.h"
#include "evidence/store.h"

G_STATIC_ASSERT(SHARED_PROGRAMS == FIRST_EVENT_SLOT);

/* Routine checkpoints lie this fraction of the elapsed time apart, so a day needs some 700 for each CPU. */
#define SPACING_DIVISOR 64
#define MOST_TURNING_POINTS 512

struct mark {
	struct reading reading;
	uint64_t (*counts)[COUNTERS]; /* by slot */
	int64_t swaps, ahead;
	uint64_t wanted; /* firings that should have become records */
};

struct track {
	int64_t cpu;
	bool masked;
	struct mark written, latest, incoming;
	bool begun, latest_written, troubled;
	int64_t began_at, written_at, turning_points;
	atomic_int_fast64_t recorded, lost;
};

struct journal {
	const struct evidence *evidence;
	size_t slot_count;
	struct track *tracks;
	GMutex lock;
	GString *pending;
	int fd;
	int64_t size;
};

struct journal *journal_new(const struct evidence *evidence, int fd)
{
	struct journal *journal = g_new0(struct journal, 1);

	journal->evidence = evidence;
	journal->slot_count = FIRST_EVENT_SLOT + length(evidence->manifest.events);
	journal->tracks = g_new0(struct track, length(evidence->cpus));
	journal->pending = g_string_new("");
	journal->fd = fd;
	for (size_t i = 0; i < length(evidence->cpus); i++) {
		struct track *track = &journal->tracks[i];

		track->cpu = AT(evidence->cpus, struct cpu_facts, i)->cpu;
		track->masked = AT(evidence->cpus, struct cpu_facts, i)->masked;
		track->written.counts = g_malloc0_n(journal->slot_count, sizeof(*track->written.counts));
		track->latest.counts = g_malloc0_n(journal->slot_count, sizeof(*track->latest.counts));
		track->incoming.counts = g_malloc0_n(journal->slot_count, sizeof(*track->incoming.counts));
	}
	return journal;
}

void journal_free(struct journal *journal)
{
	for (size_t i = 0; i < length(journal->evidence->cpus); i++) {
		g_free(journal->tracks[i].written.counts);
		g_free(journal->tracks[i].latest.counts);
		g_free(journal->tracks[i].incoming.counts);
	}
	g_string_free(journal->pending, true);
	close_fd(&journal->fd);
	g_free(journal->tracks);
	g_free(journal);
}

static void take_reading(const struct journal *journal, struct track *track, const struct reading *reading)
{
	const struct ring_reading *before = &track->latest.reading.ring;
	struct mark *mark = &track->incoming;

	*mark = (struct mark){ *reading, mark->counts, track->latest.swaps };
	mark->swaps += before->identity && before->identity != reading->ring.identity;
	for (size_t slot = 0; slot < journal->slot_count; slot++) {
		const struct tally *tally = &reading->tallies[slot];

		for (int counter = 0; counter < COUNTERS; counter++)
			mark->counts[slot][counter] =
				tally->total[counter] - (reading->settled ? tally->ahead[counter] : 0);
		if (reading->settled)
			mark->ahead += (int64_t)(tally->ahead[SEEN] - tally->ahead[REJECTED] +
			                         tally->ahead[journal->evidence->manifest.pids ? MISSED_WITHIN
			                                                                       : MISSED]);
		mark->wanted += tally->total[SEEN] - tally->total[REJECTED];
	}
	track->recorded = (int64_t)reading->ring.committed;
	track->lost = (int64_t)(reading->ring.overrun + reading->ring.dropped + reading->ring.commit_overrun);
}

static void advance(struct track *track)
{
	struct mark spare = track->latest;

	track->latest = track->incoming;
	track->incoming = spare;
	track->latest_written = false;
}

static void list_firings(const struct journal *journal, const struct track *track,
                         struct checkpoint *checkpoint)
{
	const struct manifest *manifest = &journal->evidence->manifest;

	for (size_t slot = 0; slot < journal->slot_count; slot++) {
		int64_t gain[COUNTERS];

		for (int counter = 0; counter < COUNTERS; counter++)
			gain[counter] = track->begun ? (int64_t)(track->latest.counts[slot][counter] -
			                                         track->written.counts[slot][counter])
			                             : 0;
		if (slot < FIRST_EVENT_SLOT) {
			*APPEND(checkpoint->blind, int64_t) = gain[MISSED];
			continue;
		}

		gain[PASSED] += gain[PASSED_LATE];
		gain[REJECTED] += gain[REJECTED_LATE];

		int64_t event = (int64_t)slot - FIRST_EVENT_SLOT, fired = gain[SEEN] + gain[MISSED];
		const struct event_facts *facts = AT(manifest->events, struct event_facts, event);
		bool filtered = facts->filter || facts->conditional || (facts->by_tracer && manifest->pids);
		int64_t excluded = gain[REJECTED] +
		                   (manifest->pids && !filtered ? gain[MISSED] - gain[MISSED_WITHIN] : 0);
		int64_t undecided = filtered ? positive(fired - gain[PASSED] - gain[REJECTED]) : 0;

		/* The kernel goes on counting its skips after tracing has stopped. */
		checkpoint->leeway += checkpoint->leeway ? gain[MISSED] : 0;
		if (fired || excluded)
			*APPEND(checkpoint->firings, struct firings) =
				(struct firings){ event, fired, excluded, undecided, gain[MISSED] };
	}
}

static void write_latest(struct journal *journal, struct track *track)
{
	const struct reading *reading = &track->latest.reading;
	const struct ring_reading *ring = &reading->ring;
	g_autoptr(GString) line = g_string_new("");
	struct checkpoint checkpoint = {
		.cpu = track->cpu,
		.time = reading->time,
		.doubt = reading->doubt,
		.parked = reading->parked,
		.settled = reading->settled,
		.ahead = track->latest.ahead,
		.ring = ring_counts_of(ring),
		.ring_off = ring->disabled,
		.offline = reading->offline,
		.ring_pages = (int64_t)ring->pages,
		.ring_swaps = track->latest.swaps,
		.clock = ring->clock,
		.leeway = reading->leeway,
	};

	list_firings(journal, track, &checkpoint);
	checkpoint_append_line(line, &checkpoint);
	clear_fields(&checkpoint_shape, &checkpoint);
	memcpy(track->written.counts, track->latest.counts,
	       journal->slot_count * sizeof(*track->latest.counts));
	track->written_at = monotonic_ns();
	track->began_at = track->begun ? track->began_at : track->written_at;
	track->begun = track->latest_written = true;

	g_mutex_lock(&journal->lock);
	g_string_append_len(journal->pending, line->str, (gssize)line->len);
	g_mutex_unlock(&journal->lock);
}

void journal_add_edge(struct journal *journal, size_t index, const struct reading *reading)
{
	struct track *track = &journal->tracks[index];

	take_reading(journal, track, reading);
	advance(track);
	write_latest(journal, track);
}

static bool shows_trouble(const struct mark *before, const struct mark *after)
{
	const struct ring_reading *old = &before->reading.ring, *new = &after->reading.ring;

	return new->overrun != old->overrun || new->dropped != old->dropped ||
	       new->commit_overrun != old->commit_overrun || new->disabled ||
	       (int64_t)(after->wanted - before->wanted) >
	               (int64_t)(new->committed - old->committed) + after->reading.parked;
}

/* The judge can tell these only from the readings on both sides of them. */
static bool shows_upheaval(const struct mark *before, const struct mark *after)
{
	const struct ring_reading *old = &before->reading.ring, *new = &after->reading.ring;

	return new->committed < old->committed || new->clock != old->clock ||
	       after->reading.offline != before->reading.offline;
}

void journal_offer(struct journal *journal, size_t index, const struct reading *reading)
{
	struct track *track = &journal->tracks[index];
	int64_t now = monotonic_ns();

	take_reading(journal, track, reading);

	bool troubled = !track->masked && shows_trouble(&track->latest, &track->incoming);
	bool upheaval = shows_upheaval(&track->latest, &track->incoming);

	if (!track->latest_written &&
	    (upheaval || (troubled != track->troubled && track->turning_points++ < MOST_TURNING_POINTS)))
		write_latest(journal, track);
	track->troubled = troubled;
	advance(track);
	if (upheaval || now - track->written_at >= (now - track->began_at) / SPACING_DIVISOR)
		write_latest(journal, track);
}

bool journal_flush(struct journal *journal)
{
	/* A real-time task may be starving the thread that holds the lock. */
	if (!g_mutex_trylock(&journal->lock))
		return false;

	g_autoptr(GString) lines = g_string_new_len(journal->pending->str, (gssize)journal->pending->len);

	g_mutex_unlock(&journal->lock);
	if (!write_at(journal->fd, lines->str, lines->len, journal->size) || !g_mutex_trylock(&journal->lock))
		return false;
	journal->size += (int64_t)lines->len;
	g_string_erase(journal->pending, 0, (gssize)lines->len);
	g_mutex_unlock(&journal->lock);
	return true;
}

struct progress journal_progress(const struct journal *journal)
{
	struct progress progress = { 0 };

	for (size_t i = 0; i < length(journal->evidence->cpus); i++) {
		progress.recorded += journal->tracks[i].recorded;
		progress.lost += journal->tracks[i].lost;
	}
	return progress;
}
