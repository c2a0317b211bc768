/*
 * Decides what is missing. An event's cells balance in groups that exact checkpoints enclose: one cell if
 * every checkpoint is exact, all of them if tasks can migrate between count and record. A group's total is
 * exact. The ring's statistics then say in which of its cells the loss lies.
 */
#include "judge/account.h"

#include <stdlib.h>

struct group {
	struct cell **cells; /* by CPU, then time */
	size_t size;
	enum divisibility divisibility;
};

/* A CPU or a cell that competes for a share of a group's missing records. */
struct claim {
	struct group part;
	int64_t wanted, room, granted;
	bool paused;
};

static int64_t shortfall(const struct cell *cell)
{
	return cell->fired - cell->excluded - cell->undecided - (cell->retained - cell->unwanted);
}

static enum divisibility divisibility(const struct event_facts *event)
{
	return event->preemptible ? DIVISIBLE : event->can_park ? DIVISIBLE_IF_PARKED : INDIVISIBLE;
}

static struct span *next_in_stretch(struct span *span, enum divisibility kind)
{
	bool exists = span < LAST(span->account->spans, struct span);

	return exists && span[1].stretch[kind] == span->stretch[kind] ? span + 1 : NULL;
}

static int64_t edge_doubt(const struct checkpoint *edge, enum divisibility kind)
{
	if (edge->settled || kind == INDIVISIBLE)
		return edge->doubt;
	return kind == DIVISIBLE ? UNKNOWN : add_known(edge->doubt, edge->parked);
}

/* How far one CPU's part of a group can be off because the window's edges are not exact. */
static int64_t slack(struct group part)
{
	const struct account *account = part.cells[0]->span->account;
	const struct span *first = AT(account->spans, struct span, 0),
			  *last = LAST(account->spans, struct span);
	enum divisibility kind = part.divisibility;
	int64_t total = kind == INDIVISIBLE ? 0 : account->facts->crossings;

	if (account->facts->masked)
		return total;
	for (size_t i = 0; i < part.size; i++)
		total = add_known(total, part.cells[i]->span->raced);
	if (part.cells[0]->span->stretch[kind] == first->stretch[kind])
		total = add_known(total, edge_doubt(first->first, kind));
	if (part.cells[part.size - 1]->span->stretch[kind] == last->stretch[kind])
		total = add_known(total, edge_doubt(last->last, kind));
	return total;
}

static int by_want(const void *a, const void *b)
{
	const struct claim *left = a, *right = b;

	if (left->wanted != right->wanted)
		return left->wanted < right->wanted ? 1 : -1;
	return left->part.cells < right->part.cells ? -1 : 1;
}

/*
 * Grants `amount` in full: first where both the counts and the ring show loss, last where only the counts do.
 */
static void share_out(GArray *claims, int64_t amount)
{
	if (!claims)
		return;
	g_array_sort(claims, by_want);
	EACH (struct claim, claim, claims)
		claim->granted = take(&amount, MIN(claim->wanted, claim->room));
	EACH (struct claim, claim, claims)
		claim->granted += take(&amount, claim->paused ? claim->wanted - claim->granted : 0);
	EACH (struct claim, claim, claims)
		claim->granted += take(&amount, claim->granted ? claim->room - claim->granted : 0);
	EACH (struct claim, claim, claims)
		claim->granted += take(&amount, claim->wanted - claim->granted);
	AT(claims, struct claim, 0)->granted += amount;
}

/* Returns the part that the ring does not explain. */
static int64_t charge(struct cell *cell, int64_t missing, enum divisibility kind)
{
	struct span *span = cell->span, *next = next_in_stretch(span, kind);
	int64_t beyond_ring = missing - take(&span->room, missing);

	/* A firing in flight at a checkpoint is counted in one span and lost in the next. */
	if (next && beyond_ring) {
		int64_t borrowed = take(&next->room, beyond_ring), owed = borrowed;

		for (int cause = 0; cause < CAUSES; cause++)
			span->ring_loss[cause] += take(&owed, take(&next->ring_loss[cause], owed));
		span->loss_to = borrowed ? span->last->time : span->loss_to;
		next->doubtful |= borrowed > 0;
		beyond_ring -= borrowed;
	}
	cell->missing = missing;
	span->missing += missing;
	span->beyond_ring += beyond_ring;
	return beyond_ring;
}

