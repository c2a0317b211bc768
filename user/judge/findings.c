/* Puts the judge's results into words, with what to do next. */
#include "judge/account.h"

#include <string.h>

#include "judge/interference.h"
#include "trace/clock.h"

#define SLOW_WRITE_NS (50 * NS_PER_MS)

struct brief {
	const struct papers *papers;
	const struct evidence *evidence;
	struct report *report;
	GArray **findings;
};

/* "CPU 1 lost 12 records: <why>; <the changes that bear on it>" */
static struct finding *add_loss(struct brief *brief, const char *code, int64_t cpu, int64_t count,
                                const char *why, enum interference kind)
{
	g_autofree char *changes = describe_interference(brief->evidence, kind);
	struct finding *finding =
		add_finding(brief->findings, code, SEVERITY_ERROR, "CPU %" PRId64 " lost %s record%s: %s%s.",
	                    cpu, grouped(count).text, plural(count), why, changes);

	finding->cpu = cpu;
	return finding;
}

static void state_overflow(struct brief *brief, const struct account *account, const struct cpu_report *cpu)
{
	bool streamed = strcmp(brief->evidence->manifest.mode, "stream") == 0;
	int64_t overrun = cpu->causes[CAUSE_OVERRUN], dropped = cpu->causes[CAUSE_DROPPED];
	int64_t slowest = account->facts->slowest_write_ns, enough = 0;
	const char *other_way = streamed ? "record fewer events" : "use --mode stream";

	if (!overrun && !dropped)
		return;
	EACH (struct cpu_report, any, brief->report->cpus)
		enough = MAX(enough, any->enough_kb);

	g_autofree char *advice =
		g_strdup_printf("-b %" PRId64 " would have been enough; or %s.", enough, other_way);

	if (overrun)
		advise(add_loss(brief, "ring-overrun", cpu->cpu, overrun, "the full ring overwrote them",
		                0),
		       "%s", advice);
	if (dropped)
		advise(add_loss(brief, "ring-dropped", cpu->cpu, dropped, "the full ring refused them", 0),
		       "%s", advice);
	if (streamed && any_interference(brief->evidence, STALLS))
		advise(add_loss(brief, "collector-error", cpu->cpu, overrun + dropped,
		                "nothing drained the ring", STALLS),
		       "Do not stop the recorder while it records.");
	else if (streamed && slowest >= SLOW_WRITE_NS)
		advise(add_loss(brief, "collector-error", cpu->cpu, overrun + dropped,
		                "the disk held the recorder up", 0),
		       "One write took %s. Give -o a folder on a faster disk.",
		       duration_phrase(slowest).text);
}

static void state_collector(struct brief *brief, const struct account *account, const struct cpu_report *cpu)
{
	int64_t lost = cpu->causes[CAUSE_COLLECTOR];

	if (account->facts->error)
		advise(add_loss(brief, "collector-error", cpu->cpu, lost, account->facts->error, 0),
		       "What was saved is readable. Give -o a folder on a sound disk with more room.");
	else if (lost && !brief->evidence->finished)
		advise(add_loss(brief, "collector-error", cpu->cpu, lost,
		                "the recorder died before it saved them", 0),
		       "Stop the recorder with Ctrl-C or SIGTERM.");
	else if (lost)
		advise(add_loss(brief, "trace-truncated", cpu->cpu, lost,
		                "they were saved, but trace.dat no longer has them", 0),
		       "Copy the bundle again from where it was recorded.");
}

static void state_unexplained(struct brief *brief, const struct account *account,
                              const struct cpu_report *cpu)
{
	int64_t lost = cpu->causes[CAUSE_UNEXPLAINED];
	bool proven = false;

	EACH (struct span, span, account->spans)
		proven |= span->beyond_ring > span->unproven;
	if (lost && proven && (account->reset || brief->papers->cleared)) {
		advise(add_loss(brief, "buffer-reset", cpu->cpu, lost, "the ring was cleared or swapped",
		                CLEARS),
		       "Leave the instance alone while it records.");
	} else if (lost && proven && any_interference(brief->evidence, ALTERS)) {
		advise(add_loss(brief, "config-changed", cpu->cpu, lost, "the set-up changed", ALTERS),
		       "Leave the instance alone while it records.");
	} else if (lost && proven) {
		advise(add_loss(brief, "unexplained-loss", cpu->cpu, lost,
		                "they fired, and no ring counter moved", 0),
		       "ftrace silently refuses records larger than a sub-buffer, and writers that nest too "
		       "deeply.");
	} else if (account->reset || brief->papers->cleared) {
		advise(add_finding(brief->findings, "buffer-reset", SEVERITY_WARNING,
		                   "CPU %" PRId64 "'s ring was cleared or swapped, with any markers in it.",
		                   cpu->cpu),
		       "Leave the instance alone while it records.")
			->cpu = cpu->cpu;
	}
}

