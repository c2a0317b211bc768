#include "render/prices.h"

#define MOST_EVENTS 12
#define MOST_CPUS_SHOWN 8
#define MOST_BARS 20
#define BUCKETS_JOINED 4

static struct phrase signed_phrase(double ns)
{
	struct phrase phrase = whole_phrase(ns);

	if (ns >= 0.5)
		g_snprintf(phrase.text, sizeof(phrase.text), "+%s", whole_phrase(ns).text);
	return phrase;
}

static struct phrase ratio_phrase(double ratio)
{
	struct phrase phrase = { "-" };

	if (isfinite(ratio))
		g_snprintf(phrase.text, sizeof(phrase.text), "%.3f", ratio);
	return phrase;
}

static struct phrase tail_phrase(int64_t ns)
{
	return time_phrase(ns == UNKNOWN ? NAN : (double)ns);
}

/* They are sorted, so those that fired come first. */
static size_t count_fired(const struct prices *prices)
{
	size_t count = 0;

	EACH (struct priced_event, event, prices->events)
		count += event->fired != 0;
	return count;
}

static size_t count_shown(const struct sheet *sheet, const struct prices *prices)
{
	return MIN(count_fired(prices), sheet->page ? MOST_TABLE_ROWS : MOST_EVENTS);
}

static void render_headline(struct sheet *sheet, const struct prices *prices)
{
	g_autofree char *failure = describe_failure(&prices->measurement->command);
	g_autoptr(GString) line = g_string_new("");
	struct phrase span = duration_phrase(prices->measurement->elapsed_ns);

	if (has_value(prices->share))
		g_string_printf(line, "ftrace took %s of one CPU for %s event%s, over %s.",
		                estimate_phrase(prices->share, percent_phrase).text,
		                grouped(prices->priced_events).text, plural(prices->priced_events),
		                span.text);
	else
		g_string_printf(line, "No event %s in %s.", count_fired(prices) ? "could be timed" : "fired",
		                span.text);
	if (excludes(prices->time.ratio, 1))
		g_string_append_printf(line, " Traced, the command took %s times as long.",
		                       estimate_phrase(prices->time.ratio, ratio_phrase).text);
	else if (has_value(prices->time.ratio))
		g_string_append_printf(line,
		                       " The runs' noise is larger than any slowdown: %s times as long.",
		                       estimate_phrase(prices->time.ratio, ratio_phrase).text);
	if (failure)
		g_string_append_printf(line, " %s.", failure);
	sheet_headline(sheet, "%s", line->str);
}

static void render_events(struct sheet *sheet, const struct prices *prices)
{
	size_t shown = count_shown(sheet, prices);

	SHEET_TABLE(sheet, "event", ">a second", ">bytes", ">ns each (95%)", ">median", ">p99", ">max",
	            ">of a CPU");
	for (size_t i = 0; i < shown; i++) {
		const struct priced_event *event = AT(prices->events, struct priced_event, i);

		SHEET_PLOT(sheet, event->share.value, 0, event->measured->name,
		           whole_phrase(event->rate).text, whole_phrase(event->bytes).text,
		           estimate_phrase(event->cost, whole_phrase).text, tail_phrase(event->median).text,
		           tail_phrase(event->p99).text, tail_phrase(event->longest).text,
		           percent_phrase(event->share.value).text);
	}
	sheet_end_table(sheet);
	if (shown < count_fired(prices))
		sheet_paragraph(sheet, "%s cheaper events fired too; --json has them all.",
		                grouped((int64_t)(count_fired(prices) - shown)).text);
}

static int by_share(const void *left, const void *right)
{
	const struct cpu_share *a = left, *b = right;

	return ORDER(b->share, a->share);
}