static struct claim claim_of(struct group part)
{
	struct claim claim = { .part = part };

	for (size_t i = 0; i < part.size; i++) {
		claim.wanted += shortfall(part.cells[i]);
		claim.room += part.cells[i]->span->room;
		claim.paused |= part.cells[i]->span->paused;
	}
	return claim;
}

/*
 * Returns whether the ring explains it all. *doubt is what is left of the group's slack, and *leeway of its
 * leeway.
 */
static bool charge_cpu(struct group part, int64_t missing, int64_t *doubt, int64_t *leeway)
{
	g_autoptr(GArray) claims = NULL;
	bool explained = true;

	for (size_t i = 0; i < part.size; i++)
		*APPEND(claims, struct claim) = claim_of((struct group){ part.cells + i, 1 });
	share_out(claims, missing);
	EACH (struct claim, claim, claims) {
		struct cell *cell = claim->part.cells[0];
		int64_t beyond_ring = charge(cell, claim->granted, part.divisibility);
		int64_t beyond_doubt = beyond_ring - take(doubt, beyond_ring),
			allowed = take(leeway, beyond_doubt);

		cell->unproven = beyond_ring - beyond_doubt + allowed;
		cell->uncertain = add_known(cell->uncertain, allowed);
		cell->span->unproven += cell->unproven;
		explained &= !beyond_ring;
	}
	return explained;
}

static void cast_doubt(struct group part)
{
	struct span *last = part.cells[part.size - 1]->span;

	last = next_in_stretch(last, part.divisibility) ?: last;
	for (struct span *span = part.cells[0]->span; span <= last; span++)
		span->doubtful = true;
}

/* A firing that the filter could not be applied to is excluded, unless a record proves otherwise. */
static int64_t settle_undecided(struct group group, int64_t excess)
{
	for (size_t i = 0; i < group.size; i++) {
		struct cell *cell = group.cells[i];
		int64_t open = cell->undecided - take(&excess, cell->undecided);

		cell->excluded += open;
		cell->uncertain += open;
		cell->left_open = open;
		cell->undecided = 0;
		cell->surplus = cell->unwanted;
		cell->span->doubtful |= open || cell->unwanted;
	}
	return excess;
}

static GArray *split_by_cpu(struct group group)
{
	GArray *claims = NULL;

	for (size_t first = 0, end = 0; first < group.size; first = end) {
		while (end < group.size &&
		       group.cells[end]->span->account == group.cells[first]->span->account)
			end++;
		*APPEND(claims, struct claim) =
			claim_of((struct group){ group.cells + first, end - first, group.divisibility });
	}
	return claims;
}

static void balance(struct group group)
{
	int64_t net = claim_of(group).wanted, doubt = 0, leeway = 0;
	int64_t surplus = settle_undecided(group, positive(-net));
	g_autoptr(GArray) cpus = split_by_cpu(group);
	struct cell *richest = group.cells[0];

	for (size_t i = 0; surplus && i < group.size; i++)
		richest = shortfall(group.cells[i]) < shortfall(richest) ? group.cells[i] : richest;
	richest->surplus += surplus;
	for (size_t i = 0; i < group.size; i++)
		leeway += MIN(group.cells[i]->span->leeway, INT64_MAX - leeway);

	EACH (struct claim, cpu, cpus) {
		cpu->part.cells[0]->uncertain = add_known(cpu->part.cells[0]->uncertain, slack(cpu->part));
		doubt = add_known(doubt, slack(cpu->part));
	}

	bool located = !surplus && doubt == 0;

	doubt = doubt == UNKNOWN ? INT64_MAX : doubt;
	if (net > 0) {
		share_out(cpus, net);
		EACH (struct claim, cpu, cpus)
			located &= charge_cpu(cpu->part, cpu->granted, &doubt, &leeway);
	}
	EACH (struct claim, cpu, cpus)
		if (!located && !cpu->part.cells[0]->span->account->facts->masked)
			cast_doubt(cpu->part);
}

