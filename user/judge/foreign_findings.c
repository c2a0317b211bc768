/* Puts what a file betrays into words. */
#include "judge/foreign_loss.h"

#include <string.h>

#include "judge/rerun.h"
#include "trace/clock.h"

#define COPY_AGAIN "Copy the file again from where it was recorded."

static char *place_of(const struct trace_file *file, int cpu, int instance)
{
	const char *name = AT(file->instances, struct trace_instance, instance)->name;

	if (cpu == SOME_CPU)
		return g_strdup("The trace");
	return *name ? g_strdup_printf("CPU %d of instance %s", cpu, name) : g_strdup_printf("CPU %d", cpu);
}

struct sum {
	const struct loss *first;
	int64_t count;
	bool open; /* some gap has no number */
};

static void state_sum(const struct tally *tally, struct report *report, const struct sum *sum)
{
	static const struct {
		const char *code, *cause, *advice;
	} kinds[] = {
		[GAP_OVERRUN] = { "ring-overrun", "the full ring overwrote them",
		                  "Record with a larger buffer, or fewer events." },
		[GAP_DROPPED] = { "ring-dropped",
		                  "the full ring refused them, which leaves no mark among the records",
		                  "Record with a larger buffer, or fewer events." },
		[GAP_COMMIT_OVERRUN] = { "commit-overrun", "interrupts filled the ring during one write",
		                         "Record with a larger buffer." },
		[GAP_CUT] = { "trace-truncated", "the file is cut short", COPY_AGAIN },
		[GAP_DAMAGED] = { "trace-truncated", "the file is damaged", COPY_AGAIN },
	};
	const struct trace_file *file = tally->survey->file;
	const struct loss *loss = sum->first;
	enum gap_kind kind = loss->gap.kind;
	g_autofree char *place = place_of(file, loss->cpu, loss->instance);
	g_autofree char *amount = !sum->count
	                                  ? g_strdup("an unknown number of records")
	                                  : g_strdup_printf("%s%s record%s", sum->open ? "more than " : "",
	                                                    grouped(sum->count).text, plural(sum->count));
	bool by_header = kind == GAP_CUT && file->is_text && !tally->survey->cut;
	struct finding *finding = add_finding(
		&report->findings, kinds[kind].code, SEVERITY_ERROR, "%s %s %s: %s.%s", place,
		kind >= GAP_CUT ? "lacks" : "lost", amount,
		by_header ? "its header announces them, so lines were cut off or filtered out, or it is one "
			    "CPU's file"
		: kind == GAP_CUT && file->header_cut && loss->cpu == SOME_CPU
			? "the file ends before it says where its records lie"
			: kinds[kind].cause,
		loss->cpu == SOME_CPU && kind == GAP_OVERRUN ? " The file does not say on which CPUs." : "");

	advise(finding, "%s", kinds[kind].advice)->cpu = loss->cpu == SOME_CPU ? UNKNOWN : loss->cpu;
}

static void state_losses(const struct tally *tally, struct report *report)
{
	struct sum sums[GAP_KINDS] = { 0 };
	bool cut_through = false;

	EACH (struct loss, loss, tally->losses) {
		struct sum *sum = &sums[loss->gap.kind];

		cut_through |= !loss->within;
		if (!loss->within)
			continue;
		if (sum->first && (sum->first->cpu != loss->cpu || sum->first->instance != loss->instance)) {
			state_sum(tally, report, sum);
			*sum = (struct sum){ 0 };
		}
		*sum = (struct sum){ loss, sum->count + positive(loss->gap.count),
			             sum->open || loss->gap.count == UNKNOWN };
	}
	for (int kind = 0; kind < GAP_KINDS; kind++)
		if (sums[kind].first)
			state_sum(tally, report, &sums[kind]);
	if (cut_through)
		advise(add_finding(&report->findings, "count-uncertain", SEVERITY_WARNING,
		                   "Records were lost that may or may not lie between --from and --to."),
		       "Move the cut out of the intervals that are not retained.");
}

