#include "render/summary.h"

#include "analysis/outcome.h"

static const char *verdict_word(enum verdict verdict)
{
	return (const char *[]){ "COMPLETE", "LOSSY", "UNQUALIFIED" }[verdict];
}

static bool has_lost(const struct cpu_report *cpu)
{
	EACH (struct interval, interval, cpu->intervals)
		if (interval->label == LABEL_LOSSY)
			return true;
	return cpu->missing > 0 || cpu->lost_other > 0;
}

static char *file_sentence(const struct report *report)
{
	GString *text = g_string_new("");
	int64_t least = report->least_missing;

	if (report->verdict == VERDICT_LOSSY && least)
		g_string_append_printf(text, "%s%s record%s missing; ",
		                       report->missing == UNKNOWN ? "at least " : "", grouped(least).text,
		                       least == 1 ? " is" : "s are");
	else if (report->verdict == VERDICT_LOSSY)
		g_string_append(text, "records are missing, and nothing says how many; ");
	g_string_append_printf(text, "%s%s record%s", text->len ? "the file holds " : "",
	                       grouped(report->retained).text, plural(report->retained));
	if (report->start != UNKNOWN)
		g_string_append_printf(text, " in %s",
		                       span_phrase(report_clock(report), report->end - report->start).text);
	g_string_append(text, report->verdict == VERDICT_LOSSY
	                              ? "."
	                              : "; no loss is proven, and with no witness neither is completeness.");
	return g_string_free(text, false);
}

char *verdict_sentence(const struct report *report)
{
	if (report->file)
		return file_sentence(report);

	struct phrase span = span_phrase(report_clock(report), report->end - report->start);
	int64_t missing = 0, other = 0, cpus = 0;

	if (report->verdict != VERDICT_LOSSY)
		return g_strdup_printf("%s event%s in %s%s", grouped(report->retained).text,
		                       plural(report->retained), span.text,
		                       report->verdict == VERDICT_COMPLETE
		                               ? ", and none is missing."
		                               : "; neither loss nor completeness is proven.");
	EACH (struct cpu_report, cpu, report->cpus) {
		missing += positive(cpu->missing);
		other += positive(cpu->lost_other);
		cpus += has_lost(cpu);
	}
	if (!missing && !other)
		return g_strdup_printf("an unknown number of events is missing from %s, on %" PRId64
		                       " CPU%s.",
		                       span.text, cpus, plural(cpus));

	g_autofree char *others =
		other ? g_strdup_printf(" and %s other record%s", grouped(other).text, plural(other)) : NULL;

	return g_strdup_printf("%s%s of %s events%s %s missing from %s, on %" PRId64 " CPU%s.",
	                       report->missing == UNKNOWN ? "at least " : "", grouped(missing).text,
	                       grouped(add_known(report->retained, missing)).text, others ?: "",
	                       missing == 1 && !other ? "is" : "are", span.text, cpus, plural(cpus));
}

char *command_sentence(const struct report *report)
{
	g_autofree char *failure = describe_failure(&report->evidence->manifest.command);

	return failure ? g_strconcat(failure, ".", NULL) : NULL;
}

char *window_sentence(const struct report *report)
{
	struct clock_traits clock = report_clock(report);
	const char *name = report->evidence->manifest.clock;
	GString *text = g_string_new("");

	if (report->start == UNKNOWN)
		return g_string_free(
			g_string_append(text, report->retained ? "The file has no times."
		                                               : "With no record, the file has no window."),
			false);
	g_string_append_printf(text, "Window %s to %s", stamp_phrase(clock, report->start).text,
	                       stamp_phrase(clock, report->end).text);
	if (!g_str_has_prefix(name, CLOCK_UNNAMED))
		g_string_append_printf(text, " (%s clock)", name);
	if (report->whole_from == UNKNOWN || report->whole_from >= report->end)
		g_string_append(text, ". It does not end with every CPU whole.");
	else if (report->whole_from == report->start)
		g_string_append(text, report->file ? ". The file shows no gap."
		                                   : ". Every CPU is whole throughout.");
	else
		g_string_append_printf(text, ". Every CPU is whole%s with --from %s.",
		                       report->file ? ", as far as the file shows," : "",
		                       stamp_phrase(clock, report->whole_from).text);
	return g_string_free(text, false);
}

char *own_share_sentence(const struct report *report)
{
	int64_t own = 0;

	EACH (struct cpu_report, cpu, report->cpus)
		own += positive(cpu->own);
	return own ? g_strdup_printf("The recorder itself fired %s of the retained events (%.1f%%).",
	                             grouped(own).text,
	                             100.0 * (double)own / (double)MAX(report->retained, own))
	           : NULL;
}

