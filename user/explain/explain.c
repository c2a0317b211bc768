#include "explain/explain.h"

#include <string.h>

#include "trace/clock.h"

void add_reason(GArray **reasons, const char *check, enum answer holds, const char *format, ...)
{
	*APPEND(*reasons, struct reason) = (struct reason){ check, holds, FORMATTED(format) };
}

bool all_hold(const GArray *reasons)
{
	EACH (struct reason, reason, reasons)
		if (reason->holds != ANSWER_YES)
			return false;
	return true;
}

void reasons_clear(GArray **reasons)
{
	EACH (struct reason, reason, *reasons)
		g_free(reason->message);
	g_clear_pointer(reasons, g_array_unref);
}

static int64_t ever_fired(const struct evidence *evidence, int64_t event)
{
	int64_t fired = 0;

	EACH (struct cpu_facts, cpu, evidence->cpus)
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			EACH (struct firings, firings, checkpoint->firings)
				fired += firings->event == event ? firings->fired : 0;
	return fired;
}

bool find_subject(const struct report *report, const char *name, int64_t cpu, struct subject *subject,
                  GError **error)
{
	const GArray *events = report->evidence->manifest.events;

	*subject = (struct subject){ .name = name, .ever_fired = UNKNOWN };
	EACH (struct event_facts, event, events) {
		if (!event_name_is(event->name, name))
			continue;
		if (subject->facts)
			return fail(error, "both %s and %s are called %s; give the one that you mean in full",
			            subject->name, event->name, name);
		subject->facts = event;
		subject->name = event->name;
		subject->sum.event = event - AT(events, struct event_facts, 0);
	}
	if (!subject->facts)
		return true;
	EACH (struct row, row, report->ledger)
		if (row->event == subject->sum.event && (cpu == ANY_CPUS || row->cpu == cpu))
			add_row(&subject->sum, row);
	if (!subject->facts->unwitnessed)
		subject->ever_fired = ever_fired(report->evidence, subject->sum.event);
	return true;
}

char *suggest_events(const struct report *report, const char *name)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	EACH (struct event_facts, event, report->evidence->manifest.events)
		g_ptr_array_add(names, event->name);
	g_ptr_array_add(names, NULL);

	g_autofree char *nearest = nearest_names(name, (const char *const *)names->pdata);

	return nearest ? g_strdup_printf(" Did you mean %s?", nearest) : g_strdup("");
}

void ask_enabled(GArray **reasons, const struct report *report, const struct subject *subject)
{
	g_autofree char *suggestion = subject->facts ? NULL : suggest_events(report, subject->name);

	if (!subject->facts && report->file)
		add_reason(reasons, "enabled", ANSWER_UNKNOWN,
		           "The file does not say whether %s was enabled.%s", subject->name, suggestion);
	else if (!subject->facts)
		add_reason(reasons, "enabled", ANSWER_NO,
		           "%s was not enabled, so nothing recorded or counted it.%s", subject->name,
		           suggestion);
	else if (subject->facts->part_time)
		add_reason(reasons, "enabled", ANSWER_NO, "%s was enabled for only part of the window.",
		           subject->name);
	else
		add_reason(reasons, "enabled", ANSWER_YES, "%s was enabled.", subject->name);
}

void ask_covered(GArray **reasons, const struct report *report, int64_t cpu)
{
	g_autofree struct cpu_set *masked = g_new0(struct cpu_set, 1);

	EACH (struct cpu_facts, facts, report->evidence->cpus)
		masked->has[facts->cpu] = facts->masked && (cpu == ANY_CPUS || facts->cpu == cpu);

	g_autofree char *list = format_cpu_list(masked);

	if (report->file)
		add_reason(reasons, "covered", ANSWER_UNKNOWN,
		           "The file does not say which CPUs were traced.");
	else if (cpu != ANY_CPUS && !evidence_cpu(report->evidence, cpu))
		add_reason(reasons, "covered", ANSWER_NO, "The capture has no CPU %" PRId64 ".", cpu);
	else if (*list)
		add_reason(reasons, "covered", ANSWER_NO, "The CPU mask left out CPU %s.", list);
	else if (cpu == ANY_CPUS && report->evidence->uncovered_firings)
		add_reason(reasons, "covered", ANSWER_NO,
		           "Events fired on CPUs that were plugged in during the capture.");
	else if (cpu == ANY_CPUS)
		add_reason(reasons, "covered", ANSWER_YES, "Every CPU was traced.");
	else
		add_reason(reasons, "covered", ANSWER_YES, "CPU %" PRId64 " was traced.", cpu);
}

char *witness_doubt(const struct report *report, const struct subject *subject)
{
	const struct evidence *evidence = report->evidence;
	const struct event_facts *facts = subject->facts;

	if (report->file)
		return g_strdup("The file has no witness: nothing counted its events independently.");
	if (!facts || facts->unwitnessed)
		return g_strdup_printf("BPF did not count %s%s%s.", subject->name, facts ? ": " : "",
		                       facts ? facts->unwitnessed : "");
	if (evidence->damage)
		return g_strdup_printf("%s is not as it was recorded, so its counts prove nothing.",
		                       evidence->damage);
	if (evidence->trace_differs && subject->ever_fired)
		return g_strdup("trace.dat is not as it was recorded.");
	if (!evidence->finished)
		return g_strdup("The recorder did not finish, so the end of the capture was not counted.");
	if (evidence_clock_changed(evidence))
		return g_strdup("The trace clock was switched, so counts and records do not line up.");
	if (facts->part_time)
		return g_strdup_printf("BPF counted %s only while it was enabled.", subject->name);
	if (facts->probe_misses)
		return g_strdup_printf("The kernel missed %s hit%s of %s.", grouped(facts->probe_misses).text,
		                       plural(facts->probe_misses), subject->name);
	if (subject->sum.uncertain)
		return g_strdup_printf("The count of %s is not exact here%s%s.", subject->name,
		                       subject->sum.uncertain > 0 ? ": it may be off by " : "",
		                       subject->sum.uncertain > 0 ? grouped(subject->sum.uncertain).text
		                                                  : "");
	if (subject->sum.surplus > 0)
		return g_strdup_printf("%s has more records than BPF counted.", subject->name);
	return NULL;
}

bool has_pid_scope(const struct report *report)
{
	return length(report->evidence->manifest.pids) || length(report->evidence->manifest.notrace_pids);
}

bool orders_cpus(const struct report *report)
{
	return length(report->cpus) <= 1 || report_clock(report).orders_cpus;
}

char *describe_clock(const struct report *report)
{
	const char *clock = report->evidence->manifest.clock;

	return g_str_has_prefix(clock, CLOCK_UNNAMED) ? g_strdup("The clock, which the file does not name,")
	                                              : g_strdup_printf("The clock \"%s\"", clock);
}
