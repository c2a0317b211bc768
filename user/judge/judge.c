#include "judge/account.h"

#include <string.h>

struct range evidence_window(const struct evidence *evidence)
{
	struct range window = { positive(evidence->start_edge.opened), evidence->end_edge.opened };

	EACH (struct cpu_facts, cpu, evidence->cpus) {
		window.from = MAX(window.from, AT(cpu->checkpoints, struct checkpoint, 0)->time);
		if (!evidence->finished)
			window.to = MAX(window.to, LAST(cpu->checkpoints, struct checkpoint)->time);
	}
	/* A change of clock can put the end first. */
	window.to = MAX(window.to, window.from + 1);
	return window;
}

static bool rows_are_clean(const struct report *report)
{
	EACH (struct row, row, report->ledger)
		if (row->missing || row->surplus || row->uncertain)
			return false;
	return true;
}

/* A watch's spans can lie just outside its window, or take no time, and still bear on it. */
static bool spans_are_clean(const struct papers *papers)
{
	EACH (struct account, account, papers->accounts)
		EACH (struct span, span, account->spans)
			if (span->doubtful && overlap(papers, span->first->time, span->last->time) != OUTSIDE)
				return false;
	return true;
}

static enum verdict decide(const struct papers *papers, const struct report *report)
{
	const struct evidence *evidence = papers->evidence;
	bool whole = evidence->finished && g_strcmp0(evidence->ended_by, "disk") != 0 &&
	             !evidence->uncovered_firings && !evidence->trace_differs && !papers->cleared &&
	             (papers->pooled || rows_are_clean(report)) &&
	             (!papers->watched || spans_are_clean(papers));

	/* Edited counts prove loss no more than they prove its absence. */
	if (evidence->damage)
		return VERDICT_UNQUALIFIED;
	EACH (struct cpu_report, cpu, report->cpus)
		EACH (struct interval, interval, cpu->intervals) {
			if (interval->label == LABEL_LOSSY)
				return VERDICT_LOSSY;
			whole &= interval->label == LABEL_RETAINED;
		}
	EACH (struct account, account, papers->accounts)
		whole &= !account->reset;
	return whole ? VERDICT_COMPLETE : VERDICT_UNQUALIFIED;
}

void judge_papers(struct papers *papers, struct report *report)
{
	const struct evidence *evidence = papers->evidence;
	const struct census *census = papers->census;
	struct range window = evidence_window(evidence);

	EACH (struct cpu_census, cpu, census->cpus)
		if (!evidence->finished)
			window.to = MAX(window.to, cpu->last_time);
	*report = (struct report){ .evidence = evidence,
		                   .operations = UNKNOWN,
		                   .start = MAX(window.from, census->range.from),
		                   .end = MIN(window.to, census->range.to) };
	papers_draw_up(papers);
	reconcile(papers);
	sum_up(papers, report);
	report->verdict = decide(papers, report);
	state_findings(papers, report);
	papers_clear(papers);
}

void judge(const struct evidence *evidence, const struct census *census, struct report *report)
{
	judge_papers(&(struct papers){ evidence, census }, report);
}

void report_clear(struct report *report)
{
	EACH (struct cpu_report, cpu, report->cpus) {
		EACH (struct interval, interval, cpu->intervals)
			g_clear_pointer(&interval->missing, g_array_unref);
		g_clear_pointer(&cpu->intervals, g_array_unref);
	}
	g_clear_pointer(&report->cpus, g_array_unref);
	g_clear_pointer(&report->ledger, g_array_unref);
	findings_clear(&report->findings);
}

const char *verdict_name(enum verdict verdict)
{
	return (const char *[]){ "complete", "lossy", "unqualified" }[verdict];
}

const char *label_name(enum label label)
{
	return (const char *[]){ "retained", "lossy", "unqualified" }[label];
}

const char *cause_name(enum cause cause)
{
	return (const char *[]){ "overrun", "dropped",   "commit_overrun", "foreign_read",
		                 "paused",  "collector", "unexplained" }[cause];
}
