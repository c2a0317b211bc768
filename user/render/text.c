#include "render/text.h"

#include <string.h>

#include "trace/clock.h"

#define MOST_EVENTS 6
#define MOST_CPUS_SHOWN 8
#define MOST_GAPS 3
#define STRIP_WIDTH 40

struct page {
	struct terminal terminal;
	const struct report *report;
	struct clock_traits clock;
};

static void render_command(const struct page *page)
{
	const struct command_facts *command = &page->report->evidence->manifest.command;

	if (!command->argv || command->stopped_by_recorder)
		return;
	if (command->signal != UNKNOWN)
		say(page->terminal, YELLOW, " The command %s was killed by signal %" PRId64 ".",
		    command->argv[0], command->signal);
	else if (command->exit_status > 0)
		say(page->terminal, YELLOW, " The command %s failed with status %" PRId64 ".",
		    command->argv[0], command->exit_status);
}

static void render_verdict(const struct page *page)
{
	const struct report *report = page->report;
	struct phrase span = span_phrase(page->clock, report->end - report->start);
	int64_t missing = 0, other = 0, cpus = 0;

	EACH (struct cpu_report, cpu, report->cpus) {
		missing += cpu->missing;
		other += cpu->lost_other;
		cpus += cpu->missing || cpu->lost_other;
	}
	if (report->verdict == VERDICT_COMPLETE) {
		say(page->terminal, GREEN, "COMPLETE");
		say(page->terminal, PLAIN, ": %s event%s in %s, and none is missing.",
		    grouped(report->retained).text, plural(report->retained), span.text);
	} else if (report->verdict == VERDICT_LOSSY) {
		say(page->terminal, RED, "LOSSY");
		say(page->terminal, PLAIN, ": %s%s of %s events",
		    report->missing == UNKNOWN ? "at least " : "", grouped(missing).text,
		    grouped(report->retained + missing).text);
		if (other)
			say(page->terminal, PLAIN, " and %s other record%s", grouped(other).text,
			    plural(other));
		say(page->terminal, PLAIN, " %s missing from %s, on %" PRId64 " CPU%s.",
		    missing == 1 && !other ? "is" : "are", span.text, cpus, plural(cpus));
	} else {
		say(page->terminal, YELLOW, "UNQUALIFIED");
		say(page->terminal, PLAIN, ": %s event%s in %s; neither loss nor completeness is proven.",
		    grouped(report->retained).text, plural(report->retained), span.text);
	}
	render_command(page);
	newline(page->terminal);
}

static int compare(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}

static int by_importance(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return compare(positive(right->missing), positive(left->missing)) ?:
	       compare(right->surplus || right->uncertain, left->surplus || left->uncertain) ?:
	       compare(right->retained, left->retained);
}

static void render_row(const struct page *page, const char *name, const struct row *row)
{
	say(page->terminal, PLAIN, "%-36s %13s %11s %13s", name, grouped(row->fired).text,
	    grouped(row->excluded).text, grouped(row->retained).text);
	say(page->terminal, row->missing > 0 ? RED : PLAIN, " %11s", grouped(row->missing).text);
	if (row->uncertain && row->missing != UNKNOWN)
		say(page->terminal, YELLOW, " +/-%s", grouped(row->uncertain).text);
	if (row->surplus > 0)
		say(page->terminal, YELLOW, " surplus %s", grouped(row->surplus).text);
	newline(page->terminal);
}

static void render_ledger(const struct page *page)
{
	g_autoptr(GArray) events = NULL;
	struct row rest = { 0 };

	EACH (struct row, row, page->report->ledger) {
		if (!row->fired && !row->retained && !row->uncertain)
			continue;
		if (!length(events) || LAST(events, struct row)->event != row->event)
			APPEND(events, struct row)->event = row->event;
		add_row(LAST(events, struct row), row);
	}
	if (!events)
		return;
	g_array_sort(events, by_importance);
	newline(page->terminal);
	say(page->terminal, BOLD, "%-36s %13s %11s %13s %11s", "event", "fired", "excluded", "retained",
	    "missing");
	newline(page->terminal);

	size_t shown = events->len <= MOST_EVENTS + 1 ? events->len : MOST_EVENTS;
	g_autofree char *rest_name = g_strdup_printf("%zu more events", events->len - shown);

	for (size_t i = 0; i < events->len; i++) {
		const struct row *row = AT(events, struct row, i);

		if (i < shown)
			render_row(page, report_event(page->report, row->event)->name, row);
		else
			add_row(&rest, row);
	}
	if (shown < events->len)
		render_row(page, rest_name, &rest);
}

static void render_strip(const struct page *page, const struct cpu_report *cpu)
{
	static const char marks[] = {
		[LABEL_RETAINED] = '=', [LABEL_LOSSY] = 'X', [LABEL_UNQUALIFIED] = '?'
	};
	static const enum colour colours[] = {
		[LABEL_RETAINED] = GREEN, [LABEL_LOSSY] = RED, [LABEL_UNQUALIFIED] = YELLOW
	};
	double scale = STRIP_WIDTH / (double)MAX(page->report->end - page->report->start, 1);
	enum label columns[STRIP_WIDTH] = { LABEL_RETAINED };

	EACH (struct interval, interval, cpu->intervals) {
		int first = (int)((double)(interval->start - page->report->start) * scale);
		int last = (int)((double)(interval->end - 1 - page->report->start) * scale);

		for (int i = CLAMP(first, 0, STRIP_WIDTH - 1); i <= MIN(last, STRIP_WIDTH - 1); i++)
			if (interval->label != LABEL_RETAINED && columns[i] != LABEL_LOSSY)
				columns[i] = interval->label;
	}
	for (int i = 0; i < STRIP_WIDTH; i++)
		say(page->terminal, colours[columns[i]], "%c", marks[columns[i]]);
}

