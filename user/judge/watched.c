/*
 * Accounts for a ring that somebody else drains. A ring gives up its records oldest first, whether they are
 * read, overwritten or cleared, so its counters tell in which span the overwritten ones were written.
 */
#include "judge/watched.h"

#include "evidence/history.h"
#include "judge/account.h"

struct overwritten {
	int64_t least, most; /* of the window's records */
	int64_t all;
};

struct event_facts pool_events(const struct evidence *evidence)
{
	struct event_facts pool = { .shared_program = UNKNOWN };

	EACH (struct event_facts, event, evidence->manifest.events) {
		pool.can_park |= event->can_park;
		pool.filter = pool.filter ?: event->filter;
	}
	return pool;
}

static void read_notes(struct span *span)
{
	for (const struct checkpoint *at = span->first + 1; at <= span->last; at++) {
		span->raced += at->watch.raced;
		span->uncounted |= at->watch.uncounted;
		span->contested |= at->watch.contested && at->ring.read != at[-1].ring.read;
		span->was_reset |= at->watch.reset;
		EACH (struct firings, firings, at->firings)
			span->ring_loss[CAUSE_PAUSED] += firings->paused;
	}
	span->raced = span->uncounted ? UNKNOWN : span->raced;
	span->doubtful = span->raced != 0;
}

static int64_t records_gone(const struct checkpoint *checkpoint)
{
	return MIN(checkpoint->ring.overrun + checkpoint->ring.read + checkpoint->watch.cleared,
	           checkpoint->ring.committed);
}

/* A reset that only tidies up after the capture destroys nothing that its owner still wanted. */
static bool is_teardown(const struct papers *papers, const struct span *step)
{
	EACH (struct account, account, papers->accounts)
		if (LAST(account->facts->checkpoints, struct checkpoint)->watch.last_stamp > step->last->time)
			return false;
	return !step->last->watch.reset_running;
}

/*
 * Charges what left the ring during `step`, its records after `from` up to `to`, to the spans that wrote
 * them.
 */
static void charge_writers(const struct papers *papers, const struct span *step, struct span *writer,
                           int64_t from, int64_t to, int64_t overwritten)
{
	int64_t cleared =
		step->last->watch.cleared > step->first->watch.cleared && !is_teardown(papers, step);
	bool mixed = overwritten && (overwritten < to - from || step->last->ring.read);

	for (; writer <= step; writer++) {
		int64_t share =
			MIN(to, writer->last->ring.committed) - MAX(from, writer->first->ring.committed);

		writer->near_loss |= papers->pooled && mixed &&
		                     writer->last->ring.committed > writer->first->ring.committed;
		if (share <= 0 && writer->first->ring.committed >= to)
			break;
		writer->overwritten += take(&overwritten, share);
		writer->cleared += cleared * positive(share);
	}
}

static struct overwritten trace_departures(const struct papers *papers, struct account *account)
{
	struct span *writer = AT(account->spans, struct span, 0);
	const struct checkpoint *first = writer->first;
	int64_t gone = records_gone(first), frontier = first->ring.committed;
	/* A reader may have left old records where the ring cannot overwrite them. */
	int64_t island = first->ring.read ? MIN(first->watch.on_reader_page, frontier - gone) : 0;
	struct overwritten total = { 0 };

	EACH (struct span, step, account->spans) {
		int64_t now_gone = records_gone(step->last),
			overrun = step->last->ring.overrun - step->first->ring.overrun;
		int64_t ours = positive(now_gone - frontier), older = positive(now_gone - gone) - ours;
		int64_t least = CLAMP(overrun - positive(older), 0, ours), most = MIN(overrun, ours);

		most += take(&island, overrun - most);
		while (writer < step && writer->last->ring.committed <= frontier)
			writer++;
		if (ours)
			charge_writers(papers, step, writer, frontier, now_gone, least);
		writer->doubtful |= papers->pooled && most > least;
		total = (struct overwritten){ total.least + least, total.most + most, total.all + overrun };
		frontier = MAX(frontier, now_gone);
		gone = now_gone;
	}
	return total;
}

