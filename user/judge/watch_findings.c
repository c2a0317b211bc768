/* The findings that only a watched capture can have. */
#include "judge/brief.h"

#include "base/text.h"
#include "filter/diagnose.h"

struct doubts {
	int64_t surplus;
	bool raced, uncounted, contested, reset;
};

static struct doubts gather(const struct papers *papers, const struct account *account)
{
	struct doubts doubts = { 0 };

	EACH (struct span, span, account->spans) {
		if (overlap(papers, span->first->time, span->last->time) == OUTSIDE)
			continue;
		doubts.uncounted |= span->uncounted;
		doubts.contested |= span->contested;
		doubts.raced |= span->raced > 0;
		doubts.reset |= span->cleared || (span->was_reset && span->unproven);
		if (span->uncounted || span->was_reset)
			continue;
		EACH (struct cell, cell, span->cells) {
			doubts.surplus += cell->surplus;
			doubts.raced |= cell->uncertain != cell->left_open;
		}
	}
	return doubts;
}

static struct finding *warn(struct brief *brief, const char *code, int64_t cpu, char *message)
{
	struct finding *finding =
		add_finding(brief->findings, code, SEVERITY_WARNING, "CPU %" PRId64 "%s", cpu, message);

	g_free(message);
	finding->cpu = cpu;
	return finding;
}

static void state_doubts(struct brief *brief, const struct account *account, const struct cpu_report *cpu)
{
	static const char join[] =
		"`tracewitness check BUNDLE --trace FILE` settles it from the saved trace.";
	struct doubts doubts = gather(brief->papers, account);
	g_autofree char *rivals = describe_interference(brief->evidence, READS);
	g_autofree char *resets = describe_interference(brief->evidence, CLEARS);
	bool pooled = brief->papers->pooled;

	if (doubts.contested && !cpu->causes[CAUSE_FOREIGN_READ])
		advise(warn(brief, "foreign-reader", cpu->cpu,
		            g_strdup_printf(
				    "'s ring had two consumers at once, and a record goes to only one%s.",
				    rivals)),
		       "Reading trace_pipe consumes records. Stop the second reader.")
			->severity = pooled ? SEVERITY_ERROR : SEVERITY_WARNING;
	if (doubts.reset && pooled)
		advise(warn(brief, "buffer-reset", cpu->cpu,
		            g_strdup_printf("'s ring was cleared or swapped with records in it, which may "
		                            "not have been saved%s.",
		                            resets)),
		       join);
	if (doubts.uncounted)
		advise(warn(brief, "event-not-witnessed", cpu->cpu,
		            g_strdup(" may have fired an event that was enabled, or filtered anew, before "
		                     "the witness could follow.")),
		       "Start the recorder as COMMAND, and name its events with -e, and their filters with "
		       "-f.");
	if (doubts.surplus)
		advise(warn(brief, "witness-missed", cpu->cpu,
		            g_strdup_printf(" has %s more record%s than the witness counted%s.",
		                            grouped(doubts.surplus).text, plural(doubts.surplus),
		                            pooled ? ": markers, stack traces or a tracer's, perhaps. They "
		                                     "could hide a loss"
		                                   : "")),
		       "%s",
		       pooled ? join
		              : "An event was enabled just then, or the kernel ran no BPF program at the "
		                "time: some hosted kernels do that for their own tasks.");
	if (doubts.raced)
		advise(warn(brief, "count-uncertain", cpu->cpu,
		            g_strdup(" may have had a firing under way just as the capture or the watch "
		                     "started, stopped or changed.")),
		       "Watch again. `tracewitness record` draws such edges exactly.");
}

static void state_earlier_loss(struct brief *brief, const struct cpu_report *cpu)
{
	if (cpu->lost_before > 0)
		add_finding(brief->findings, "earlier-loss", SEVERITY_NOTE,
		            "CPU %" PRId64
		            " has lost %s record%s from before the window, which are not charged to it.",
		            cpu->cpu, grouped(cpu->lost_before).text, plural(cpu->lost_before))
			->cpu = cpu->cpu;
}

void state_watch(struct brief *brief)
{
	const struct manifest *manifest = &brief->evidence->manifest;

	for (size_t i = 0; i < length(brief->report->cpus); i++) {
		state_doubts(brief, AT(brief->papers->accounts, struct account, i),
		             AT(brief->report->cpus, struct cpu_report, i));
		state_earlier_loss(brief, AT(brief->report->cpus, struct cpu_report, i));
	}
	EACH (struct event_facts, event, manifest->events)
		if (event->rejected_filter)
			add_rejection_finding(brief->findings, event, event->rejected_filter,
			                      manifest->dialect, NULL);
	if (!length(manifest->events))
		advise(add_finding(brief->findings, "no-witness", SEVERITY_WARNING,
		                   "No event was enabled in %s%s, so there was nothing to count.",
		                   *manifest->instance ? "the instance " : "the top level",
		                   manifest->instance),
		       "Name the recorder's instance with -B. A tracer's own records are not witnessed.");
	if (brief->papers->strangers)
		advise(add_finding(brief->findings, "event-not-witnessed", SEVERITY_WARNING,
		                   "The file has %s record%s of events that the watch never saw enabled.",
		                   grouped(brief->papers->strangers).text, plural(brief->papers->strangers)),
		       "Start the recorder as COMMAND, and name its events with -e.");
}