static void state_lane(const struct survey *survey, const struct lane *lane, struct report *report)
{
	g_autofree char *place = place_of(survey->file, lane->cpu, lane->instance);
	struct clock_traits clock = clock_traits(survey->file->clock);
	int64_t shortfall = survey->file->header_cut ? 0 : lane_shortfall(survey, lane);

	EACH (struct gap, gap, lane->gaps)
		shortfall = gap->kind == GAP_CUT || gap->kind == GAP_DAMAGED ? 0 : shortfall;
	if (shortfall)
		advise(add_finding(&report->findings,
		                   lane->facts->stats.read > lane->records ? "foreign-reader"
		                                                           : "trace-truncated",
		                   SEVERITY_WARNING,
		                   "%s has %s record%s fewer than its ring's statistics count: they were "
		                   "read by another process or left in the ring, or this file is an extract.",
		                   place, grouped(shortfall).text, plural(shortfall)),
		       "Use the file as it was recorded, and let nothing else read trace_pipe meanwhile.")
			->cpu = lane->cpu;
	if (lane->backward_steps)
		advise(add_finding(&report->findings, "time-backwards", SEVERITY_ERROR,
		                   "%s goes back in time %s time%s, first after %s: the file was spliced or "
		                   "reordered, or its clock stepped.",
		                   place, grouped(lane->backward_steps).text, plural(lane->backward_steps),
		                   stamp_phrase(clock, lane->first_backward_step).text),
		       "Check each capture by itself, and record with the clock mono.")
			->cpu = lane->cpu;
	if (lane->broken_switches)
		advise(add_finding(&report->findings, "switch-chain-broken", SEVERITY_WARNING,
		                   "%s switches %s time%s from a task that it had not switched to, first at "
		                   "%s. Records are missing, or a filter, a PID scope or a pause hid them.",
		                   place, grouped(lane->broken_switches).text, plural(lane->broken_switches),
		                   stamp_phrase(clock, lane->first_broken_switch).text),
		       "Ask how it was recorded.")
			->cpu = lane->cpu;
}

static void state_form(const struct survey *survey, struct report *report)
{
	const struct trace_file *file = survey->file;

	if (file->stray_lines)
		advise(add_finding(&report->findings, "lines-not-understood", SEVERITY_WARNING,
		                   "%s line%s among the records %s not understood, first line %" PRId64 ".",
		                   grouped(file->stray_lines).text, plural(file->stray_lines),
		                   file->stray_lines == 1 ? "was" : "were", file->first_stray_line),
		       "Look at that line: a record that was wrapped or mangled is not counted.");
	if (file->open_end && !survey->cut && file->announced == UNKNOWN)
		add_finding(&report->findings, "no-final-newline", SEVERITY_NOTE,
		            "The last line has no newline. An editor does that, and so does a cut.");
	if (file->mixed_clocks)
		advise(add_finding(&report->findings, "clock-unsuitable", SEVERITY_WARNING,
		                   "Its instances have different clocks, so their times do not compare."),
		       "Check one at a time, with -B.");
	if (!file->timed)
		advise(add_finding(&report->findings, "no-timestamps", SEVERITY_NOTE,
		                   "The lines have no times, so loss cannot be placed."),
		       "Set the option funcgraph-abstime before saving it.");
	else if (!g_str_has_prefix(file->clock, CLOCK_UNNAMED) && !clock_traits(file->clock).orders_cpus &&
	         length(report->cpus) > 1)
		advise(add_finding(&report->findings, "clock-unsuitable", SEVERITY_NOTE,
		                   "The clock \"%s\" may not order events across CPUs.", file->clock),
		       "Record with -C mono.");
}

static void state_no_witness(struct report *report)
{
	const struct trace_file *file = report->file;
	g_autofree char *command = command_to_record(report);
	struct finding *finding =
		add_finding(&report->findings, "no-witness", SEVERITY_WARNING,
	                    "Nothing counted these events independently, so %s would not show.",
	                    file->is_text ? "dropped records, a pause, a filter or another reader"
	                                  : "a pause, a filter or a cleared ring");

	if (g_str_has_prefix(file->recorder ?: "", "tracewitness"))
		advise(finding,
		       "tracewitness recorded this file; check its bundle, the folder that it came in.");
	else
		advise(finding, "%s", command);
}

void state_foreign_findings(const struct tally *tally, struct report *report)
{
	const struct survey *survey = tally->survey;

	state_losses(tally, report);
	state_no_witness(report);
	for (size_t i = 0; i < survey->lanes->len; i++)
		state_lane(survey, survey->lanes->pdata[i], report);
	state_form(survey, report);
	sort_findings(report->findings);
}