static void state_loss(struct brief *brief, const struct account *account, const struct cpu_report *cpu)
{
	const int64_t *causes = cpu->causes;

	state_overflow(brief, account, cpu);
	if (causes[CAUSE_COMMIT_OVERRUN])
		advise(add_loss(brief, "commit-overrun", cpu->cpu, causes[CAUSE_COMMIT_OVERRUN],
		                "interrupts filled the ring during one write", 0),
		       "Raise -b.");
	if (causes[CAUSE_FOREIGN_READ])
		advise(add_loss(brief, "foreign-reader", cpu->cpu, causes[CAUSE_FOREIGN_READ],
		                "another reader took them", READS),
		       "Reading trace_pipe consumes records. Stop that reader.");
	if (causes[CAUSE_PAUSED])
		advise(add_loss(brief, "tracing-paused", cpu->cpu, causes[CAUSE_PAUSED], "tracing was off",
		                PAUSES),
		       "Find what writes tracing_on or tracing_cpumask, sets a traceoff trigger, or opens "
		       "`trace`.");
	state_collector(brief, account, cpu);
	state_unexplained(brief, account, cpu);
}

static void state_event(struct brief *brief, const struct event_facts *event, const struct row *sum)
{
	struct finding *finding = NULL;

	if (event->unwitnessed)
		finding = advise(add_finding(brief->findings, "event-not-witnessed", SEVERITY_WARNING,
		                             "%s has no independent count: %s.", event->name,
		                             event->unwitnessed),
		                 "Leave it out with -v -e to get a proof for the rest.");
	else if (sum->uncertain)
		finding = advise(add_finding(brief->findings, "count-uncertain", SEVERITY_WARNING,
		                             "The loss of %s is known only to within %s.", event->name,
		                             grouped(sum->uncertain).text),
		                 "docs/proof.md lists the cases in which only a bound can be given.");
	else if (sum->surplus)
		finding = advise(
			add_finding(brief->findings, "witness-missed", SEVERITY_WARNING,
		                    "%s has %s more record%s than the witness counted.", event->name,
		                    grouped(sum->surplus).text, plural(sum->surplus)),
			"Something widened the capture, or kept the witness from running. Record again.");
	else if (sum->skipped)
		finding = add_finding(
			brief->findings, "witness-missed", SEVERITY_NOTE,
			"The kernel skipped the witness for %s firing%s of %s and counted them itself; the "
			"ledger includes them.",
			grouped(sum->skipped).text, plural(sum->skipped), event->name);
	else if (!sum->fired)
		finding = add_finding(brief->findings, "event-never-fired", SEVERITY_NOTE, "%s never fired.",
		                      event->name);
	if (finding)
		finding->event = g_strdup(event->name);
}

static void state_events(struct brief *brief)
{
	size_t event_count = length(brief->evidence->manifest.events);
	g_autofree struct row *sums = g_new0(struct row, event_count);
	int64_t blind = 0;

	EACH (struct row, row, brief->report->ledger) {
		struct row *sum = &sums[row->event];

		sum->fired = add_known(sum->fired, row->fired);
		sum->surplus = add_known(sum->surplus, row->surplus);
		sum->uncertain = add_known(sum->uncertain, row->uncertain);
		sum->skipped += row->skipped;
	}
	for (size_t event = 0; event < event_count; event++)
		state_event(brief, report_event(brief->report, (int64_t)event), &sums[event]);

	EACH (struct account, account, brief->papers->accounts)
		EACH (struct span, span, account->spans)
			for (int i = 0; i < SHARED_PROGRAMS; i++)
				blind += span->blind[i];
	if (blind)
		advise(add_finding(brief->findings, "witness-missed", SEVERITY_WARNING,
		                   "The kernel skipped the witness %s time%s without saying for which event.",
		                   grouped(blind).text, plural(blind)),
		       "Other BPF tools that read their maps cause this. Stop them while recording.");
}