static int by_trouble(const void *a, const void *b)
{
	const struct cpu_report *left = *(void *const *)a, *right = *(void *const *)b;

	return compare(right->missing + right->lost_other, left->missing + left->lost_other) ?:
	       compare(right->whole_from, left->whole_from) ?: compare(right->retained, left->retained);
}

static void render_cpus(const struct page *page)
{
	const struct report *report = page->report;
	g_autoptr(GPtrArray) cpus = g_ptr_array_new();

	EACH (struct cpu_report, cpu, report->cpus)
		g_ptr_array_add(cpus, cpu);
	if (cpus->len > MOST_CPUS_SHOWN)
		g_ptr_array_sort(cpus, by_trouble);
	newline(page->terminal);
	say(page->terminal, BOLD, "%4s  %-*s %13s %11s  %s", "CPU", STRIP_WIDTH,
	    "= retained   X lossy   ? unqualified", "retained", "missing", "whole for the last");
	newline(page->terminal);
	for (size_t i = 0; i < MIN(cpus->len, MOST_CPUS_SHOWN); i++) {
		const struct cpu_report *cpu = cpus->pdata[i];

		say(page->terminal, PLAIN, "%4" PRId64 "  ", cpu->cpu);
		if (evidence_cpu(report->evidence, cpu->cpu)->masked) {
			say(page->terminal, DIM, "left out by the CPU mask");
		} else {
			render_strip(page, cpu);
			say(page->terminal, PLAIN, " %13s %11s  %s", grouped(cpu->retained).text,
			    grouped(report->missing == UNKNOWN && !cpu->missing ? UNKNOWN : cpu->missing)
			            .text,
			    span_phrase(page->clock, report->end - cpu->whole_from).text);
		}
		newline(page->terminal);
	}
	if (cpus->len > MOST_CPUS_SHOWN) {
		say(page->terminal, DIM, "      and %u more CPUs that lost no more; --json has them all",
		    cpus->len - MOST_CPUS_SHOWN);
		newline(page->terminal);
	}
}

struct gap {
	int64_t cpu, total;
	const struct interval *interval;
	struct event_count largest;
};

static int by_total(const void *a, const void *b)
{
	return compare(((const struct gap *)b)->total, ((const struct gap *)a)->total);
}

static void render_gap(const struct page *page, const struct gap *gap)
{
	say(page->terminal, PLAIN, "Gap on CPU %" PRId64 ", %s to %s: ", gap->cpu,
	    stamp_phrase(page->clock, gap->interval->start).text,
	    stamp_phrase(page->clock, gap->interval->end).text);
	if (gap->total)
		say(page->terminal, PLAIN, "%s %s", grouped(gap->largest.count).text,
		    report_event(page->report, gap->largest.event)->name);
	else
		say(page->terminal, PLAIN, "records that are no counted event");
	if (gap->total > gap->largest.count)
		say(page->terminal, PLAIN, " and %s more", grouped(gap->total - gap->largest.count).text);
	newline(page->terminal);
}

static void render_gaps(const struct page *page)
{
	g_autoptr(GArray) gaps = NULL;

	EACH (struct cpu_report, cpu, page->report->cpus)
		EACH (struct interval, interval, cpu->intervals) {
			if (interval->label != LABEL_LOSSY)
				continue;

			struct gap *gap = APPEND(gaps, struct gap);

			*gap = (struct gap){ .cpu = cpu->cpu, .interval = interval };
			EACH (struct event_count, count, interval->missing) {
				gap->total += count->count;
				gap->largest = count->count > gap->largest.count ? *count : gap->largest;
			}
		}
	if (!gaps)
		return;
	g_array_sort(gaps, by_total);
	for (size_t i = 0; i < MIN(gaps->len, MOST_GAPS); i++)
		render_gap(page, AT(gaps, struct gap, i));
	if (gaps->len > MOST_GAPS) {
		say(page->terminal, DIM, "and %s smaller gap%s", grouped(gaps->len - MOST_GAPS).text,
		    plural(gaps->len - MOST_GAPS));
		newline(page->terminal);
	}
}

static void render_budget(const struct page *page)
{
	const struct report *report = page->report;
	struct phrase from = stamp_phrase(page->clock, report->whole_from);
	int64_t own = 0;

	EACH (struct cpu_report, cpu, report->cpus)
		own += cpu->own;
	say(page->terminal, PLAIN, "Window %s to %s (%s clock). ",
	    stamp_phrase(page->clock, report->start).text, stamp_phrase(page->clock, report->end).text,
	    report->evidence->manifest.clock);
	if (report->whole_from == report->start)
		say(page->terminal, PLAIN, "Every CPU is whole throughout.");
	else if (report->whole_from < report->end)
		say(page->terminal, PLAIN, "Every CPU is whole with --from %s.", from.text);
	else
		say(page->terminal, PLAIN, "It does not end with every CPU whole.");
	newline(page->terminal);
	if (own) {
		say(page->terminal, PLAIN, "The recorder itself fired %s of the retained events (%.1f%%).",
		    grouped(own).text, 100.0 * (double)own / (double)MAX(report->retained, own));
		newline(page->terminal);
	}
}

void render_report_text(struct terminal terminal, const struct report *report, const char *bundle_path)
{
	const struct page page = { terminal, report, clock_traits(report->evidence->manifest.clock) };

	render_verdict(&page);
	render_ledger(&page);
	render_cpus(&page);
	newline(terminal);
	render_gaps(&page);
	render_budget(&page);
	render_findings(terminal, report->findings);
	say(terminal, DIM, "Bundle: %s", bundle_path);
	newline(terminal);
}
