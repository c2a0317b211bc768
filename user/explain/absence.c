#include "explain/absence.h"

#include "judge/rerun.h"
#include "trace/clock.h"

/* Times are printed rounded up to this, and people give them back. */
#define PRINTED_RESOLUTION 1000

static void ask_unfiltered(struct absence *absence)
{
	const struct subject *subject = &absence->question.subject;
	const char *filter = subject->facts ? subject->facts->filter : NULL;
	g_autofree char *means =
		filter ? g_strdup_printf("The filter %s", filter)
		       : g_strdup(has_pid_scope(absence->report) ? "The PID scope" : "The CPU mask");
	int64_t excluded = subject->sum.excluded;

	if (absence->report->file)
		add_reason(&absence->reasons, "unfiltered", ANSWER_UNKNOWN,
		           "The file does not say whether a filter or a PID scope was set.");
	else if (excluded > 0)
		add_reason(&absence->reasons, "unfiltered", ANSWER_NO, "%s%s left out %s firing%s.", means,
		           filter && has_pid_scope(absence->report) ? " or the PID scope" : "",
		           grouped(excluded).text, plural(excluded));
	else if (!filter && !has_pid_scope(absence->report))
		add_reason(&absence->reasons, "unfiltered", ANSWER_YES, "It had no filter and no PID scope.");
	else if (excluded == UNKNOWN)
		add_reason(&absence->reasons, "unfiltered", ANSWER_UNKNOWN,
		           "%s may have left out firings here.", means);
	else
		add_reason(&absence->reasons, "unfiltered", ANSWER_YES, "%s left out none of its firings.",
		           means);
}

static void ask_retained(struct absence *absence)
{
	const struct absence_question *question = &absence->question;
	int64_t missing = question->subject.facts ? question->subject.sum.missing : UNKNOWN, lossy = 0,
		doubtful = 0;

	EACH (struct cpu_report, cpu, absence->report->cpus)
		EACH (struct interval, interval,
		      question->cpu == ANY_CPUS || cpu->cpu == question->cpu ? cpu->intervals : NULL) {
			lossy += interval->label == LABEL_LOSSY;
			doubtful += interval->label == LABEL_UNQUALIFIED;
		}
	if (missing > 0)
		add_reason(&absence->reasons, "retained", ANSWER_NO, "%s of its records %s lost.",
		           grouped(missing).text, missing == 1 ? "was" : "were");
	else if (lossy)
		add_reason(&absence->reasons, "retained", ANSWER_NO, "Records were lost in %s gap%s%s.",
		           grouped(lossy).text, plural(lossy), missing ? "" : ", though none of this event");
	else if (doubtful)
		add_reason(&absence->reasons, "retained", ANSWER_UNKNOWN,
		           "Part of this time is not proven whole.");
	else if (absence->report->file)
		add_reason(&absence->reasons, "retained", ANSWER_UNKNOWN, "The file %s.",
		           absence->report->verdict == VERDICT_LOSSY
		                   ? "shows loss, though not here for certain"
		                   : "shows no loss here, but not all loss shows");
	else
		add_reason(&absence->reasons, "retained", ANSWER_YES, "No record was lost.");
}

/* Returns whether the witness proves that it never fired. */
static bool ask_witness(struct absence *absence)
{
	const struct subject *subject = &absence->question.subject;
	g_autofree char *doubt = witness_doubt(absence->report, subject);
	int64_t fired = subject->sum.fired;

	if (doubt)
		add_reason(&absence->reasons, "witnessed",
		           subject->facts && !subject->facts->unwitnessed ? ANSWER_UNKNOWN : ANSWER_NO, "%s",
		           doubt);
	else if (fired == UNKNOWN)
		add_reason(&absence->reasons, "witnessed", ANSWER_UNKNOWN,
		           "BPF counted it, but cannot say how often it fired within just this part.");
	else
		add_reason(&absence->reasons, "witnessed", ANSWER_YES, "BPF saw it fire %s time%s%s.",
		           grouped(fired).text, plural(fired),
		           subject->sum.moved > 0 ? ", in tasks that then moved to another CPU" : "");
	return !doubt && !fired;
}

