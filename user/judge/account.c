/* Sets the witness's counts, the ring's statistics and the file's records side by side. */
#include "judge/account.h"

#include <string.h>

#include "judge/interference.h"

/* A change is noticed a moment late, and a pause lasts until the next change. So the neighbours count too. */
static bool paused_near(const struct papers *papers, const struct span *span)
{
	const GArray *all = span->account->facts->checkpoints;
	const struct checkpoint *after = span->last + (span->last < LAST(all, struct checkpoint));
	int64_t until = after == span->last ? INT64_MAX : after->time;

	EACH (struct change, change, papers->evidence->changes)
		if (interference_of(papers->evidence, change) & PAUSES &&
		    (papers->clock_changed || (change->time >= span->first->time && change->time <= until)))
			return true;
	return false;
}

struct cell_sheet {
	struct cell *cells; /* by event */
	GArray *touched;
	bool pooled;
};

static struct cell *touch(struct cell_sheet *sheet, int64_t event)
{
	struct cell *cell = &sheet->cells[event];

	if (!cell->event) {
		cell->event = event + 1;
		*APPEND(sheet->touched, int64_t) = event;
	}
	return cell;
}

static void enter_records(struct cell_sheet *sheet, const struct bin *bin)
{
	EACH (struct retained, retained, bin->retained) {
		struct cell *cell = touch(sheet, retained->event);

		cell->retained += retained->count;
		cell->selected += retained->selected;
		cell->unwanted += retained->unwanted;
	}
}

static void enter_firings(struct cell_sheet *sheet, const struct checkpoint *checkpoint, bool masked)
{
	if (sheet->pooled)
		touch(sheet, 0);
	EACH (struct firings, firings, checkpoint->firings) {
		struct cell *cell = touch(sheet, sheet->pooled ? 0 : firings->event);

		cell->fired += firings->fired;
		cell->excluded += masked ? firings->fired : firings->excluded;
		cell->undecided += masked ? 0 : firings->undecided;
		cell->skipped += firings->skipped;
	}
}

static void move_cells(struct cell_sheet *sheet, struct span *span)
{
	EACH (int64_t, event, sheet->touched) {
		struct cell *cell = APPEND(span->cells, struct cell);

		*cell = sheet->cells[*event];
		cell->event = *event;
		cell->span = span;
		sheet->cells[*event] = (struct cell){ 0 };
	}
	g_clear_pointer(&sheet->touched, g_array_unref);
}

static struct bin *bin_up_to(const struct account *account, const struct checkpoint *checkpoint)
{
	return AT(account->census->bins, struct bin,
	          checkpoint - AT(account->facts->checkpoints, struct checkpoint, 0));
}

/* A settled edge moves some firings across itself, and the ring may have lost just those. */
static void allow_for_start(struct span *span, const struct bin *early)
{
	const struct ring_counts *ring = &span->first->ring;
	int64_t ahead = span->first->ahead;
	int64_t destroyed = ring->committed - span->account->facts->trimmed_before - early->records;
	int64_t dropped = MIN(ahead, ring->dropped), overwritten = positive(MIN(ahead, destroyed));

	span->ring_loss[CAUSE_DROPPED] += dropped;
	span->destroyed += overwritten;
	span->early_loss = dropped + overwritten;
}