static void render_cpus(struct sheet *sheet, const struct prices *prices)
{
	g_autoptr(GArray) cpus = g_array_copy(prices->cpus);
	bool all = sheet->page || cpus->len <= MOST_CPUS_SHOWN;

	if (!all) {
		g_array_sort(cpus, by_share);
		g_array_set_size(cpus, MOST_CPUS_SHOWN);
	}
	SHEET_TABLE(sheet, all ? ">CPU" : ">busiest CPUs", ">a second", ">of that CPU");
	EACH (struct cpu_share, cpu, cpus)
		SHEET_PLOT(sheet, cpu->share, 0, grouped(cpu->cpu).text, whole_phrase(cpu->rate).text,
		           percent_phrase(cpu->share).text);
	sheet_end_table(sheet);
}

static void render_path(struct sheet *sheet, const struct priced_event *event, const char *path, double rate,
                        struct estimate ns)
{
	g_autofree char *label = g_strdup_printf("%s, %s", event->measured->name, path);

	if (has_value(ns))
		SHEET_ROW(sheet, label, whole_phrase(rate).text, estimate_phrase(ns, whole_phrase).text,
		          percent_phrase(rate * ns.value / NS_PER_S).text);
}

static void render_part(struct sheet *sheet, const char *name, const struct part *part)
{
	if (has_value(part->ns))
		SHEET_ROW(sheet, name, whole_phrase(part->rate).text,
		          estimate_phrase(part->ns, whole_phrase).text,
		          percent_phrase(part->share.value).text);
}

static void render_parts(struct sheet *sheet, const struct prices *prices)
{
	sheet_heading(sheet, "The parts");
	SHEET_TABLE(sheet, "apart", ">a second", ">ns each (95%)", ">of a CPU");
	for (size_t i = 0, shown = count_shown(sheet, prices); i < shown; i++) {
		const struct priced_event *event = AT(prices->events, struct priced_event, i);

		if (event->measured->filter || has_value(event->rejected))
			render_path(sheet, event, "accepted", event->record_rate, event->accepted);
		render_path(sheet, event, "rejected", event->rate - event->record_rate, event->rejected);
		render_path(sheet, event, "its stack trace", event->record_rate, event->stack_trace);
	}
	render_part(sheet, "included: the slow path of a system call",
	            &(struct part){ NAN, prices->measurement->reference.slow_path, NO_ESTIMATE });
	render_part(sheet, "besides: the witness", &prices->witness);
	render_part(sheet, "besides: the drainer", &prices->drainer);
	render_part(sheet, "besides: system calls that are not recorded", &prices->other_syscalls);
	sheet_end_table(sheet);
}

static void render_reference(struct sheet *sheet, const struct measurement *measurement)
{
	const struct reference *reference = &measurement->reference;
	g_autoptr(GString) clocks = g_string_new("");

	if (!reference->clocks)
		return;
	EACH (struct surcharge, clock, reference->clocks)
		if (g_strcmp0(clock->name, measurement->clock) != 0)
			g_string_append_printf(clocks, "%s%s %s", clocks->len ? ", " : "", clock->name,
			                       estimate_phrase(clock->ns, signed_phrase).text);
	sheet_paragraph(
		sheet,
		"On a loop of one system call, in ns beside a plain record: a stack trace %s, a filter that "
		"accepts %s, one that rejects %s. In place of the %s clock: %s.",
		estimate_phrase(reference->stack_trace, signed_phrase).text,
		estimate_phrase(reference->filter_accepted, signed_phrase).text,
		estimate_phrase(reference->filter_rejected, signed_phrase).text, measurement->clock,
		clocks->str);
}

static void render_comparison(struct sheet *sheet, const char *name, const struct comparison *comparison,
                              struct phrase (*figure)(double))
{
	if (has_value(comparison->ratio))
		SHEET_ROW(sheet, name, figure(comparison->untraced).text, figure(comparison->traced).text,
		          estimate_phrase(comparison->ratio, ratio_phrase).text);
}