/* Returns whether the witness's count answers for all of the place and the time that were asked about. */
static bool ask_reach(struct absence *absence)
{
	const struct absence_question *question = &absence->question;
	const struct report *report = absence->report;
	struct clock_traits clock = report_clock(report);
	bool from = question->asked.from != INT64_MIN, to = question->asked.to != INT64_MAX;
	bool reaches = question->cpu == ANY_CPUS ? !report->evidence->uncovered_firings
	                                         : evidence_cpu(report->evidence, question->cpu) != NULL;
	int64_t slack = clock.nanoseconds ? PRINTED_RESOLUTION : 0;

	if ((from && question->asked.from < report->start - slack) ||
	    (to && question->asked.to > report->end + slack)) {
		add_reason(&absence->reasons, "covered", ANSWER_NO,
		           "Of the time asked about, the capture has only %s to %s.",
		           stamp_phrase(clock, report->start).text, stamp_phrase(clock, report->end).text);
		reaches = false;
	}
	if ((from || to) && question->cpu == ANY_CPUS && !orders_cpus(report) &&
	    question->subject.ever_fired) {
		g_autofree char *which = describe_clock(report);

		add_reason(&absence->reasons, "clock", ANSWER_NO, "%s may not order events across CPUs.",
		           which);
		advise(add_finding(&absence->findings, "clock-unsuitable", SEVERITY_WARNING,
		                   "%s may differ between CPUs, so --from and --to need not mean the same "
		                   "time on each.",
		                   which),
		       "Ask about one --cpu, or record with -C mono.");
		reaches = false;
	}
	return reaches;
}

static char *summarize(const struct absence *absence, bool witnessed)
{
	const struct absence_question *question = &absence->question;
	const char *name = question->subject.name;
	g_autofree char *place =
		question->cpu == ANY_CPUS ? g_strdup("") : g_strdup_printf(" on CPU %" PRId64, question->cpu);
	int64_t fired = question->subject.sum.fired;

	if (absence->verdict == ABSENCE_PRESENT)
		return g_strdup_printf("the trace has %s record%s of %s%s.", grouped(question->records).text,
		                       plural(question->records), name, place);
	if (absence->verdict == ABSENCE_TRUSTED)
		return g_strdup_printf("%s did not happen%s.", name, place);
	if (witnessed && fired > 0)
		return g_strdup_printf("%s did happen%s, %s time%s, %s.", name, place, grouped(fired).text,
		                       plural(fired),
		                       question->records == UNKNOWN ? "and may not have been recorded"
		                                                    : "and is not in the trace");
	return g_strdup_printf("%s is not in the trace%s, but it may have happened.", name, place);
}

void explain_absence(const struct report *report, struct absence_question question, struct absence *absence)
{
	const struct subject *subject = &question.subject;
	g_autofree char *doubt = witness_doubt(report, subject);

	*absence = (struct absence){ report, question };
	if (subject->facts || question.records <= 0)
		ask_enabled(&absence->reasons, report, subject);
	ask_covered(&absence->reasons, report, question.cpu);

	bool reaches = ask_reach(absence);

	if (subject->facts || report->file)
		ask_unfiltered(absence);
	ask_retained(absence);

	bool never = ask_witness(absence);

	absence->verdict = question.records > 0 ? ABSENCE_PRESENT
	                   : never && reaches   ? ABSENCE_TRUSTED
	                                        : ABSENCE_UNTRUSTED;
	absence->summary = summarize(absence, !doubt);
	if (absence->verdict == ABSENCE_UNTRUSTED && (doubt || !never))
		absence->advice =
			question.records == UNKNOWN && !doubt
				? g_strdup("Give --trace the file that the capture's owner saved.")
				: command_to_record_events((const char *[]){ subject->name, NULL }, UNKNOWN);
}

void absence_clear(struct absence *absence)
{
	g_clear_pointer(&absence->summary, g_free);
	g_clear_pointer(&absence->advice, g_free);
	reasons_clear(&absence->reasons);
	findings_clear(&absence->findings);
}

const char *absence_name(enum absence_verdict verdict)
{
	return (const char *[]){ "present", "trusted", "untrusted" }[verdict];
}