static void fill_span(const struct papers *papers, struct span *span, struct cell_sheet *sheet)
{
	const struct cpu_facts *facts = span->account->facts;
	struct ring_counts growth = { 0 };
	int64_t records = 0;

	for (const struct checkpoint *checkpoint = span->first + 1; checkpoint <= span->last; checkpoint++) {
		enter_firings(sheet, checkpoint, facts->masked);
		enter_records(sheet, bin_up_to(span->account, checkpoint));
		records += bin_up_to(span->account, checkpoint)->records;
		for (size_t i = 0; i < SHARED_PROGRAMS && !facts->masked; i++)
			span->blind[i] += *AT(checkpoint->blind, int64_t, i);
		if (checkpoint->ring_swaps == checkpoint[-1].ring_swaps)
			add_ring_growth(&growth, &checkpoint[-1].ring, &checkpoint->ring);
		span->reset |= checkpoint->ring_swaps != checkpoint[-1].ring_swaps ||
		               ring_restarted(&checkpoint[-1].ring, &checkpoint->ring);
		span->leeway += checkpoint->leeway;
		span->paused |= checkpoint->ring_off || checkpoint[-1].ring_off;
	}
	if (span->last == LAST(facts->checkpoints, struct checkpoint) && papers->evidence->finished) {
		enter_records(sheet, bin_up_to(span->account, span->last) + 1);
		records += facts->trimmed_within;
	}
	span->destroyed = positive(growth.committed - records);
	span->ring_loss[CAUSE_DROPPED] = growth.dropped;
	span->ring_loss[CAUSE_COMMIT_OVERRUN] = growth.commit_overrun;
	if (span->first == AT(facts->checkpoints, struct checkpoint, 0)) {
		enter_records(sheet, bin_up_to(span->account, span->first));
		allow_for_start(span, bin_up_to(span->account, span->first));
	}
	/* The kernel also switches a ring off while it clears it. */
	span->paused = !papers->watched && ((span->paused && !papers->cleared) || paused_near(papers, span));
	span->doubtful = span->paused && !span->leeway &&
	                 strcmp(papers->evidence->manifest.tracer, "function_graph") ==
	                         0; /* returns are not counted */
	span->account->reset |= span->reset;
	move_cells(sheet, span);
}

static void number_stretches(struct span *span)
{
	const struct checkpoint *between = span->first;
	bool exact = between->doubt == 0;

	span->stretch[INDIVISIBLE] = span[-1].stretch[INDIVISIBLE] + exact;
	span->stretch[DIVISIBLE_IF_PARKED] =
		span[-1].stretch[DIVISIBLE_IF_PARKED] + (exact && !between->parked);
}

/* Shares out the destroyed records among the counters that can explain them. */
static void explain_destroyed(const struct papers *papers, struct account *account)
{
	const struct cpu_facts *facts = account->facts;
	const struct checkpoint *last = LAST(facts->checkpoints, struct checkpoint);
	struct ring_counts total = AT(facts->checkpoints, struct checkpoint, 0)->ring;
	int64_t unsaved = INT64_MAX, foreign = 0;

	for (const struct checkpoint *at = AT(facts->checkpoints, struct checkpoint, 0); at < last; at++)
		if (at[1].ring_swaps == at->ring_swaps)
			add_ring_growth(&total, &at->ring, &at[1].ring);
	if (facts->drained != UNKNOWN) {
		add_ring_growth(&total, &last->ring, &facts->last_ring);
		account->reset |= ring_restarted(&last->ring, &facts->last_ring);
		foreign = positive(total.read - facts->drained);
		unsaved = account->unsaved =
			positive(facts->drained - facts->trimmed_before - facts->trimmed_within -
		                 facts->trimmed_after - account->census->records);
	}

	/* What the collector loses is the newest; what the ring loses is the oldest. */
	for (size_t i = length(account->spans); facts->drained != UNKNOWN && i-- > 0;) {
		struct span *span = AT(account->spans, struct span, i);

		span->ring_loss[CAUSE_COLLECTOR] = take(&unsaved, span->destroyed);
	}
	EACH (struct span, span, account->spans) {
		int64_t left = span->destroyed - span->ring_loss[CAUSE_COLLECTOR];

		span->ring_loss[CAUSE_FOREIGN_READ] = take(&left, take(&foreign, left));
		span->ring_loss[CAUSE_OVERRUN] = take(&left, take(&total.overrun, left));
		span->ring_loss[CAUSE_COLLECTOR] += take(&unsaved, left);
		for (int cause = 0; cause < CAUSES; cause++)
			span->room += span->ring_loss[cause];
	}
}