static int by_importance(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return ORDER(positive(right->missing), positive(left->missing)) ?:
	       ORDER(right->surplus || right->uncertain, left->surplus || left->uncertain) ?:
	       ORDER(right->retained, left->retained) ?: ORDER(right->fired, left->fired);
}

GArray *rows_by_event(const struct report *report)
{
	GArray *events = g_array_new(false, true, sizeof(struct row));

	EACH (struct row, row, report->ledger) {
		if (!row->fired && row->retained <= 0 && !row->uncertain)
			continue;
		if (!events->len || LAST(events, struct row)->event != row->event)
			APPEND(events, struct row)->event = row->event;
		add_row(LAST(events, struct row), row);
	}
	g_array_sort(events, by_importance);
	return events;
}

static int by_trouble(const void *a, const void *b)
{
	const struct cpu_report *left = *(void *const *)a, *right = *(void *const *)b;

	return ORDER(positive(right->missing) + positive(right->lost_other), positive(left->missing) + positive(left->lost_other)) ?:
	       ORDER(right->whole_from, left->whole_from) ?: ORDER(right->retained, left->retained);
}

GPtrArray *cpus_to_show(const struct report *report, size_t most)
{
	GPtrArray *cpus = g_ptr_array_new();

	EACH (struct cpu_report, cpu, report->cpus)
		g_ptr_array_add(cpus, cpu);
	if (cpus->len > most) {
		g_ptr_array_sort(cpus, by_trouble);
		g_ptr_array_set_size(cpus, (int)most);
	}
	return cpus;
}

int64_t shown_missing(const struct report *report, const struct cpu_report *cpu)
{
	return !report->file && report->missing == UNKNOWN && !cpu->missing ? UNKNOWN : cpu->missing;
}

static int64_t lost_in(const struct interval *interval)
{
	int64_t total = positive(interval->records);

	EACH (struct event_count, count, interval->missing)
		total += positive(count->count);
	return total;
}

static int by_total(const void *a, const void *b)
{
	return ORDER(((const struct shown_gap *)b)->total, ((const struct shown_gap *)a)->total);
}

GArray *gaps_by_size(const struct report *report)
{
	GArray *gaps = g_array_new(false, true, sizeof(struct shown_gap));

	EACH (struct cpu_report, cpu, report->cpus)
		EACH (struct interval, interval, cpu->intervals)
			if (interval->label == LABEL_LOSSY)
				*APPEND(gaps, struct shown_gap) =
					(struct shown_gap){ cpu->cpu, lost_in(interval), interval };
	g_array_sort(gaps, by_total);
	return gaps;
}

char *gap_contents(const struct report *report, const struct interval *interval)
{
	struct event_count largest = { 0 };
	int64_t total = lost_in(interval);

	EACH (struct event_count, count, interval->missing)
		largest = count->count > largest.count ? *count : largest;
	if (!total && (interval->records == UNKNOWN || report->file || evidence_is_watched(report->evidence)))
		return g_strdup("records, of which no number is known");
	if (!largest.count)
		return total ? g_strdup_printf("%s record%s", grouped(total).text, plural(total))
		             : g_strdup("records that are no counted event");
	return g_strdup_printf("%s %s%s%s%s", grouped(largest.count).text,
	                       report_event(report, largest.event)->name,
	                       total > largest.count ? " and " : "",
	                       total > largest.count ? grouped(total - largest.count).text : "",
	                       total > largest.count ? " more" : "");
}

void say_verdict(struct terminal terminal, const struct report *report)
{
	static const enum colour colours[] = {
		[VERDICT_COMPLETE] = GREEN, [VERDICT_LOSSY] = RED, [VERDICT_UNQUALIFIED] = YELLOW
	};
	g_autofree char *sentence = verdict_sentence(report);

	say(terminal, colours[report->verdict], "%s", verdict_word(report->verdict));
	say(terminal, PLAIN, ": %s", sentence);
}

void html_verdict(struct html_page *page, const struct report *report)
{
	static const enum tone tones[] = {
		[VERDICT_COMPLETE] = TONE_GOOD, [VERDICT_LOSSY] = TONE_BAD, [VERDICT_UNQUALIFIED] = TONE_DOUBT
	};
	g_autofree char *sentence = verdict_sentence(report);

	html_headline(page, tones[report->verdict], verdict_word(report->verdict), "%s", sentence);
}
