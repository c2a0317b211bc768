#include "render/text.h"

#include <string.h>

#include "render/strain.h"
#include "render/summary.h"
#include "trace/clock.h"
#include "trace/reader.h"

#define MOST_EVENTS 6
#define MOST_CPUS_SHOWN 8
#define MOST_GAPS 3
#define STRIP_WIDTH 40

struct page {
	struct terminal terminal;
	const struct report *report;
	struct clock_traits clock;
};

static void render_sentence(const struct page *page, char *owned)
{
	if (owned) {
		say(page->terminal, PLAIN, "%s", owned);
		newline(page->terminal);
	}
	g_free(owned);
}

static void render_verdict(const struct page *page)
{
	g_autofree char *command = command_sentence(page->report);

	say_verdict(page->terminal, page->report);
	if (command)
		say(page->terminal, YELLOW, " %s", command);
	newline(page->terminal);
}

static void render_row(const struct page *page, const char *name, const struct row *row)
{
	if (page->report->file) {
		say(page->terminal, PLAIN, "%-46s %13s", name, grouped(row->retained).text);
		newline(page->terminal);
		return;
	}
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
	g_autoptr(GArray) events = rows_by_event(page->report);
	struct row rest = { 0 };

	if (!events->len)
		return;
	newline(page->terminal);
	if (page->report->file)
		say(page->terminal, BOLD, "%-46s %13s", "event", "records");
	else
		say(page->terminal, BOLD, "%-36s %13s %11s %13s %11s", "event", "fired", "excluded",
		    "retained", "missing");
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
		say(page->terminal, colours[columns[i]], "%c", cpu->intervals ? marks[columns[i]] : ' ');
}

static void render_cpus(const struct page *page)
{
	const struct report *report = page->report;
	g_autoptr(GPtrArray) cpus = cpus_to_show(report, MOST_CPUS_SHOWN);

	if (!cpus->len)
		return;
	newline(page->terminal);
	say(page->terminal, BOLD, "%4s  %-*s %13s %11s  %s", "CPU", STRIP_WIDTH,
	    report->file ? "= no loss shown  X lossy  ? unqualified" : "= retained   X lossy   ? unqualified",
	    "retained", "missing", "whole for the last");
	newline(page->terminal);
	for (size_t i = 0; i < cpus->len; i++) {
		const struct cpu_report *cpu = cpus->pdata[i];

		say(page->terminal, PLAIN, "%4" PRId64 "  ", cpu->cpu);
		if (evidence_cpu(report->evidence, cpu->cpu)->masked) {
			say(page->terminal, DIM, "left out by the CPU mask");
		} else {
			render_strip(page, cpu);
			say(page->terminal, PLAIN, " %13s %11s  %s", grouped(cpu->retained).text,
			    grouped(shown_missing(report, cpu)).text,
			    span_phrase(page->clock,
			                cpu->whole_from == UNKNOWN ? UNKNOWN : report->end - cpu->whole_from)
			            .text);
		}
		newline(page->terminal);
	}
	if (report->cpus->len > cpus->len) {
		say(page->terminal, DIM, "      and %u more CPUs that lost no more; --json has them all",
		    report->cpus->len - cpus->len);
		newline(page->terminal);
	}
}

static void render_gaps(const struct page *page)
{
	g_autoptr(GArray) gaps = gaps_by_size(page->report);

	for (size_t i = 0; i < MIN(gaps->len, MOST_GAPS); i++) {
		const struct shown_gap *gap = AT(gaps, struct shown_gap, i);
		g_autofree char *contents = gap_contents(page->report, gap->interval);

		say(page->terminal, PLAIN, "Gap on CPU %" PRId64 ", %s to %s: %s", gap->cpu,
		    stamp_phrase(page->clock, gap->interval->start).text,
		    stamp_phrase(page->clock, gap->interval->end).text, contents);
		newline(page->terminal);
	}
	if (gaps->len > MOST_GAPS) {
		say(page->terminal, DIM, "and %s smaller gap%s", grouped(gaps->len - MOST_GAPS).text,
		    plural(gaps->len - MOST_GAPS));
		newline(page->terminal);
	}
}

static void render_source(const struct page *page, const char *path)
{
	const struct trace_file *file = page->report->file;

	if (!file) {
		say(page->terminal, DIM, "Bundle: %s", path);
	} else {
		say(page->terminal, DIM, "File: %s (%s", file->path, file->format);
		for (size_t i = 1; i < file->instances->len; i++)
			say(page->terminal, DIM, "%s%s", i == 1 ? "; instances " : ", ",
			    AT(file->instances, struct trace_instance, i)->name);
		say(page->terminal, DIM, ")");
	}
	newline(page->terminal);
}

void render_report_text(struct terminal terminal, const struct report *report, const char *path)
{
	const struct page page = { terminal, report, report_clock(report) };

	render_verdict(&page);
	render_ledger(&page);
	render_cpus(&page);
	newline(terminal);
	render_gaps(&page);
	render_sentence(&page, window_sentence(report));
	render_sentence(&page, own_share_sentence(report));
	render_cost(terminal, report);
	render_findings(terminal, report->findings);
	render_source(&page, path);
}