static void stand_in_for_trace(const struct papers *papers, struct span *span)
{
	struct cell *pool = AT(span->cells, struct cell, 0);

	span->ring_loss[CAUSE_OVERRUN] = span->destroyed = span->overwritten;
	pool->retained = span->last->ring.committed - span->first->ring.committed - span->overwritten;
	pool->selected = overlap(papers, span->first->time, span->last->time) == INSIDE ? pool->retained : 0;
	/* What was cleared, or taken by a second consumer, may have been saved all the same. */
	span->doubtful |= span->cleared || span->contested;
	span->leeway = span->was_reset ? INT64_MAX : span->leeway;
}

/* A ring that was still running may have overwritten more before it was saved: then the file begins late. */
static int64_t overwritten_later(const struct papers *papers, const struct account *account)
{
	const struct checkpoint *last = LAST(account->facts->checkpoints, struct checkpoint);
	int64_t lost = 0;

	if (!papers->evidence->manifest.overwrite || last->ring_off || !papers->outlasts)
		return 0;
	EACH (struct span, span, account->spans) {
		lost += span->destroyed;
		if (span->destroyed < span->last->ring.committed - span->first->ring.committed)
			break;
	}
	return lost;
}

static void explain_absences(const struct papers *papers, struct account *account, int64_t overrun)
{
	bool contested = false;

	overrun = MAX(overrun, overwritten_later(papers, account));
	EACH (struct span, span, account->spans)
		contested |= span->contested;
	EACH (struct span, span, account->spans)
		span->ring_loss[CAUSE_OVERRUN] = take(&overrun, MIN(span->overwritten, span->destroyed));
	EACH (struct span, span, account->spans) {
		int64_t left = span->destroyed - span->ring_loss[CAUSE_OVERRUN];

		span->ring_loss[CAUSE_OVERRUN] += take(&left, take(&overrun, left));
		span->ring_loss[CAUSE_UNEXPLAINED] = take(&left, span->cleared);
		span->ring_loss[contested ? CAUSE_FOREIGN_READ : CAUSE_COLLECTOR] = left;
	}
}

void account_for_watched(const struct papers *papers, struct account *account)
{
	const struct ring_counts *before = &AT(account->facts->checkpoints, struct checkpoint, 0)->ring;

	if (!account->spans)
		return;
	EACH (struct span, span, account->spans)
		read_notes(span);

	struct overwritten overwritten = trace_departures(papers, account);

	account->lost_before = before->overrun + before->dropped + before->commit_overrun + overwritten.all -
	                       overwritten.most;
	if (!papers->pooled)
		explain_absences(papers, account, overwritten.most);
	EACH (struct span, span, account->spans) {
		if (papers->pooled)
			stand_in_for_trace(papers, span);
		for (int cause = 0; cause < CAUSES; cause++)
			span->room += span->ring_loss[cause];
	}
}

void list_pooled_rows(const struct papers *papers, const struct account *account, int64_t doubt,
                      struct row *rows)
{
	const GArray *events = papers->evidence->manifest.events;

	for (size_t i = 0; i < length(events); i++) {
		int64_t none = AT(events, struct event_facts, i)->unwitnessed ? UNKNOWN : 0;

		rows[i] = (struct row){ .fired = none,
			                .excluded = none,
			                .retained = UNKNOWN,
			                .missing = UNKNOWN,
			                .surplus = doubt,
			                .uncertain = doubt,
			                .moved = UNKNOWN };
	}
	EACH (struct span, span, account->spans) {
		enum overlap inside = overlap(papers, span->first->time, span->last->time);

		for (const struct checkpoint *at = span->first + 1; at <= span->last && inside != OUTSIDE;
		     at++)
			EACH (struct firings, firings, at->firings) {
				struct row *row = &rows[firings->event];

				row->fired =
					add_known(row->fired, inside == INSIDE ? firings->fired : UNKNOWN);
				row->excluded = add_known(row->excluded,
				                          inside == INSIDE ? firings->excluded : UNKNOWN);
				row->undecided += firings->undecided;
				row->skipped += firings->skipped;
			}
	}
}

void judge_watch(const struct evidence *evidence, struct range range, struct report *report)
{
	struct census nothing;

	census_init(&nothing, evidence, range);
	judge_papers(&(struct papers){ evidence, &nothing, .pooled = true }, report);
	census_clear(&nothing);
}

void judge_watch_with(const struct evidence *evidence, const struct census *census,
                      struct leftovers leftovers, struct report *report)
{
	judge_papers(&(struct papers){ evidence, census, .strangers = leftovers.strangers,
	                               .outlasts = leftovers.later > 0 },
	             report);
}
