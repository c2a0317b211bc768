/* Why each CPU lost records, and what to do about it. */
#include "judge/brief.h"

#include <string.h>

#include "base/text.h"

#define SLOW_WRITE_NS (50 * NS_PER_MS)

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
		brief->papers->watched
			? g_strdup_printf("A buffer_size_kb (trace-cmd's -b) of about %" PRId64
	                                  " would have been enough; or record fewer events.",
	                                  enough)
			: g_strdup_printf("-b %" PRId64 " would have been enough; or %s.", enough, other_way);

	if (overrun)
		advise(add_loss(brief, "ring-overrun", cpu->cpu, overrun, "the full ring overwrote them", 0),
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

	if (lost && brief->papers->watched)
		advise(add_loss(brief, "trace-truncated", cpu->cpu, lost,
		                "the ring kept them, but the file does not have them", 0),
		       "The file was saved too early, cut or edited, or its recorder dropped them.");
	else if (account->facts->error)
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
	bool proven = false, cleared = account->reset || brief->papers->cleared;

	EACH (struct span, span, account->spans) {
		bool beyond = span->beyond_ring > span->unproven ||
		              span->causes[CAUSE_UNEXPLAINED] > span->beyond_ring;

		proven |= beyond;
		cleared |= beyond && (span->cleared || span->was_reset);
	}
	if (lost && proven && cleared) {
		advise(add_loss(brief, "buffer-reset", cpu->cpu, lost, "the ring was cleared or swapped",
		                CLEARS),
		       "Leave the instance alone while it records.");
	} else if (lost && proven && !brief->papers->watched && any_interference(brief->evidence, ALTERS)) {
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

void state_loss(struct brief *brief, const struct account *account, const struct cpu_report *cpu)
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