static void state_cpus(struct brief *brief)
{
	g_autofree struct cpu_set *masked = g_new0(struct cpu_set, 1);
	g_autofree char *plugged = describe_interference(brief->evidence, PLUGS);
	bool hotplug = *plugged;

	EACH (struct cpu_facts, cpu, brief->evidence->cpus) {
		masked->has[cpu->cpu] = cpu->masked;
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			hotplug |= checkpoint->offline != AT(cpu->checkpoints, struct checkpoint, 0)->offline;
	}

	g_autofree char *list = format_cpu_list(masked);

	if (hotplug)
		add_finding(brief->findings, "cpu-hotplug", SEVERITY_NOTE, "A CPU went off or on line%s.",
		            plugged);
	if (*list)
		add_finding(brief->findings, "cpu-not-covered", SEVERITY_NOTE,
		            "The CPU mask leaves out CPU %s; firings there count as excluded.", list);
	if (brief->evidence->uncovered_firings)
		advise(add_finding(brief->findings, "cpu-not-covered", SEVERITY_ERROR,
		                   "%s events fired on CPUs that were plugged in during the capture, and "
		                   "none was recorded.",
		                   grouped(brief->evidence->uncovered_firings).text),
		       "Record again.");
}

static void state_setup(struct brief *brief)
{
	const char *clock = brief->evidence->manifest.clock;
	struct clock_traits traits = clock_traits(clock);
	g_autofree char *settings = describe_interference(brief->evidence, ALTERS);

	if (brief->papers->clock_changed)
		advise(add_finding(brief->findings, "clock-changed", SEVERITY_ERROR,
		                   "The trace clock was switched, so timestamps before and after do not "
		                   "compare."),
		       "Leave the instance alone while it records.");
	if (!traits.orders_cpus || !traits.nanoseconds)
		advise(add_finding(brief->findings, "clock-unsuitable", SEVERITY_WARNING,
		                   "The clock \"%s\" %s%s%s.", clock,
		                   traits.orders_cpus ? "" : "may not order events across CPUs",
		                   traits.orders_cpus || traits.nanoseconds ? "" : " and ",
		                   traits.nanoseconds ? "" : "does not measure durations in nanoseconds"),
		       "Record with -C mono, the default.");
	if (*settings)
		add_finding(brief->findings, "config-changed", SEVERITY_WARNING,
		            "The set-up changed during the capture%s.", settings);
}

static void state_bundle(struct brief *brief)
{
	const struct evidence *evidence = brief->evidence;
	const char *damaged = evidence->damage ?: evidence->trace_differs ? "trace.dat" : NULL;

	if (brief->papers->census->cut_short)
		advise(add_finding(brief->findings, "trace-truncated", SEVERITY_ERROR,
		                   "trace.dat is missing, cut short or damaged."),
		       "Copy the bundle again from where it was recorded.");
	if (evidence->damage || (damaged && !brief->papers->census->cut_short))
		advise(add_finding(brief->findings, "bundle-altered", SEVERITY_ERROR,
		                   "%s is not as it was recorded, so this bundle proves nothing.", damaged),
		       "Copy the bundle again from where it was recorded.");
	if (!evidence->finished)
		advise(add_finding(brief->findings, "collector-error", SEVERITY_ERROR,
		                   "The recorder did not finish. What followed its last checkpoint is not "
		                   "counted."),
		       "Run `tracewitness doctor --clean` on that machine to remove what it left behind.");
	if (g_strcmp0(evidence->ended_by, "disk") == 0)
		advise(add_finding(brief->findings, "collector-error", SEVERITY_ERROR,
		                   "The capture was stopped early, because the disk was nearly full."),
		       "Give -o a folder with more room, or record fewer events.");
}

static int by_severity(const void *a, const void *b)
{
	return (int)((const struct finding *)a)->severity - (int)((const struct finding *)b)->severity;
}

void state_findings(const struct papers *papers, struct report *report)
{
	struct brief brief = { papers, papers->evidence, report, &report->findings };

	state_bundle(&brief);
	for (size_t i = 0; i < length(report->cpus) && !papers->evidence->damage; i++)
		state_loss(&brief, AT(papers->accounts, struct account, i),
		           AT(report->cpus, struct cpu_report, i));
	state_setup(&brief);
	state_cpus(&brief);
	state_events(&brief);
	if (report->findings)
		g_array_sort(report->findings, by_severity);
}
