#include "judge/judge.h"

#include <math.h>
#include <string.h>

#include "trace/clock.h"

static void estimate_cost(const struct census *census, struct report *report)
{
	const struct evidence *evidence = report->evidence;
	const struct tariff *tariff = &evidence->tariff;
	double span = (double)evidence->manifest.end.boot_ns - (double)evidence->manifest.start.boot_ns;
	double fired = 0, excluded = 0, offered = 0;

	/* The tariff is that of an event, and says nothing of a tracer. */
	if (!tariff->record_ns || !evidence->finished || span <= 0 ||
	    strcmp(evidence->manifest.tracer, "nop") != 0 || census->range.from != INT64_MIN ||
	    census->range.to != INT64_MAX)
		return;
	EACH (struct row, row, report->ledger) {
		fired += (double)positive(row->fired);
		excluded += (double)positive(row->excluded);
		offered += (double)positive(row->retained) + (double)positive(row->missing);
	}
	report->strain.has_cost = true;
	report->strain.ftrace =
		(offered * (double)tariff->record_ns + excluded * (double)tariff->refusal_ns) / span;
	report->strain.witness = fired * (double)tariff->count_ns / span;
	report->strain.recorder = (double)tariff->recorder_cpu_ns / span;
}

static bool was_qualified(const struct qualification *qualification, int64_t cpu)
{
	EACH (int64_t, tried, qualification->generator_cpus)
		if (*tried == cpu)
			return true;
	return false;
}

static bool is_streamed(const struct evidence *evidence)
{
	return strcmp(evidence->manifest.mode, "stream") == 0;
}

/* Why the qualification does not speak for this capture, or NULL. */
static char *find_mismatch(const struct evidence *evidence, const struct census *census)
{
	const struct qualification *qualification = &evidence->qualification;
	const struct manifest *manifest = &evidence->manifest;
	const char *const settings[][3] = { { "kernel", qualification->kernel, manifest->kernel },
		                            { "mode", qualification->mode, manifest->mode },
		                            { "clock", qualification->clock, manifest->clock } };

	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		if (strcmp(settings[i][1], settings[i][2]) != 0)
			return g_strdup_printf("it is for the %s %s, not %s", settings[i][0], settings[i][1],
			                       settings[i][2]);
	for (size_t i = 0; i < length(evidence->cpus); i++) {
		const struct cpu_facts *cpu = AT(evidence->cpus, struct cpu_facts, i);

		if (!AT(census->cpus, struct cpu_census, i)->records)
			continue;
		if (!was_qualified(qualification, cpu->cpu))
			return g_strdup_printf("it leaves out CPU %" PRId64, cpu->cpu);
		if (cpu->buffer_kb < qualification->buffer_kb)
			return g_strdup_printf("it is for rings of %s KB, not %s",
			                       grouped(qualification->buffer_kb).text,
			                       grouped(cpu->buffer_kb).text);
	}
	if (qualification->lossless_rate_per_s == UNKNOWN || !qualification->record_bytes ||
	    !qualification->burst_ns || !qualification->step_ns)
		return g_strdup("it found no rate that lost nothing");
	if (is_streamed(evidence) &&
	    (!clock_traits(manifest->clock).nanoseconds || evidence_clock_changed(evidence)))
		return g_strdup("this capture's clock gives no rates");
	return NULL;
}

static double offered_between(const struct checkpoint *first, const struct checkpoint *last)
{
	return (double)last->ring.committed - (double)first->ring.committed + (double)last->ring.dropped -
	       (double)first->ring.dropped;
}

/* A larger record counts for more. A ring that is not drained had to hold it all, as it did one step. */
static double peak_rate(const struct evidence *evidence, const struct cpu_facts *cpu,
                        const struct cpu_census *census)
{
	const struct qualification *qualification = &evidence->qualification;
	const struct checkpoint *first = AT(cpu->checkpoints, struct checkpoint, 0),
				*last = LAST(cpu->checkpoints, struct checkpoint);
	double bytes = 0, peak = 0;

	EACH (struct bin, bin, census->bins)
		bytes += (double)bin->bytes;
	if (!is_streamed(evidence))
		peak = offered_between(first, last) / (double)qualification->step_ns;
	for (const struct checkpoint *at = first; is_streamed(evidence) && at < last; at++)
		peak = MAX(peak, offered_between(at, at + 1) /
		                         (double)MAX(at[1].time - at->time, qualification->burst_ns));
	return peak * NS_PER_S *
	       MAX(bytes / (double)MAX(census->records, 1) / (double)qualification->record_bytes, 1);
}

static void check_qualification(const struct census *census, struct report *report)
{
	const struct evidence *evidence = report->evidence;
	int64_t limit = evidence->qualification.lossless_rate_per_s, overflow = 0;
	g_autofree char *mismatch = find_mismatch(evidence, census);
	double peak = 0;

	if (mismatch) {
		advise(add_finding(&report->findings, "qualification-mismatch", SEVERITY_WARNING,
		                   "The qualification says nothing of this capture: %s.", mismatch),
		       "Give `qualify` the same options as `record`, on the same machine.");
		return;
	}
	for (size_t i = 0; i < length(evidence->cpus); i++)
		peak = MAX(peak, peak_rate(evidence, AT(evidence->cpus, struct cpu_facts, i),
		                           AT(census->cpus, struct cpu_census, i)));
	EACH (struct cpu_report, cpu, report->cpus)
		overflow += positive(cpu->causes[CAUSE_OVERRUN]) + positive(cpu->causes[CAUSE_DROPPED]);
	report->strain.peak_rate = llround(MIN(peak, 1e18));

	bool faster = report->strain.peak_rate > limit;
	g_autofree char *rates = g_strdup_printf(
		"Its busiest CPU came to %s records a second, and %s were shown to lose nothing.",
		grouped(report->strain.peak_rate).text, grouped(limit).text);

	report->strain.compliance = faster || overflow ? COMPLIANCE_EXCEEDED : COMPLIANCE_WITHIN;
	if (faster || overflow)
		advise(add_finding(&report->findings, "qualification-exceeded", SEVERITY_WARNING, "%s %s",
		                   faster ? "The capture went beyond its qualification."
		                          : "A ring overflowed, so a short burst or a busier machine went "
		                            "beyond the qualification.",
		                   rates),
		       "Run `qualify` with this COMMAND, and use the -b that it advises.");
	else
		add_finding(&report->findings, "within-qualification", SEVERITY_NOTE,
		            "The capture stayed within its qualification. %s", rates);
}

void assess_strain(const struct census *census, struct report *report)
{
	if (report->evidence->damage)
		return;
	estimate_cost(census, report);
	if (report->evidence->qualification.mode)
		check_qualification(census, report);
}
