#include "render/html_report.h"

#include "render/strain.h"
#include "render/summary.h"
#include "trace/clock.h"

#define MOST_GAPS 100

static void put_sentence(struct html_page *page, char *owned)
{
	if (owned)
		html_paragraph(page, "%s", owned);
	g_free(owned);
}

static void put_ledger(struct html_page *page, const struct report *report)
{
	g_autoptr(GArray) events = rows_by_event(report);

	if (!events->len)
		return;
	html_heading(page, "Ledger");
	if (report->file)
		HTML_TABLE(page, "Event", ">Records");
	else
		HTML_TABLE(page, "Event", ">Fired", ">Excluded", ">Retained", ">Missing", ">Surplus",
		           ">Uncertain");
	EACH (struct row, row, events) {
		const char *name = report_event(report, row->event)->name;

		if (report->file)
			HTML_ROW(page, name, grouped(row->retained).text);
		else
			HTML_ROW(page, name, grouped(row->fired).text, grouped(row->excluded).text,
			         grouped(row->retained).text, grouped(row->missing).text,
			         grouped(row->surplus).text, grouped(row->uncertain).text);
	}
}

static void put_gaps(struct html_page *page, const struct report *report, struct clock_traits clock)
{
	g_autoptr(GArray) gaps = gaps_by_size(report);

	if (!gaps->len)
		return;
	html_heading(page, "Gaps");
	HTML_TABLE(page, ">CPU", ">From", ">To", ">Length", "Missing");
	for (size_t i = 0; i < MIN(gaps->len, MOST_GAPS); i++) {
		const struct shown_gap *gap = AT(gaps, struct shown_gap, i);
		g_autofree char *contents = gap_contents(report, gap->interval);

		HTML_ROW(page, grouped(gap->cpu).text, stamp_phrase(clock, gap->interval->start).text,
		         stamp_phrase(clock, gap->interval->end).text,
		         span_phrase(clock, gap->interval->end - gap->interval->start).text, contents);
	}
	if (gaps->len > MOST_GAPS)
		html_paragraph(page, "%s smaller gaps are left out; --json has them all.",
		               grouped(gaps->len - MOST_GAPS).text);
}

static struct phrase kb_phrase(int64_t kb, const char *otherwise)
{
	struct phrase phrase = size_phrase(positive(kb) * KB);

	if (kb == UNKNOWN)
		g_strlcpy(phrase.text, otherwise, sizeof(phrase.text));
	return phrase;
}

static void put_budget(struct html_page *page, const struct report *report, struct clock_traits clock)
{
	g_autoptr(GPtrArray) cpus = cpus_to_show(report, MOST_TABLE_ROWS);

	html_heading(page, "Evidence budget");
	put_sentence(page, own_share_sentence(report));
	put_sentence(page, describe_cost(report));
	HTML_TABLE(page, ">CPU", ">Ring", ">Retained", ">Missing", "Why", ">Whole from",
	           ">Whole for the last", ">Enough ring");
	for (size_t i = 0; i < cpus->len; i++) {
		const struct cpu_report *cpu = cpus->pdata[i];
		const struct cpu_facts *facts = evidence_cpu(report->evidence, cpu->cpu);
		g_autoptr(GString) causes = g_string_new(facts->masked ? "left out by the CPU mask" : "");

		for (int cause = 0; cause < CAUSES; cause++)
			if (cpu->causes[cause] > 0)
				g_string_append_printf(causes, "%s%s %s", causes->len ? ", " : "",
				                       cause_name(cause), grouped(cpu->causes[cause]).text);
		HTML_ROW(page, grouped(cpu->cpu).text, kb_phrase(facts->buffer_kb, "?").text,
		         grouped(cpu->retained).text, grouped(shown_missing(report, cpu)).text, causes->str,
		         stamp_phrase(clock, cpu->whole_from).text,
		         span_phrase(clock,
		                     cpu->whole_from == UNKNOWN ? UNKNOWN : report->end - cpu->whole_from)
		                 .text,
		         kb_phrase(cpu->enough_kb, "").text);
	}
}

static void put_setting(struct html_page *page, const char *name, const char *value)
{
	if (value && *value)
		HTML_ROW(page, name, value);
}

static void put_words(struct html_page *page, const char *name, char **words)
{
	g_autofree char *joined = words ? g_strjoinv(" ", words) : NULL;

	put_setting(page, name, joined);
}

static void put_manifest(struct html_page *page, const struct report *report, const char *path)
{
	const struct manifest *manifest = &report->evidence->manifest;
	g_autoptr(GString) pids = g_string_new("");

	html_heading(page, "Manifest");
	HTML_TABLE(page, "Setting", "Value");
	put_setting(page, report->file ? "File" : "Bundle", report->file ? report->file->path : path);
	put_setting(page, "Format", report->file ? report->file->format : NULL);
	put_words(page, "Command", manifest->command.argv);
	put_setting(page, "Kernel", manifest->kernel);
	put_setting(page, "Kernel build", manifest->kernel_build);
	put_setting(page, "Machine", manifest->machine);
	put_words(page, "Kernel configuration", manifest->kernel_config);
	put_setting(page, "Recorder", manifest->recorder);
	put_setting(page, "Instance", manifest->instance);
	EACH (struct trace_instance, instance, report->file ? report->file->instances : NULL)
		put_setting(page, "Instance", instance->name);
	put_setting(page, "Tracer", manifest->tracer);
	put_setting(page, "Clock",
	            g_str_has_prefix(manifest->clock, CLOCK_UNNAMED) ? "not named by the file"
	                                                             : manifest->clock);
	put_setting(page, "Mode", report->file ? NULL : manifest->mode);
	put_setting(page, "Ended by", report->evidence->ended_by);
	put_setting(page, "CPU mask", manifest->cpu_mask);
	EACH (int64_t, pid, manifest->pids)
		g_string_append_printf(pids, "%s%" PRId64, pids->len ? " " : "", *pid);
	put_setting(page, "PID scope", pids->str);
	put_words(page, "Options", manifest->options);
	put_words(page, "Other readers", manifest->readers);
	put_setting(page, "Events", grouped((int64_t)length(manifest->events)).text);
	EACH (struct event_facts, event, manifest->events) {
		g_autofree char *name = g_strconcat("Filter of ", event->name, NULL);

		put_setting(page, name, event->filter);
	}
}

static void put_changes(struct html_page *page, const struct report *report, struct clock_traits clock)
{
	if (!length(report->evidence->changes))
		return;
	html_heading(page, "Changes during the capture");
	HTML_TABLE(page, ">Time", "File", "Action", "By");
	EACH (struct change, change, report->evidence->changes)
		HTML_ROW(page, stamp_phrase(clock, change->time).text, change->file, change->action,
		         change->by ?: "?");
}

bool html_report(struct html_page *page, const struct examination *examination, const char *path,
                 GError **error)
{
	const struct report *report = &examination->report;
	struct clock_traits clock = report_clock(report);

	html_verdict(page, report);
	put_sentence(page, command_sentence(report));
	put_sentence(page, window_sentence(report));
	if (!html_timeline(page, examination, error))
		return false;
	html_findings(page, report->findings);
	put_ledger(page, report);
	put_gaps(page, report, clock);
	put_budget(page, report, clock);
	put_changes(page, report, clock);
	put_manifest(page, report, path);
	return true;
}
