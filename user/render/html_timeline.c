/* The data that timeline.js draws. Its size has a bound, whatever the trace's. */
#include "render/html_page.h"
#include "render/html_report.h"

#include <stdlib.h>

#include "render/summary.h"
#include "trace/activity.h"
#include "trace/clock.h"

#define MOST_LANES 256
#define MOST_SLICES 8192
#define SLICES_IN_ALL 100000
#define STRETCHES_IN_ALL 4000
#define LONGEST_CONTENTS 80

/* [from, to, whether it is lossy, what is missing]. Past `most`, near neighbours are drawn as one. */
static json_t *stretches_json(const struct report *report, const struct cpu_report *cpu, size_t most)
{
	json_t *stretches = json_array(), *last = NULL;
	int64_t near = length(cpu->intervals) > 2 * most ? (report->end - report->start) / (int64_t)most : -1,
		last_start = 0;

	EACH (struct interval, interval, cpu->intervals) {
		bool lossy = interval->label == LABEL_LOSSY;

		if (interval->label == LABEL_RETAINED)
			continue;
		if (last && interval->start - last_start <= near) {
			json_array_set_new(last, 1, json_integer(interval->end - report->start));
			json_array_set_new(last, 2,
			                   json_boolean(lossy || json_is_true(json_array_get(last, 2))));
			json_array_set_new(last, 3, json_string("several gaps"));
			continue;
		}

		g_autofree char *contents = lossy ? gap_contents(report, interval) : g_strdup("");
		g_autofree char *shortened = g_strndup(contents, LONGEST_CONTENTS);

		last_start = interval->start;
		last = json_pack("[IIbo]", (json_int_t)(interval->start - report->start),
		                 (json_int_t)(interval->end - report->start), lossy, text_json(shortened));
		json_array_append_new(stretches, last);
	}
	return stretches;
}

static json_t *lane_json(const struct report *report, const struct cpu_report *cpu,
                         const struct activity *activity, size_t lanes)
{
	json_t *counts = json_array();

	for (size_t i = 0; activity->counts[cpu->cpu] && i < activity->slices; i++)
		json_array_append_new(counts, json_integer(activity->counts[cpu->cpu][i]));
	return json_pack("{sI sb so so}", "cpu", (json_int_t)cpu->cpu, "masked",
	                 evidence_cpu(report->evidence, cpu->cpu)->masked, "counts", counts, "stretches",
	                 stretches_json(report, cpu, STRETCHES_IN_ALL / lanes));
}

/* With no '<' in it, nothing in the data can end its element. */
static void put_data(GString *markup, const json_t *data)
{
	char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII);

	g_string_append(markup, "<script type=\"application/json\" id=\"timeline-data\">");
	for (const char *at = text; *at; at++)
		if (*at == '<')
			g_string_append(markup, "\\u003c");
		else
			g_string_append_c(markup, *at);
	g_string_append(markup, "</script>\n");
	free(text);
}

static void put_frame(struct html_page *page, const struct report *report, bool has_rate)
{
	html_heading(page, "Timeline");
	g_string_append_printf(
		page->body,
		"<div class=\"controls\"><span class=\"legend\">%s<span><i class=\"key "
		"lossy\"></i>lossy</span>"
		"<span><i class=\"key unqualified\"></i>unqualified</span><span><i "
		"class=\"key\"></i>%s</span></span>"
		"<span><button id=\"zoom-in\">Zoom in</button> <button id=\"zoom-out\">Zoom out</button> "
		"<button id=\"next-gap\">Next gap</button> <button "
		"id=\"zoom-all\">All</button></span></div>\n"
		"<canvas id=\"timeline\" tabindex=\"0\" role=\"img\" aria-label=\"Record rate and gaps of "
		"each CPU\"></canvas>\n"
		"<p class=\"hint\"><output id=\"shown\"></output> Drag to zoom; keys + &minus; &larr; &rarr; "
		"0.<br><output id=\"pointed\"></output>&nbsp;</p>\n<noscript><p>The timeline needs "
		"JavaScript.</p></noscript>\n",
		has_rate ? "<span><i class=\"key rate\"></i>record rate</span>" : "",
		report->file ? "no loss shown" : "retained");
	page->scripted = true;
}

bool html_timeline(struct html_page *page, const struct examination *examination, GError **error)
{
	const struct report *report = &examination->report;
	g_autoptr(GPtrArray) cpus = cpus_to_show(report, MOST_LANES);
	struct trace_file *file = examination->file;

	if (report->start == UNKNOWN || !cpus->len)
		return true;

	struct activity *activity =
		activity_new((struct range){ report->start, report->end },
	                     MIN(SLICES_IN_ALL / cpus->len, MOST_SLICES), file ? file->resolution : 1);
	json_t *lanes = json_array();

	for (size_t i = 0; i < cpus->len && file; i++)
		activity_add_cpu(activity, ((const struct cpu_report *)cpus->pdata[i])->cpu);

	bool counted = !file || activity_count(activity, file, error);

	for (size_t i = 0; i < cpus->len; i++)
		json_array_append_new(lanes, lane_json(report, cpus->pdata[i], activity, cpus->len));

	/* A double holds an offset into the window exactly, but not a time since 1970. */
	g_autofree char *start = g_strdup_printf("%" PRId64, report->start);
	g_autoptr(json_t) data = json_pack(
		"{ss sI sI sI sb so}", "start", start, "span", (json_int_t)(report->end - report->start),
		"wholeFrom", (json_int_t)(MAX(report->whole_from, report->start) - report->start), "slice",
		(json_int_t)activity->slice, "nanoseconds", report_clock(report).nanoseconds, "lanes", lanes);

	activity_free(activity);
	put_frame(page, report, file);
	put_data(page->body, data);
	if (cpus->len < report->cpus->len)
		html_paragraph(page, "%u more CPUs, which lost no more, are left out.",
		               report->cpus->len - cpus->len);
	return counted;
}
