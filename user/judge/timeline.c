/* Tiles the window with labelled intervals, for one CPU. */
#include "judge/account.h"

struct pen {
	const struct report *report;
	struct cpu_report *cpu;
	int64_t position;
};

/* Extends the timeline to `end`. Loss gets at least one tick, even where it lies just outside the window. */
static struct interval *draw(struct pen *pen, enum label label, int64_t end)
{
	struct interval *last =
		length(pen->cpu->intervals) ? LAST(pen->cpu->intervals, struct interval) : NULL;
	int64_t start = pen->position;

	end = CLAMP(end, start + (label == LABEL_LOSSY), MAX(pen->report->end, start + 1));
	end = MIN(end, pen->report->end);
	if (last && last->label == label) {
		pen->position = last->end = end;
		return last;
	}
	if (end == start && label != LABEL_LOSSY)
		return NULL;
	if (end == start && last && last->end - last->start <= 1) {
		last->label = label;
		return last;
	}
	if (end == start && last)
		start = --last->end;
	pen->position = end;
	last = APPEND(pen->cpu->intervals, struct interval);
	*last = (struct interval){ start, end, label };
	return last;
}

static int by_event(const void *a, const void *b)
{
	return ORDER(((const struct event_count *)a)->event, ((const struct event_count *)b)->event);
}

static void merge_counts(GArray *counts)
{
	size_t kept = 0;

	if (!counts)
		return;
	g_array_sort(counts, by_event);
	EACH (struct event_count, count, counts) {
		if (kept && AT(counts, struct event_count, kept - 1)->event == count->event)
			AT(counts, struct event_count, kept - 1)->count += count->count;
		else
			*AT(counts, struct event_count, kept++) = *count;
	}
	g_array_set_size(counts, kept);
}

static void draw_span(const struct papers *papers, struct pen *pen, const struct span *span, bool vouched)
{
	enum label rest = vouched && !span->doubtful && !span->near_loss ? LABEL_RETAINED : LABEL_UNQUALIFIED;
	enum overlap loss = overlap(papers, span->loss_from, span->loss_to);

	if (span_is_lossy(span) && loss != OUTSIDE) {
		draw(pen, rest, span->loss_from);

		struct interval *gap =
			draw(pen, loss == INSIDE ? LABEL_LOSSY : LABEL_UNQUALIFIED, span->loss_to);

		gap->records += loss == INSIDE && papers->pooled ? span->missing - span->unproven : 0;
		EACH (struct cell, cell, span->cells)
			if (loss == INSIDE && cell->missing && !papers->pooled)
				*APPEND(gap->missing, struct event_count) =
					(struct event_count){ cell->event, cell->missing };
	}
	/* On a coarse clock a short window is stretched to one tick, which can pass the last checkpoint. */
	draw(pen, rest,
	     papers->evidence->finished && span == LAST(span->account->spans, struct span)
	             ? pen->report->end
	             : span->last->time);
}

/* Whether a span that balances proves anything. */
static bool can_vouch(const struct papers *papers)
{
	const struct evidence *evidence = papers->evidence;

	EACH (struct event_facts, event, evidence->manifest.events)
		if ((event->unwitnessed && !papers->pooled) || event->probe_misses)
			return false;
	return length(evidence->manifest.events) && !papers->strangers && !evidence->damage &&
	       !papers->clock_changed && (!evidence->trace_differs || papers->census->cut_short);
}

void draw_timeline(const struct papers *papers, const struct account *account, struct report *report,
                   struct cpu_report *cpu)
{
	struct pen pen = { report, cpu, report->start };
	bool vouched = can_vouch(papers);

	EACH (struct span, span, account->spans)
		draw_span(papers, &pen, span, vouched);
	draw(&pen, LABEL_UNQUALIFIED, report->end);

	cpu->whole_from = report->start;
	EACH (struct interval, interval, cpu->intervals) {
		merge_counts(interval->missing);
		if (interval->label != LABEL_RETAINED)
			cpu->whole_from = interval->end;
	}
	report->whole_from = MAX(report->whole_from, cpu->whole_from);
}
