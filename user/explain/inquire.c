#include "explain/inquire.h"

/* The file of a watched capture may begin before the watch and end after it. */
static struct range records_in_question(const struct report *report, struct range range)
{

	return evidence_is_watched(report->evidence)
	               ? (struct range){ MAX(range.from, report->start), MIN(range.to, report->end) }
	               : range;
}

/* Markers and stack traces are in no ledger. */
static bool count_records(const struct examination *examination, struct absence_question *question,
                          GError **error)
{
	struct range range = records_in_question(&examination->report, examination->range);
	struct trace_file *file = examination->file;
	const struct trace_event *event = NULL;

	for (size_t i = 0; i < file->events->len && !event; i++)
		event = trace_event_is(file->events->pdata[i], question->subject.name)
		                ? file->events->pdata[i]
		                : NULL;
	question->records = 0;
	if (!event)
		return true;

	struct trace_cursor *cursor = trace_read_merged(file);

	for (const struct trace_record *record; (record = trace_next(cursor));)
		question->records += record->event == event && record->time >= range.from &&
		                     record->time <= range.to &&
		                     (question->cpu == ANY_CPUS || record->cpu == question->cpu);
	return trace_finish(cursor, error);
}

bool inquire_absence(const struct examination *examination, const char *event, struct place place,
                     struct absence *absence, GError **error)
{
	const struct report *report = &examination->report;
	struct absence_question question = { .cpu = place.cpu, .asked = place.asked };

	if (!find_subject(report, event, place.cpu, &question.subject, error))
		return false;
	question.records = question.subject.sum.retained;
	if (!report->file && examination->file && (!question.subject.facts || question.records == UNKNOWN) &&
	    !count_records(examination, &question, error))
		return false;
	explain_absence(report, question, absence);
	return true;
}

bool inquire_pairs(const struct examination *examination, const struct pair_request *request,
                   struct place place, struct pair_inquiry *inquiry, GError **error)
{
	const struct report *report = &examination->report;
	bool going = true;

	if (!examination->file)
		return fail(error, "the bundle has no records to pair; %s",
		            evidence_is_watched(report->evidence)
		                    ? "give --trace the file that the capture's owner saved"
		                    : "copy its trace.dat again from where it was recorded");
	if (!find_pair_rules(report, request, &inquiry->rules, error) ||
	    !matcher_init(&inquiry->matcher, report, examination->file, &inquiry->rules,
	                  records_in_question(report, place.asked), place.cpu, error))
		return false;

	struct trace_cursor *cursor = trace_read_merged(examination->file);

	for (const struct trace_record *record; going && (record = trace_next(cursor));)
		going = matcher_add(&inquiry->matcher, record, error);
	return trace_finish(cursor, error) && going &&
	       explain_pairs(&inquiry->matcher, &inquiry->pairing, error);
}

void pair_inquiry_clear(struct pair_inquiry *inquiry)
{
	pairing_clear(&inquiry->pairing);
	matcher_clear(&inquiry->matcher);
	pair_rules_clear(&inquiry->rules);
}