/* Overruns lie in the gaps that the ring flagged. A full ring that nobody reads drops all that follows. */
static void locate_ring_loss(const struct papers *papers, struct account *account)
{
	const struct bin *bins = AT(account->census->bins, struct bin, 0);
	const struct bin *later = LAST(account->census->bins, struct bin);
	bool only_overruns = !account->reset && !papers->evidence->manifest.coarse_clock;
	int64_t open_gap = account->facts->gap_at_end ? account->census->last_time : INT64_MAX;

	EACH (struct span, span, account->spans)
		only_overruns &= !span->ring_loss[CAUSE_FOREIGN_READ] && !span->ring_loss[CAUSE_COLLECTOR] &&
		                 !span->ring_loss[CAUSE_UNEXPLAINED];
	for (size_t i = length(account->spans); i-- > 0;) {
		struct span *span = AT(account->spans, struct span, i);
		const struct bin *bin = bin_up_to(account, span->last);
		int64_t from = span->first->time, to = span->last->time;

		for (; later > bin; later--)
			open_gap = later->has_gap ? MIN(open_gap, later->gap_from) : open_gap;
		span->loss_from = from;
		span->loss_to = to;
		if (!only_overruns || !span->room || (span->first->ahead && bin == bins + 1))
			continue;
		if (span->room == span->ring_loss[CAUSE_OVERRUN] && (bin->has_gap || open_gap < to)) {
			span->loss_from = CLAMP(bin->has_gap ? bin->gap_from : open_gap, from, to);
			span->loss_to = open_gap < to ? to : CLAMP(bin->gap_to, span->loss_from, to);
		} else if (span->room == span->ring_loss[CAUSE_DROPPED] && bin->records &&
		           span->last->ring.read == span->first->ring.read &&
		           span->last->ring_pages == span->first->ring_pages &&
		           (papers->watched ? !span->cleared && !span->last->watch.reset
		                            : strcmp(papers->evidence->manifest.mode, "discard") == 0)) {
			span->loss_from = CLAMP(bin->last_time, from, to);
		}
	}
}

static void draw_up_account(const struct papers *papers, struct account *account, struct cell_sheet *sheet)
{
	const struct checkpoint *first = AT(account->facts->checkpoints, struct checkpoint, 0);
	const struct checkpoint *last = LAST(account->facts->checkpoints, struct checkpoint);
	/*
	 * A new clock, or a ring swapped back in, puts records out of order: only the totals mean anything.
	 */
	bool disordered = papers->clock_changed || first->ring_swaps != last->ring_swaps;

	for (const struct checkpoint *at = first; at < last; at = disordered ? last : at + 1)
		*APPEND(account->spans, struct span) =
			(struct span){ .account = account, .first = at, .last = disordered ? last : at + 1 };
	account->reset = disordered;
	EACH (struct span, span, account->spans) {
		fill_span(papers, span, sheet);
		if (span->first != first)
			number_stretches(span);
	}
	if (papers->watched)
		account_for_watched(papers, account);
	else
		explain_destroyed(papers, account);
	locate_ring_loss(papers, account);
}

void papers_draw_up(struct papers *papers)
{
	const struct evidence *evidence = papers->evidence;
	g_autofree struct cell *cells = g_new0(struct cell, papers_event_count(papers));
	struct cell_sheet sheet = { .cells = cells, .pooled = papers->pooled };

	papers->watched = evidence_is_watched(evidence);
	papers->clock_changed = evidence_clock_changed(evidence);
	papers->cleared = !papers->watched && any_interference(evidence, CLEARS);
	papers->pool = pool_events(evidence);
	for (size_t i = 0; i < length(evidence->cpus); i++) {
		struct account *account = APPEND(papers->accounts, struct account);

		account->facts = AT(evidence->cpus, struct cpu_facts, i);
		account->census = AT(papers->census->cpus, struct cpu_census, i);
		account->lost_before = UNKNOWN;
		papers->ahead_of_end += LAST(account->facts->checkpoints, struct checkpoint)->ahead -
		                        account->facts->trimmed_within;
		papers->strays |= account->facts->strays > 0 || !evidence->finished;
	}
	EACH (struct account, account, papers->accounts)
		draw_up_account(papers, account, &sheet);
}

void papers_clear(struct papers *papers)
{
	EACH (struct account, account, papers->accounts) {
		EACH (struct span, span, account->spans)
			g_clear_pointer(&span->cells, g_array_unref);
		g_clear_pointer(&account->spans, g_array_unref);
	}
	g_clear_pointer(&papers->accounts, g_array_unref);
}

enum overlap overlap(const struct papers *papers, int64_t from, int64_t to)
{
	struct range range = papers->census->range;

	if (from >= range.from && to <= range.to)
		return INSIDE;
	return to <= range.from || from >= range.to ? OUTSIDE : PARTLY_INSIDE;
}

bool span_is_lossy(const struct span *span)
{
	return span->missing > span->unproven || span->lost_other;
}
