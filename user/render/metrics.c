#include "render/metrics.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct sheet {
	GString *text;
	char *label; /* `instance` is Prometheus's own */
	const char *name;
};

static char *instance_label(const char *instance)
{
	g_autofree char *valid = g_utf8_make_valid(instance, -1);
	GString *label = g_string_new(valid);

	g_string_replace(label, "\\", "\\\\", 0);
	g_string_replace(label, "\"", "\\\"", 0);
	g_string_replace(label, "\n", "\\n", 0);
	g_string_prepend(label, "trace_instance=\"");
	return g_string_free(g_string_append_c(label, '"'), false);
}

static void declare(struct sheet *sheet, const char *name, const char *help)
{
	sheet->name = name;
	g_string_append_printf(sheet->text, "# HELP tracewitness_%s %s\n# TYPE tracewitness_%s %s\n", name,
	                       help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* What is not known is left out. `pulse` and `cause` may be NULL. */
static void sample(struct sheet *sheet, const struct pulse *pulse, const char *cause, double value)
{
	if (isnan(value))
		return;
	g_string_append_printf(sheet->text, "tracewitness_%s{%s", sheet->name, sheet->label);
	if (pulse)
		g_string_append_printf(sheet->text, ",cpu=\"%" PRId64 "\"", pulse->cpu);
	if (cause)
		g_string_append_printf(sheet->text, ",cause=\"%s\"", cause);
	g_string_append_printf(sheet->text, "} %.15g\n", value);
}

static void put(struct sheet *sheet, const char *name, const char *help, double value)
{
	declare(sheet, name, help);
	sample(sheet, NULL, NULL, value);
}

static double seconds(int64_t ns)
{
	return ns == UNKNOWN ? NAN : (double)ns / NS_PER_S;
}

#define PUT_PER_CPU(name, help, value)                               \
	do {                                                         \
		declare(sheet, name, help);                          \
		EACH (struct pulse, pulse, vitals->cpus)             \
			sample(sheet, pulse, NULL, (double)(value)); \
	} while (0)

static void fill_sheet(struct sheet *sheet, const struct vitals *vitals)
{
	static const enum cause causes[] = { CAUSE_OVERRUN, CAUSE_DROPPED, CAUSE_COMMIT_OVERRUN, CAUSE_PAUSED,
		                             CAUSE_UNEXPLAINED };

	put(sheet, "last_update_timestamp_seconds", "When this was written.",
	    (double)g_get_real_time() / G_USEC_PER_SEC);
	put(sheet, "instance_exists", "Whether the tracefs instance exists.", vitals->exists);
	put(sheet, "tracing_on", "Whether tracing is switched on.", vitals->on);
	put(sheet, "enabled_events", "Events that are enabled.", (double)vitals->events);
	put(sheet, "consumers", "Open files that consume records.", (double)vitals->consumers);
	PUT_PER_CPU("firings_total", "Firings that no filter, PID list or CPU mask left out.", pulse->fired);
	PUT_PER_CPU("records_total", "Records that entered the ring.", pulse->recorded);
	PUT_PER_CPU("read_records_total", "Records that a consumer took from the ring.", pulse->read);
	PUT_PER_CPU("unqualified_seconds_total",
	            "Time for which the counts prove neither loss nor its absence.",
	            seconds(pulse->unqualified_ns));
	PUT_PER_CPU("ring_size_bytes", "The size of the ring.", pulse->room.size);
	PUT_PER_CPU("ring_used_bytes", "Unread bytes in the ring.", pulse->room.used);
	PUT_PER_CPU("ring_until_full_seconds",
	            "How soon the ring wraps or refuses records, if it is filling.",
	            seconds(pulse->until_full_ns));
	PUT_PER_CPU("ring_history_seconds", "The time that the unread records span at the present rate.",
	            seconds(pulse->history_ns));
	declare(sheet, "lost_records_total", "Records that were lost while watching.");
	EACH (struct pulse, pulse, vitals->cpus)
		for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
			sample(sheet, pulse, cause_name(causes[i]), (double)pulse->lost[causes[i]]);
}

/* ext4 writes a file to the disk at once if it is renamed over another, but not if the two are exchanged. */
static bool put_in_place(const char *part, const char *path)
{
	return renameat2(AT_FDCWD, part, AT_FDCWD, path, RENAME_EXCHANGE) ? !rename(part, path)
	                                                                  : !unlink(part);
}

/* g_file_set_contents would wait for the disk every second. */
bool write_metrics(const char *path, const struct vitals *vitals, GError **error)
{
	g_autoptr(GString) text = g_string_new("");
	g_autofree char *label = instance_label(vitals->instance), *part = g_strconcat(path, ".XXXXXX", NULL);
	struct stat status;

	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return fail(error,
		            "%s is not a plain file, and would be replaced; give --metrics another path",
		            path);
	fill_sheet(&(struct sheet){ text, label }, vitals);

	auto_fd file = g_mkstemp_full(part, O_WRONLY | O_CLOEXEC, 0644);

	if (file >= 0 && !fchmod(file, 0644) && write_at(file, text->str, text->len, 0) &&
	    put_in_place(part, path))
		return true;
	fail_errno(error, "give --metrics a file in a folder that can be written: cannot write %s", path);
	if (file >= 0)
		unlink(part);
	return false;
}
