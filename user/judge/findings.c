/* The findings about the capture as a whole. */
#include "judge/brief.h"

#include "trace/clock.h"

bool is_masked(const struct evidence *evidence, int64_t cpu)
{
	g_autofree struct cpu_set *mask = evidence_is_watched(evidence) ? g_new0(struct cpu_set, 1) : NULL;

	return mask ? parse_cpu_mask(evidence->manifest.cpu_mask, mask) && !mask->has[cpu]
	            : evidence_cpu(evidence, cpu)->masked;
}

static void state_cpus(struct brief *brief)
{
	g_autofree struct cpu_set *masked = g_new0(struct cpu_set, 1);
	g_autofree char *plugged = describe_interference(brief->evidence, PLUGS);
	bool hotplug = *plugged;

	EACH (struct cpu_facts, cpu, brief->evidence->cpus) {
		masked->has[cpu->cpu] = is_masked(brief->evidence, cpu->cpu);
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
	/* The owner of a watched capture is free to set it up as it likes. */
	bool watched = brief->papers->watched;

	if (brief->papers->clock_changed)
		advise(add_finding(brief->findings, "clock-changed",
		                   watched ? SEVERITY_WARNING : SEVERITY_ERROR,
		                   "The trace clock was switched, so timestamps before and after do not "
		                   "compare."),
		       "Leave the instance alone while it records.");
	if (!traits.orders_cpus || !traits.nanoseconds)
		advise(add_finding(brief->findings, "clock-unsuitable",
		                   watched ? SEVERITY_NOTE : SEVERITY_WARNING, "The clock \"%s\" %s%s%s.",
		                   clock, traits.orders_cpus ? "" : "may not order events across CPUs",
		                   traits.orders_cpus || traits.nanoseconds ? "" : " and ",
		                   traits.nanoseconds ? "" : "does not measure durations in nanoseconds"),
		       "Record with -C mono.");
	if (*settings)
		add_finding(brief->findings, "config-changed", watched ? SEVERITY_NOTE : SEVERITY_WARNING,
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
	if (!evidence->finished && brief->papers->watched)
		advise(add_finding(brief->findings, "collector-error", SEVERITY_WARNING,
		                   "The watch did not finish. What followed its last save is not counted."),
		       "Stop it with Ctrl-C or SIGTERM.");
	else if (!evidence->finished)
		advise(add_finding(brief->findings, "collector-error", SEVERITY_ERROR,
		                   "The recorder did not finish. What followed its last checkpoint is not "
		                   "counted."),
		       "Run `tracewitness doctor --clean` on that machine to remove what it left behind.");
	if (g_strcmp0(evidence->ended_by, "disk") == 0)
		advise(add_finding(brief->findings, "collector-error", SEVERITY_ERROR,
		                   "The capture was stopped early, because the disk was nearly full."),
		       "Give -o a folder with more room, or record fewer events.");
}

/* Some doubt belongs to no event: the ring lost a record that need not have been in the trace. */
static void state_remaining_doubt(struct brief *brief)
{
	EACH (struct finding, finding, *brief->findings)
		if (finding->severity != SEVERITY_NOTE)
			return;
	advise(add_finding(brief->findings, "count-uncertain", SEVERITY_WARNING,
	                   "Records were lost that may or may not belong to what is being judged."),
	       "Record again with a larger -b, or move --from and --to away from the intervals that are not "
	       "retained.");
}

void state_findings(const struct papers *papers, struct report *report)
{
	struct brief brief = { papers, papers->evidence, report, &report->findings };

	state_bundle(&brief);
	for (size_t i = 0; i < length(report->cpus) && !papers->evidence->damage; i++)
		state_loss(&brief, AT(papers->accounts, struct account, i),
		           AT(report->cpus, struct cpu_report, i));
	state_cpus(&brief);
	state_events(&brief);
	state_tracer(&brief);
	state_stop(&brief);
	if (papers->watched)
		state_watch(&brief);
	if (report->verdict == VERDICT_UNQUALIFIED && !papers->clock_changed)
		state_remaining_doubt(&brief);
	state_setup(&brief);
	assess_strain(papers->census, report);
	sort_findings(report->findings);
}
