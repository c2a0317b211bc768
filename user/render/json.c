#include "render/json.h"

#include "render/strain.h"

#include "trace/clock.h"
#include "trace/reader.h"

json_t *real_json(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *estimate_json(struct estimate estimate)
{
	if (!has_value(estimate))
		return json_null();
	return json_pack("{so so so}", "estimate", real_json(estimate.value), "low", real_json(estimate.low),
	                 "high", real_json(estimate.high));
}

static json_t *finding_json(const void *report, const void *item)
{
	const struct finding *finding = item;

	return json_pack("{ss ss so so so so}", "code", finding->code, "severity",
	                 severity_name(finding->severity), "cpu", count_json(finding->cpu), "event",
	                 text_json(finding->event), "message", text_json(finding->message), "advice",
	                 text_json(finding->advice));
}

static json_t *row_json(const void *report, const void *item)
{
	const struct row *row = item;

	return json_pack("{so so so so so so so so so}", "event",
	                 text_json(report_event(report, row->event)->name), "cpu", count_json(row->cpu),
	                 "fired", count_json(row->fired), "excluded", count_json(row->excluded), "retained",
	                 count_json(row->retained), "missing", count_json(row->missing), "surplus",
	                 count_json(row->surplus), "uncertain", count_json(row->uncertain), "moved",
	                 count_json(row->moved));
}

static json_t *interval_json(const struct report *report, const struct interval *interval)
{
	json_t *missing = json_object();

	EACH (struct event_count, count, interval->missing)
		json_object_set_new(missing, report_event(report, count->event)->name,
		                    count_json(count->count));

	json_t *json = json_pack("{so so ss so}", "start_ns", count_json(interval->start), "end_ns",
	                         count_json(interval->end), "label", label_name(interval->label), "missing",
	                         missing);

	if (interval->records)
		json_object_set_new(json, "lost_records", count_json(interval->records));
	return json;
}

static json_t *cpu_json(const void *report, const void *item)
{
	const struct cpu_report *cpu = item;
	json_t *causes = json_object(), *intervals = json_array();

	for (int cause = 0; cause < CAUSES; cause++)
		json_object_set_new(causes, cause_name(cause), count_json(cpu->causes[cause]));
	EACH (struct interval, interval, cpu->intervals)
		json_array_append_new(intervals, interval_json(report, interval));
	return json_pack("{so so so so so so so so so so}", "cpu", count_json(cpu->cpu), "retained",
	                 count_json(cpu->retained), "missing", count_json(cpu->missing), "lost_other",
	                 count_json(cpu->lost_other), "lost_before", count_json(cpu->lost_before), "own",
	                 count_json(cpu->own), "whole_from_ns", count_json(cpu->whole_from),
	                 "enough_buffer_kb", count_json(cpu->enough_kb), "causes", causes, "intervals",
	                 intervals);
}

json_t *change_json(const void *unused, const void *item)
{
	const struct change *change = item;

	return json_pack("{so so so so}", "time_ns", count_json(change->time), "file",
	                 text_json(change->file), "action", text_json(change->action), "by",
	                 text_json(change->by));
}

json_t *window_json(const struct report *report)
{
	return json_pack("{so so}", "start_ns", count_json(report->start), "end_ns", count_json(report->end));
}

static json_t *clock_json(const char *clock)
{
	return text_json(g_str_has_prefix(clock, CLOCK_UNNAMED) ? NULL : clock);
}

static json_t *file_manifest_json(const struct trace_file *file)
{
	json_t *instances = json_array();

	EACH (struct trace_instance, instance, file->instances)
		json_array_append_new(instances, json_pack("{so so}", "name", text_json(instance->name),
		                                           "clock", clock_json(instance->clock)));
	return json_pack("{so so so so so so so so so}", "format", text_json(file->format), "kernel",
	                 text_json(file->kernel), "tracer", text_json(file->tracer), "clock",
	                 clock_json(file->clock), "recorder", text_json(file->recorder), "cpu_count",
	                 count_json(file->cpu_count), "entries_in_buffer", count_json(file->announced),
	                 "entries_written", count_json(file->written), "instances", instances);
}

static json_t *manifest_json(const struct report *report)
{
	if (report->file && !evidence_is_worst_case(report->evidence))
		return file_manifest_json(report->file);

	json_t *manifest = to_json(&manifest_shape, &report->evidence->manifest), *sizes = json_array();

	EACH (struct cpu_facts, cpu, report->evidence->cpus)
		json_array_append_new(sizes, json_pack("{so so}", "cpu", count_json(cpu->cpu), "size_kb",
		                                       count_json(cpu->buffer_kb)));
	json_object_set_new(manifest, "buffers", sizes);
	json_object_set_new(manifest, "operations", count_json(report->operations));
	json_object_set_new(manifest, "ended_by", text_json(report->evidence->ended_by));
	return manifest;
}

static void put(FILE *out, const char *before, json_t *owned)
{
	/* jansson writes a token at a time, which a stream is slow to take. */
	char text[16 * KB];
	size_t flags = JSON_ENCODE_ANY | JSON_ENSURE_ASCII,
	       size = json_dumpb(owned, text, sizeof(text), flags);

	fputs(before, out);
	if (size <= sizeof(text))
		fwrite(text, 1, size, out);
	else
		json_dumpf(owned, out, flags);
	json_decref(owned);
}

void put_list(FILE *out, const char *name, const void *context, GArray *items, item_converter *convert)
{
	fprintf(out, ",\n \"%s\": [", name);
	for (size_t i = 0; i < length(items); i++)
		put(out, i ? ",\n  " : "\n  ",
		    convert(context, items->data + i * g_array_get_element_size(items)));
	fputs("]", out);
}

void render_report_json(FILE *out, const struct report *report, const char *path)
{
	put(out, "{\"schema\": ", json_integer(REPORT_SCHEMA));
	put(out, ",\n \"verdict\": ", json_string(verdict_name(report->verdict)));
	put(out, ",\n \"missing\": ", count_json(report->missing));
	put(out, ",\n \"retained\": ", count_json(report->retained));
	put(out, ",\n \"bundle\": ",
	    text_json(report->file && !evidence_is_worst_case(report->evidence) ? NULL : path));
	if (report->file)
		put(out, ",\n \"file\": ", text_json(path));
	put(out, ",\n \"window\": ",
	    json_pack("{so so so}", "start_ns", count_json(report->start), "end_ns", count_json(report->end),
	              "whole_from_ns", count_json(report->whole_from)));
	put(out, ",\n \"cost\": ", cost_json(report));
	put(out, ",\n \"qualification\": ", qualification_json(report));
	put_list(out, "findings", report, report->findings, finding_json);
	put_list(out, "cpus", report, report->cpus, cpu_json);
	put_list(out, "ledger", report, report->ledger, row_json);
	put_list(out, "changes", report, report->evidence->changes, change_json);
	put(out, ",\n \"manifest\": ", manifest_json(report));
	fputs("}\n", out);
}

void render_report_line(FILE *out, const struct report *report, const char *path)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *memory = open_memstream(&text, &size);

	render_report_json(memory, report, path);
	fclose(memory);
	fprintf(out, "{\"type\":\"report\",%s\n", g_strchomp(g_strdelimit(text + 1, "\n", ' ')));
}

void render_document_json(FILE *out, json_t *document, const GArray *findings)
{
	g_autoptr(json_t) whole = json_pack("{si s[]}", "schema", REPORT_SCHEMA, "findings");

	EACH (struct finding, finding, findings)
		json_array_append_new(json_object_get(whole, "findings"), finding_json(NULL, finding));
	json_object_update_new(whole, document);
	json_dumpf(whole, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
	fputs("\n", out);
}

void open_document_json(FILE *out, json_t *document, GArray *findings)
{
	put(out, "{\"schema\": ", json_integer(REPORT_SCHEMA));
	put_list(out, "findings", NULL, findings, finding_json);
	fputs(",", out);
	json_dumpf(document, out, JSON_EMBED | JSON_INDENT(1) | JSON_ENSURE_ASCII);
	json_decref(document);
}
