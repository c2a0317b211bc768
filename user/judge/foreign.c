#include "judge/foreign_loss.h"

#include <string.h>

struct range survey_window(const struct survey *survey)
{
	struct survey whole = *survey;
	struct range records = { INT64_MAX, INT64_MIN };

	for (size_t i = 0; i < survey->lanes->len; i++) {
		const struct lane *lane = survey->lanes->pdata[i];

		if (lane->records)
			records =
				(struct range){ MIN(records.from, lane->first), MAX(records.to, lane->last) };
	}
	if (records.from > records.to || !survey->file->timed)
		return (struct range){ UNKNOWN, UNKNOWN };
	whole.range = WHOLE_RANGE;

	__attribute__((cleanup(tally_clear))) struct tally tally = tally_losses(&whole);
	struct range window = { records.from, MAX(records.to, records.from + 1) };

	EACH (struct loss, loss, tally.losses) {
		window.from = loss->gap.to <= records.from ? records.from - 1 : window.from;
		window.to = loss->gap.from >= records.to ? records.to + 1 : window.to;
	}
	EACH (struct doubt, doubt, tally.doubts)
		window.from = doubt->to <= records.from ? records.from - 1 : window.from;
	return window;
}

/* Where a stretch with some label begins or ends. */
struct border {
	int64_t time;
	enum label label;
	int step;
	int64_t records;
};

static void add_stretch(GArray **borders, const struct report *report, struct range stretch, enum label label,
                        int64_t records)
{
	int64_t from = MAX(stretch.from, report->start), to = MIN(stretch.to, report->end);

	if (from >= to)
		return;
	*APPEND(*borders, struct border) = (struct border){ from, label, 1, records };
	*APPEND(*borders, struct border) = (struct border){ to, label, -1, 0 };
}

static int by_time(const void *a, const void *b)
{
	const struct border *left = a, *right = b;

	return ORDER(left->time, right->time) ?: left->step - right->step;
}

static void tile(struct report *report, struct cpu_report *cpu, GArray *borders)
{
	int depth[LABEL_UNQUALIFIED + 1] = { 0 };
	int64_t position = report->start, records = 0;

	*APPEND(borders, struct border) = (struct border){ report->end };
	g_array_sort(borders, by_time);
	cpu->whole_from = report->start;
	EACH (struct border, border, borders) {
		enum label label = depth[LABEL_LOSSY]         ? LABEL_LOSSY
		                   : depth[LABEL_UNQUALIFIED] ? LABEL_UNQUALIFIED
		                                              : LABEL_RETAINED;

		if (border->time > position) {
			if (!length(cpu->intervals) || LAST(cpu->intervals, struct interval)->label != label)
				*APPEND(cpu->intervals, struct interval) =
					(struct interval){ position, .label = label };

			struct interval *last = LAST(cpu->intervals, struct interval);

			last->end = position = border->time;
			last->records = add_known(last->records, records);
			records = 0;
			cpu->whole_from = label == LABEL_RETAINED ? cpu->whole_from : position;
		}
		depth[border->label] += border->step;
		records = add_known(records, border->records);
	}
	report->whole_from = MAX(report->whole_from, cpu->whole_from);
	g_array_unref(borders);
}

static enum cause cause_of(enum gap_kind kind)
{
	return kind == GAP_OVERRUN          ? CAUSE_OVERRUN
	       : kind == GAP_DROPPED        ? CAUSE_DROPPED
	       : kind == GAP_COMMIT_OVERRUN ? CAUSE_COMMIT_OVERRUN
	                                    : CAUSE_COLLECTOR;
}

struct sheet {
	size_t index; /* in report.cpus */
	GArray *borders;
	bool stated; /* the file gives a number for this CPU, if only 0 */
};

static void enter_losses(const struct tally *tally, struct report *report, struct sheet *sheets)
{
	bool stated = false, unplaced = false;

	EACH (struct loss, loss, tally->losses) {
		int64_t count = loss->within ? loss->gap.count : UNKNOWN;

		report->missing = add_known(report->missing, count);
		report->least_missing += positive(count);
		report->verdict = loss->within ? VERDICT_LOSSY : report->verdict;
		unplaced |= loss->cpu == SOME_CPU;
		stated = true;
		if (loss->cpu == SOME_CPU)
			continue;

		struct sheet *sheet = &sheets[loss->cpu];
		struct cpu_report *cpu = AT(report->cpus, struct cpu_report, sheet->index);
		int64_t *cause = &cpu->causes[cause_of(loss->gap.kind)];

		sheet->stated = true;
		cpu->missing = add_known(cpu->missing, count);
		*cause = add_known(*cause, count);
		add_stretch(&sheet->borders, report, (struct range){ loss->gap.from, loss->gap.to },
		            loss->within ? LABEL_LOSSY : LABEL_UNQUALIFIED,
		            !loss->within      ? 0
		            : loss->gap.pooled ? UNKNOWN
		                               : count);
	}
	EACH (struct cpu_report, cpu, report->cpus) {
		stated |= sheets[cpu->cpu].stated;
		if (unplaced || !sheets[cpu->cpu].stated)
			cpu->missing = UNKNOWN;
		for (int cause = 0; cause < CAUSES && cpu->missing == UNKNOWN; cause++)
			cpu->causes[cause] =
				cpu->causes[cause] > 0 && !unplaced ? cpu->causes[cause] : UNKNOWN;
	}
	if (!stated && tally->survey->file->announced == UNKNOWN)
		report->missing = UNKNOWN;
}