static void reconcile_event(const struct papers *papers, GPtrArray *all, enum divisibility kind)
{
	struct cell **cells = (struct cell **)all->pdata;
	bool migrates = kind == DIVISIBLE || (kind == DIVISIBLE_IF_PARKED && papers->strays);

	for (size_t first = 0, end = 0; first < all->len; first = end) {
		const struct span *head = cells[first]->span;

		while (end < all->len &&
		       (migrates || (cells[end]->span->account == head->account &&
		                     cells[end]->span->stretch[kind] == head->stretch[kind])))
			end++;
		balance((struct group){ cells + first, end - first, kind });
	}
}

/* The ring reserves room for a nested firing before its filter rejects it, and counts a refusal as a drop. */
static int64_t rejected_drops(const struct papers *papers, const struct span *span)
{
	int64_t rejected = 0;

	EACH (struct cell, cell, span->cells)
		if (papers_event(papers, cell->event)->filter)
			rejected += cell->excluded;
	return MIN(rejected, span->ring_loss[CAUSE_DROPPED]);
}

/* *excusable is ring loss that may be of firings outside the window. */
static void name_causes(const struct papers *papers, struct span *span, int64_t *excusable)
{
	int64_t spare = positive(span->room - span->early_loss);
	int64_t excused = spare ? take(&spare, rejected_drops(papers, span)) : 0;

	excused += take(&spare, take(excusable, spare));
	/* A firing that seemed paused may have been recorded. */
	excused += take(&spare, MIN(span->ring_loss[CAUSE_PAUSED],
	                            span->raced == UNKNOWN ? spare : span->raced + MIN(span->leeway, spare)));

	int64_t explained = span->missing - span->beyond_ring + spare;

	span->lost_other = spare;
	span->doubtful |= excused > 0;
	for (int cause = 0; cause < CAUSES; cause++)
		span->causes[cause] = take(&explained, span->ring_loss[cause]);
	span->causes[span->paused ? CAUSE_PAUSED : CAUSE_UNEXPLAINED] += span->beyond_ring - span->unproven;
	span->causes[CAUSE_UNEXPLAINED] += span->unproven;
	for (int i = 0; i < SHARED_PROGRAMS; i++)
		span->doubtful |= span->blind[i] > 0;
	if (span->beyond_ring) {
		span->loss_from = span->first->time;
		span->loss_to = span->last->time;
	}
}

/* Lost markers give the ring room to "explain" events that were lost elsewhere in their group. */
static void doubt_leftovers(struct papers *papers)
{
	bool lost_other = false;

	EACH (struct account, account, papers->accounts)
		EACH (struct span, span, account->spans)
			lost_other |= span->lost_other > 0;
	EACH (struct account, account, papers->accounts)
		EACH (struct span, span, account->spans)
			EACH (struct cell, cell, span->cells)
				span->doubtful |= lost_other && shortfall(cell) > cell->missing;
}

void reconcile(struct papers *papers)
{
	size_t event_count = papers_event_count(papers);
	g_autoptr(GPtrArray) by_event = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (size_t event = 0; event < event_count; event++)
		g_ptr_array_add(by_event, g_ptr_array_new());
	EACH (struct account, account, papers->accounts)
		EACH (struct span, span, account->spans)
			EACH (struct cell, cell, span->cells)
				g_ptr_array_add(by_event->pdata[cell->event], cell);

	/* The events whose place is certain get the ring's losses first. */
	for (enum divisibility kind = 0; kind < DIVISIBILITIES; kind++)
		for (size_t event = 0; event < event_count; event++) {
			const struct event_facts *facts = papers_event(papers, event);

			if (divisibility(facts) == kind && !facts->unwitnessed)
				reconcile_event(papers, by_event->pdata[event], kind);
		}

	int64_t excusable = positive(papers->ahead_of_end);

	EACH (struct account, account, papers->accounts)
		EACH (struct span, span, account->spans)
			excusable += positive(span->early_loss - span->room);
	EACH (struct account, account, papers->accounts)
		EACH (struct span, span, account->spans)
			name_causes(papers, span, &excusable);
	doubt_leftovers(papers);
}
