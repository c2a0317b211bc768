/*
 * The judge's working papers: each CPU's timeline as spans between checkpoints, with a cell for each event.
 */
#pragma once

#include "judge/judge.h"

/* Whether a task can be switched out between an event's count and its record. */
enum divisibility {
	INDIVISIBLE,
	DIVISIBLE_IF_PARKED,
	DIVISIBLE,
	DIVISIBILITIES
};

struct cell {
	struct span *span;
	int64_t event;
	int64_t fired, excluded, undecided, skipped;
	int64_t retained, selected, unwanted;

	/* Set by reconcile. */
	int64_t missing, surplus, uncertain, left_open;
	int64_t unproven; /* the part of missing that doubt at an edge could account for */
};

struct span {
	struct account *account;
	const struct checkpoint *first, *last;
	GArray *cells;
	int64_t blind[SHARED_PROGRAMS];
	/* Spans with no exact checkpoint between them share a number, and balance only together. */
	int64_t stretch[DIVISIBILITIES];

	int64_t destroyed;         /* committed to the ring, and not in the file */
	int64_t ring_loss[CAUSES]; /* the most that each cause can explain */
	int64_t early_loss; /* the part of that from just before the window, which may be of no event in it */
	int64_t leeway;     /* a shortfall up to this proves no loss */
	bool reset, paused;
	int64_t loss_from, loss_to; /* whatever the ring lost lies between these */

	/* Only under `watch`. */
	int64_t raced; /* firings that may be counted on the wrong side of a switch; or UNKNOWN */
	int64_t overwritten, cleared; /* of the records that were written in it */
	bool uncounted, contested, was_reset;
	bool near_loss; /* the ring may have overwritten these records in place of their neighbours */

	/* Set by reconcile. */
	int64_t room; /* ring loss that no missing event accounts for yet */
	int64_t missing, unproven, beyond_ring, lost_other;
	int64_t causes[CAUSES];
	bool doubtful;
};

struct account {
	const struct cpu_facts *facts;
	const struct cpu_census *census;
	GArray *spans;
	int64_t unsaved; /* drained, and not in the file */
	int64_t lost_before;
	bool reset;
};

struct papers {
	const struct evidence *evidence;
	const struct census *census;
	GArray *accounts;
	int64_t ahead_of_end; /* firings beyond the window that the ring may have lost before the last
	                         checkpoint */
	bool clock_changed, cleared;
	bool strays; /* some task changed CPU inside a system call tracepoint */

	bool watched;
	/* With no trace, the ring's statistics stand for it, and all events balance as one: `pool`. */
	bool pooled;
	struct event_facts pool;
	int64_t strangers; /* records of events that `watch` never saw enabled */
	bool outlasts;     /* the file goes on after the watch */
};

static inline size_t papers_event_count(const struct papers *papers)
{
	return papers->pooled ? 1 : length(papers->evidence->manifest.events);
}

static inline const struct event_facts *papers_event(const struct papers *papers, size_t event)
{
	return papers->pooled ? &papers->pool
	                      : AT(papers->evidence->manifest.events, struct event_facts, event);
}

/* Needs the evidence and the census in place, and for a watch `pooled`, `strangers` and `outlasts`. */
void papers_draw_up(struct papers *papers);
void papers_clear(struct papers *papers);

void judge_papers(struct papers *papers, struct report *report);

/* What takes the place of the collector's own counts when somebody else drains the ring. */
struct event_facts pool_events(const struct evidence *evidence);
void account_for_watched(const struct papers *papers, struct account *account);
/* Without a trace: one CPU's rows, which know what fired and not what became of it. */
void list_pooled_rows(const struct papers *papers, const struct account *account, int64_t doubt,
                      struct row *rows);

void reconcile(struct papers *papers);
void sum_up(const struct papers *papers, struct report *report);
void draw_timeline(const struct papers *papers, const struct account *account, struct report *report,
                   struct cpu_report *cpu);
void state_findings(const struct papers *papers, struct report *report);

enum overlap {
	OUTSIDE,
	PARTLY_INSIDE,
	INSIDE
};

/* Where the time after `from`, up to `to`, lies against the range being judged. */
enum overlap overlap(const struct papers *papers, int64_t from, int64_t to);
bool span_is_lossy(const struct span *span);
