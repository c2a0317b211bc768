#include "trace/sniff.h"

#include "trace/reading.h"

#define SAMPLE_SIZE 4096
#define MOST_NULS 16 /* a serial console adds a few */
#define WANTED "; give a trace.dat, or the text of `trace`, `trace_pipe` or `trace-cmd report`"

static const struct signature {
	const char *magic, *description;
} signatures[] = {
	{ "PERFILE2", "a perf.data file; `perf report --stats` shows what it lost" },
	{ "\x7f"
	  "ELF",
	  "a program or a core dump" WANTED },
	{ "\x28\xb5\x2f\xfd", "a zstd archive; pipe it through `zstdcat` into `tracewitness check -`" },
	{ "\xfd"
	  "7zXZ",
	  "an xz archive; pipe it through `xzcat` into `tracewitness check -`" },
	{ "BZh", "a bzip2 archive; pipe it through `bzcat` into `tracewitness check -`" },
	{ "\x1f\x8b", "gzip within gzip; unpack it once" },
	{ "PK\x03\x04", "a zip archive; unpack it and give the trace inside" },
	{ "\xff\xfe",
	  "UTF-16 text, as PowerShell's > writes it; convert it with `iconv -f UTF-16 -t UTF-8`" },
	{ "\xfe\xff", "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`" },
	{ "\xc1\x1f\xfc\xc1", "an LTTng trace; `babeltrace2` shows what it lost" },
	{ "\x89PNG", "a picture" WANTED },
	{ "\xff\xd8\xff", "a picture" WANTED },
	{ "%PDF", "a PDF document" WANTED },
};

static struct slice sample_of(struct slice start)
{
	return (struct slice){ start.start, MIN(start.size, SAMPLE_SIZE) };
}

static bool holds(struct slice sample, const char *text)
{
	return memmem(sample.start, sample.size, text, strlen(text));
}

static const char *by_signature(struct slice start)
{
	for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
		if (slice_begins(start, signatures[i].magic))
			return signatures[i].description;
	return NULL;
}

static size_t count_nuls(struct slice start)
{
	size_t count = 0;

	for (size_t i = 0; i < sample_of(start).size; i++)
		count += !start.start[i];
	return count;
}

static bool lacks_line_feeds(struct slice start)
{
	const char *first = memchr(start.start, '\r', start.size);

	return first && first < start.start + start.size - 1 && !holds(start, "\n");
}

bool is_html(struct slice start)
{
	g_autofree char *lower = g_ascii_strdown(start.start, (gssize)MIN(start.size, 512));

	for (const char *line = lower; line; line = strchr(line + 1, '\n'))
		if (g_str_has_prefix(line + (*line == '\n'), "<!doctype html") ||
		    g_str_has_prefix(line + (*line == '\n'), "<html"))
			return true;
		else if (!*line)
			break;
	return false;
}

bool could_be_text(struct slice start)
{
	return start.size && !by_signature(start) && count_nuls(start) <= MOST_NULS &&
	       !lacks_line_feeds(start);
}

const char *looks_like(struct slice start)
{
	struct slice sample = sample_of(start), trimmed = slice_trim(sample);

	if (!trimmed.size)
		return "an empty file; see whether the copy or the recording failed";
	if (by_signature(start))
		return by_signature(start);
	if (start.size > 262 && memcmp(start.start + 257, "ustar", 5) == 0)
		return "a tar archive; unpack it and give the trace or the bundle inside";
	if (count_nuls(start))
		return *start.start == '\n' ? "a Perfetto trace; convert it with `traceconv systrace`"
		                            : "binary data" WANTED;
	if (lacks_line_feeds(start))
		return "text whose lines end in CR alone; convert it with `tr '\\r' '\\n'`";
	if (is_html(start))
		return "an HTML page with no ftrace text in it" WANTED;
	if (holds(sample, "\"capture_id\"") || slice_begins(trimmed, "{\"cpu\""))
		return "a part of a bundle; give the folder that holds it";
	if (slice_begins(trimmed, "{") || slice_begins(trimmed, "[{") || slice_begins(trimmed, "[\n"))
		return "JSON" WANTED;

	g_autofree char *text = g_strndup(sample.start, sample.size);

	if (g_regex_match_simple(" \\d+ +\\[\\d+\\] +\\d+\\.\\d+: ", text, G_REGEX_RAW, 0))
		return "the output of `perf script`; `perf report --stats` shows what it lost";
	if (g_regex_match_simple("^(\\d+ +)?\\w+\\(.*\\) += -?\\d", text, G_REGEX_RAW | G_REGEX_MULTILINE, 0))
		return "the output of strace" WANTED;
	return "text with no line of ftrace's, which has a task, a CPU and a time" WANTED;
}