static void render_runs(struct sheet *sheet, const struct prices *prices)
{
	static const char *const ranks[REQUEST_RANKS] = { "request, median", "request, p90", "request, p99" };
	size_t pairs = length(prices->measurement->traced);
	g_autofree char *title = g_strdup_printf("%zu pair%s of runs", pairs, plural((int64_t)pairs));

	if (!has_value(prices->time.ratio) && !has_value(prices->throughput.ratio))
		return;
	sheet_heading(sheet, "Traced and untraced");
	SHEET_TABLE(sheet, title, ">untraced",
	            prices->measurement->witness_in_runs ? ">traced" : ">traced, no witness", ">ratio (95%)");
	render_comparison(sheet, "time", &prices->time, time_phrase);
	render_comparison(sheet, "time, predicted",
	                  &(struct comparison){ NAN, prices->time.untraced * prices->predicted_slowdown.value,
	                                        prices->predicted_slowdown },
	                  time_phrase);
	render_comparison(sheet, "operations a second", &prices->throughput, whole_phrase);
	for (int rank = 0; rank < REQUEST_RANKS; rank++)
		render_comparison(sheet, ranks[rank], &prices->requests[rank], time_phrase);
	sheet_end_table(sheet);
}

static void render_sampling(struct sheet *sheet, const struct prices *prices)
{
	const struct priced_event *rarest = NULL;

	EACH (struct priced_event, event, prices->events)
		if (event->record_rate > 0 && (!rarest || event->record_rate < rarest->record_rate))
			rarest = event;
	if (rarest)
		sheet_paragraph(sheet,
		                "Keeping each of n events with probability p = %g, the chance of seeing none "
		                "is (1-p)^n: %s for the rarest here, %s, and under 5%% from %s events on. %s",
		                prices->sampling, percent_phrase(rarest->chance_of_none).text,
		                rarest->measured->name, grouped(prices->events_needed).text,
		                sampling_assumes);
}

static void draw_shares(struct html_page *page, const struct prices *prices)
{
	struct plot_bar bars[MOST_BARS];
	size_t count = MIN((size_t)prices->priced_events, MOST_BARS);

	for (size_t i = 0; i < count; i++) {
		const struct priced_event *event = AT(prices->events, struct priced_event, i);

		bars[i] = (struct plot_bar){ event->measured->name, 100 * event->share.value,
			                     100 * event->share.low, 100 * event->share.high };
	}
	html_bars(page, (struct plot_axis){ "share of one CPU", UNIT_PERCENT }, bars, count);
}

/* Four buckets to each power of two, from the first that holds anything to the last. */
static void draw_tail(struct html_page *page, const struct priced_event *event)
{
	const struct cost_histogram *histogram = event->measured->samples.histogram;
	g_autofree char *label = g_strconcat("time inside ftrace's probe, for ", event->measured->name, NULL);
	g_autoptr(GArray) buckets = NULL;
	size_t filled = 0;

	for (size_t i = 0; histogram && i < COST_BUCKETS; i += BUCKETS_JOINED) {
		struct plot_bucket bucket = { (double)cost_bucket_start(i),
			                      (double)cost_bucket_start(i + BUCKETS_JOINED) };

		for (size_t j = 0; j < BUCKETS_JOINED; j++)
			bucket.count += histogram->counts[i + j];
		if (buckets || bucket.count)
			*APPEND(buckets, struct plot_bucket) = bucket;
		filled = bucket.count ? buckets->len : filled;
	}
	if (filled)
		html_histogram(page, (struct plot_axis){ label, UNIT_NS }, AT(buckets, struct plot_bucket, 0),
		               filled);
}

void render_prices(struct sheet *sheet, const struct prices *prices)
{
	render_headline(sheet, prices);
	if (count_fired(prices))
		render_events(sheet, prices);
	if (prices->priced_events) {
		if (sheet->page) {
			draw_shares(sheet->page, prices);
			draw_tail(sheet->page, AT(prices->events, struct priced_event, 0));
		}
		sheet_heading(sheet, "By CPU");
		render_cpus(sheet, prices);
		render_parts(sheet, prices);
	}
	render_runs(sheet, prices);
	if (prices->priced_events) {
		sheet_heading(sheet, "Other choices");
		render_reference(sheet, prices->measurement);
		sheet_paragraph(sheet, "%s", prices_leave_out);
	}
	render_sampling(sheet, prices);
	sheet_findings(sheet, prices->findings);
}
