#include "judge/foreign_loss.h"

static void add_doubt(struct tally *tally, int cpu, int64_t from, int64_t to)
{
	*APPEND(tally->doubts, struct doubt) = (struct doubt){ cpu, from, to };
}

static bool holds(struct range range, const struct gap *gap)
{
	return gap->from >= range.from && gap->to <= range.to;
}

static void add_loss(struct tally *tally, const struct lane *lane, struct gap gap)
{
	struct range range = tally->survey->range;

	if (gap.to > range.from && gap.from < range.to)
		*APPEND(tally->losses, struct loss) =
			(struct loss){ gap, lane ? lane->cpu : SOME_CPU, lane ? lane->instance : 0,
			               holds(range, &gap) };
}

static int64_t lead_end(const struct lane *lane)
{
	return lane->records ? lane->first : INT64_MAX;
}

static const struct ring_counts *stats_of(const struct lane *lane)
{
	return lane->facts && lane->facts->has_stats ? &lane->facts->stats : NULL;
}

/* tracewitness trims what it read to its window, and the bundle accounts for the rest. */
int64_t lane_shortfall(const struct survey *survey, const struct lane *lane)
{
	const struct ring_counts *stats = stats_of(lane);

	if (!stats || stats->committed == UNKNOWN ||
	    g_str_has_prefix(survey->file->recorder ?: "", "tracewitness"))
		return 0;
	return positive(stats->committed - stats->overrun - lane->records);
}

/* Gaps with no number share what the statistics leave over. Returns what is left if there are none. */
static int64_t add_gaps(struct tally *tally, const struct lane *lane, enum gap_kind first, enum gap_kind last,
                        int64_t total)
{
	bool all_within = true, any_open = false;

	EACH (struct gap, gap, lane->gaps) {
		if (gap->kind < first || gap->kind > last)
			continue;
		total -= positive(gap->count);
		any_open |= gap->count == UNKNOWN;
		all_within &= gap->count != UNKNOWN || holds(tally->survey->range, gap);
	}

	bool solved = total > 0 && all_within;

	EACH (struct gap, gap, lane->gaps) {
		struct gap known = *gap;

		if (gap->kind < first || gap->kind > last)
			continue;
		if (gap->count == UNKNOWN && solved)
			known = (struct gap){ gap->kind, gap->from, gap->to, take(&total, INT64_MAX), true };
		add_loss(tally, lane, known);
	}
	return any_open ? 0 : positive(total);
}

/* Returns the records that the statistics count and no gap accounts for. */
static int64_t tally_lane(struct tally *tally, const struct lane *lane)
{
	const struct ring_counts *stats = stats_of(lane);
	int64_t unmarked = add_gaps(tally, lane, GAP_OVERRUN, GAP_OVERRUN, stats ? stats->overrun : 0);
	int64_t shortfall = add_gaps(tally, lane, GAP_CUT, GAP_DAMAGED, lane_shortfall(tally->survey, lane));

	EACH (struct gap, gap, lane->gaps)
		if (gap->kind == GAP_BACKWARDS)
			add_doubt(tally, lane->cpu, gap->from, gap->to);
	if (shortfall)
		add_doubt(tally, lane->cpu, INT64_MIN, INT64_MAX);
	if (!stats)
		return 0;

	/*
	 * A ring that nobody had read lost its oldest records or refused its newest. Otherwise it may be any.
	 */
	bool unread = stats->read == 0 && lane->records;

	if (unmarked)
		add_loss(tally, lane,
		         (struct gap){ GAP_OVERRUN, INT64_MIN, unread ? lane->first : INT64_MAX, unmarked });
	if (stats->dropped > 0)
		add_loss(tally, lane,
		         (struct gap){ GAP_DROPPED, unread ? lane->last : INT64_MIN, INT64_MAX,
		                       stats->dropped });
	if (stats->commit_overrun)
		add_loss(tally, lane,
		         (struct gap){ GAP_COMMIT_OVERRUN, INT64_MIN, INT64_MAX, stats->commit_overrun });
	return shortfall;
}

/* Only a ring that is full overruns, so in a whole file a CPU with no records had no part in it. */
static void tally_header_overrun(struct tally *tally, int64_t count, bool incomplete)
{
	const struct survey *survey = tally->survey;
	const struct lane *candidate = NULL;
	int64_t candidates = 0, latest = INT64_MIN;

	for (size_t i = 0; i < survey->lanes->len; i++) {
		const struct lane *lane = survey->lanes->pdata[i];

		if (!lane->records && !incomplete)
			continue;
		candidate = lane;
		candidates++;
		latest = MAX(latest, lead_end(lane));
		add_doubt(tally, lane->cpu, INT64_MIN, lead_end(lane));
	}
	add_loss(tally, candidates == 1 && (!incomplete || survey->file->cpu_count == 1) ? candidate : NULL,
	         (struct gap){ GAP_OVERRUN, INT64_MIN, candidates ? latest : INT64_MAX, count });
}

static void tally_text(struct tally *tally)
{
	const struct survey *survey = tally->survey;
	const struct trace_file *file = survey->file;
	int64_t records = 0, last = INT64_MIN;
	bool overtaken = false;

	for (size_t i = 0; i < survey->lanes->len; i++) {
		const struct lane *lane = survey->lanes->pdata[i];

		records += lane->records;
		last = lane->records ? MAX(last, lane->last) : last;
		EACH (struct gap, gap, lane->gaps)
			overtaken |= gap->kind == GAP_OVERRUN;
	}

	/*
	 * A line that was not understood may be one of them, and so may those that were overwritten while
	 * printing.
	 */
	int64_t absent = file->announced == UNKNOWN || overtaken
	                         ? 0
	                         : positive(file->announced - records - file->stray_lines);

	if (file->announced != UNKNOWN && file->written > file->announced)
		tally_header_overrun(tally, file->written - file->announced, absent || survey->cut);
	else if (survey->late_starts)
		tally_header_overrun(tally, UNKNOWN, absent || survey->cut);
	if (!absent && !survey->cut)
		return;

	/* If the last line is whole, it need not be the end that is gone. */
	int64_t from = survey->cut ? last : INT64_MIN;

	add_doubt(tally, SOME_CPU, from, INT64_MAX);
	add_loss(tally, survey->lanes->len == 1 && file->cpu_count == 1 ? survey->lanes->pdata[0] : NULL,
	         (struct gap){ GAP_CUT, from, INT64_MAX, absent ?: UNKNOWN });
}

struct tally tally_losses(const struct survey *survey)
{
	struct tally tally = { survey };
	int64_t shortfall = 0;

	for (size_t i = 0; i < survey->lanes->len; i++)
		shortfall += tally_lane(&tally, survey->lanes->pdata[i]);
	if (survey->file->is_text)
		tally_text(&tally);
	if (survey->file->header_cut) {
		add_doubt(&tally, SOME_CPU, INT64_MIN, INT64_MAX);
		add_loss(&tally, NULL, (struct gap){ GAP_CUT, INT64_MIN, INT64_MAX, shortfall ?: UNKNOWN });
	}
	return tally;
}

void tally_clear(struct tally *tally)
{
	g_clear_pointer(&tally->losses, g_array_unref);
	g_clear_pointer(&tally->doubts, g_array_unref);
}