static void enter_doubts(const struct tally *tally, struct report *report, struct sheet *sheets)
{
	EACH (struct doubt, doubt, tally->doubts) {
		struct range stretch = { doubt->from, doubt->to };

		if (doubt->cpu != SOME_CPU)
			add_stretch(&sheets[doubt->cpu].borders, report, stretch, LABEL_UNQUALIFIED, 0);
		EACH (struct cpu_report, cpu, doubt->cpu == SOME_CPU ? report->cpus : NULL)
			add_stretch(&sheets[cpu->cpu].borders, report, stretch, LABEL_UNQUALIFIED, 0);
	}
}

struct holding {
	const struct trace_event *event;
	int64_t cpu, count;
};

static int by_name_then_cpu(const void *a, const void *b)
{
	const struct holding *left = a, *right = b;

	return (left->event == right->event ? 0 : strcmp(left->event->name, right->event->name))
	               ?: (int)(left->cpu - right->cpu);
}

static void write_ledger(const struct survey *survey, struct evidence *evidence, struct report *report,
                         struct sheet *sheets)
{
	g_autoptr(GArray) holdings = g_array_new(false, false, sizeof(struct holding));
	GArray **events = &evidence->manifest.events;

	for (size_t i = 0; i < survey->lanes->len; i++) {
		const struct lane *lane = survey->lanes->pdata[i];

		for (size_t event = 0; event < lane->event_count; event++)
			if (lane->selected[event])
				*APPEND(holdings, struct holding) =
					(struct holding){ survey->file->events->pdata[event], lane->cpu,
					                  lane->selected[event] };
	}
	g_array_sort(holdings, by_name_then_cpu);
	EACH (struct holding, holding, holdings) {
		if (!*events || strcmp(LAST(*events, struct event_facts)->name, holding->event->name) != 0)
			*APPEND(*events, struct event_facts) =
				(struct event_facts){ g_strdup(holding->event->name), holding->event->id,
				                      .unwitnessed = g_strdup("the file has no witness"),
				                      .shared_program = UNKNOWN };

		int64_t event = (*events)->len - 1;

		if (!report->ledger || LAST(report->ledger, struct row)->event != event ||
		    LAST(report->ledger, struct row)->cpu != holding->cpu)
			*APPEND(report->ledger, struct row) =
				(struct row){ event,   holding->cpu, UNKNOWN, UNKNOWN, 0,
				              UNKNOWN, UNKNOWN,      UNKNOWN, UNKNOWN };
		LAST(report->ledger, struct row)->retained += holding->count;
		AT(report->cpus, struct cpu_report, sheets[holding->cpu].index)->retained += holding->count;
		report->retained += holding->count;
	}
}

static void list_cpus(const struct survey *survey, struct evidence *evidence, struct report *report,
                      struct sheet *sheets)
{
	for (size_t i = 0; i < survey->lanes->len; i++) {
		const struct lane *lane = survey->lanes->pdata[i];

		sheets[lane->cpu].stated |=
			(lane->facts && lane->facts->has_stats) || survey->file->announced != UNKNOWN;
		if (report->cpus->len && LAST(report->cpus, struct cpu_report)->cpu == lane->cpu)
			continue;
		sheets[lane->cpu].index = length(report->cpus);
		*APPEND(evidence->cpus, struct cpu_facts) =
			(struct cpu_facts){ lane->cpu, .buffer_kb = UNKNOWN };
		*APPEND(report->cpus, struct cpu_report) =
			(struct cpu_report){ lane->cpu, .lost_before = UNKNOWN, .own = UNKNOWN,
			                     .whole_from = UNKNOWN, .enough_kb = UNKNOWN };
	}
}

void judge_foreign(const struct survey *survey, struct evidence *evidence, struct report *report)
{
	__attribute__((cleanup(tally_clear))) struct tally tally = tally_losses(survey);
	g_autofree struct sheet *sheets = g_new0(struct sheet, MOST_CPUS);
	const struct trace_file *file = survey->file;
	struct range window = survey_window(survey);
	bool timed = window.from != UNKNOWN;

	evidence->finished = true;
	evidence->manifest = (struct manifest){ .recorder = g_strdup(file->recorder),
		                                .kernel = g_strdup(file->kernel),
		                                .tracer = g_strdup(file->tracer),
		                                .clock = g_strdup(file->clock),
		                                .mode = g_strdup("file") };
	*report = (struct report){ .file = file,
		                   .evidence = evidence,
		                   .verdict = VERDICT_UNQUALIFIED,
		                   .operations = UNKNOWN,
		                   .start = timed ? MAX(window.from, survey->range.from) : UNKNOWN,
		                   .end = timed ? MIN(window.to, survey->range.to) : UNKNOWN,
		                   .whole_from = UNKNOWN,
		                   .cpus = g_array_new(false, true, sizeof(struct cpu_report)) };
	list_cpus(survey, evidence, report, sheets);
	write_ledger(survey, evidence, report, sheets);
	enter_losses(&tally, report, sheets);
	enter_doubts(&tally, report, sheets);
	EACH (struct cpu_report, cpu, timed ? report->cpus : NULL)
		tile(report, cpu, sheets[cpu->cpu].borders);
	state_foreign_findings(&tally, report);
}
