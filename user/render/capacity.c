#include "render/capacity.h"

#define MOST_CPUS_NAMED 3
#define MOST_CPUS_SHOWN 8

static void render_headline(struct sheet *sheet, const struct capacity *capacity)
{
	g_autofree char *failure = describe_failure(&capacity->ladder->command);
	g_autoptr(GString) line = g_string_new("No rate was shown to lose nothing.");
	/* A ring that is not drained fills at any rate, in the end. */
	g_autofree char *span =
		ladder_streams(capacity->ladder)
			? g_strdup("")
			: g_strconcat(", for ", duration_phrase(capacity->ladder->step_ns).text, NULL);

	if (capacity->lossless_rate != UNKNOWN)
		g_string_printf(line, "Nothing lost up to %s records a second on each CPU%s%s.",
		                grouped(capacity->lossless_rate).text,
		                capacity->generator_limited ? ", the generator's limit" : "", span);
	g_string_append_printf(line, " Advised: -b %" PRId64 ".", capacity->advised_kb);
	if (failure)
		g_string_append_printf(line, " %s.", failure);
	sheet_headline(sheet, "%s", line->str);
}

static char *losses_by_cpu(const struct step *step, size_t most)
{
	GString *text = g_string_new("");
	size_t lossy = 0;

	for (size_t i = 0; i < length(step->trials[STEADY]); i++) {
		const struct cpu_trial *steady = AT(step->trials[STEADY], struct cpu_trial, i);
		int64_t missing = steady->identities.missing +
		                  AT(step->trials[IN_BURSTS], struct cpu_trial, i)->identities.missing;

		if (missing && lossy++ < most)
			g_string_append_printf(text, "%s%" PRId64 ": %s", text->len ? "  " : "", steady->cpu,
			                       grouped(missing).text);
	}
	if (lossy > most)
		g_string_append_printf(text, "  +%zu", lossy - most);
	return g_string_free(text, false);
}

static void render_steps(struct sheet *sheet, const struct capacity *capacity)
{
	SHEET_TABLE(sheet, ">a second", ">history", ">produced", ">real events", ">lost steady", ">in bursts",
	            "by CPU");
	EACH (struct step, step, capacity->ladder->steps) {
		struct identities all = step_identities(step);
		int64_t rate = step_rate(capacity->ladder, step);
		g_autofree char *losses = losses_by_cpu(step, sheet->page ? MOST_CPUS : MOST_CPUS_NAMED);
		double lost = (double)all.missing / (double)all.produced;

		SHEET_PLOT(sheet, 1 - lost, lost, grouped(rate).text,
		           time_phrase(history_ns(capacity, rate)).text, grouped(all.produced).text,
		           grouped(step_other_records(step)).text,
		           grouped(flow_identities(step, STEADY).missing).text,
		           grouped(flow_identities(step, IN_BURSTS).missing).text, losses);
	}
	sheet_end_table(sheet);
}

static int by_peak(const void *left, const void *right)
{
	const struct cpu_demand *a = left, *b = right;

	return ORDER(b->peak_rate, a->peak_rate);
}

static void render_demands(struct sheet *sheet, const struct capacity *capacity)
{
	g_autoptr(GArray) demands = g_array_copy(capacity->demands);

	g_array_sort(demands, by_peak);
	g_array_set_size(demands, MIN(demands->len, sheet->page ? MOST_CPUS : MOST_CPUS_SHOWN));
	SHEET_TABLE(sheet, ">the workload's busiest CPUs", ">a second", ">at its peak", ">history",
	            ">needs KB");
	EACH (struct cpu_demand, demand, demands)
		SHEET_PLOT(sheet, demand->peak_rate, 0, grouped(demand->cpu).text,
		           whole_phrase(demand->mean_rate).text, whole_phrase(demand->peak_rate).text,
		           time_phrase(demand->history_ns).text, grouped(demand->advised_kb).text);
	sheet_end_table(sheet);
}

static void draw_losses(struct html_page *page, const struct ladder *ladder)
{
	size_t count = length(ladder->steps);
	g_autofree struct plot_point *points = g_new(struct plot_point, FLOWS * count);
	const struct plot_line lines[FLOWS] = { { "steady", points, count },
		                                { "in bursts", points + count, count } };

	for (size_t i = 0; i < FLOWS * count; i++) {
		const struct step *step = AT(ladder->steps, struct step, i % count);
		struct identities flow = flow_identities(step, i / count);

		points[i] = (struct plot_point){ (double)step_rate(ladder, step),
			                         100 * (double)flow.missing / (double)flow.produced };
	}
	html_lines(page, (struct plot_axis){ "records a second on each CPU", UNIT_COUNT, true },
	           (struct plot_axis){ "lost", UNIT_PERCENT }, lines, FLOWS);
}

void render_capacity(struct sheet *sheet, const struct capacity *capacity)
{
	const struct ladder *ladder = capacity->ladder;

	render_headline(sheet, capacity);
	if (ladder->steps)
		render_steps(sheet, capacity);
	if (ladder->steps && sheet->page)
		draw_losses(sheet->page, ladder);
	sheet_paragraph(sheet,
	                "Each step wrote numbered records of %" PRId64
	                " bytes on %u CPU%s, for %s steadily and as long in %d bursts, "
	                "with --mode %s and the %s clock. A ring of %s KB holds %s of them. This is what was "
	                "observed, and no promise: a busier machine or a slower disk takes less.",
	                ladder->record_bytes, ladder->cpus->len, plural(ladder->cpus->len),
	                duration_phrase(ladder->step_ns).text, BURSTS, ladder->mode, ladder->clock,
	                grouped(ladder->buffer_kb).text, grouped(capacity->ring_records).text);
	sheet_heading(sheet, "The advice");
	if (capacity->demands)
		render_demands(sheet, capacity);
	sheet_paragraph(sheet, "-b %" PRId64 " %s %s. It takes %s of a budget of %s.", capacity->advised_kb,
	                capacity->advice_suffices ? "holds" : "may not hold", capacity->advice_basis,
	                size_phrase(capacity->advised_kb * KB * ladder->online_cpus).text,
	                size_phrase(ladder->budget_kb * KB).text);
	sheet_findings(sheet, capacity->findings);
}
