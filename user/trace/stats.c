#include "trace/stats.h"

#include <string.h>

#include "base/text.h"

static const char *find_value(const char *text, const char *label)
{
	size_t size = strlen(label);

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, label, size) == 0 && line[size] == ':')
			return line + size + 1 + strspn(line + size + 1, " ");
	}
	return NULL;
}

static bool read_value(const char *text, const char *label, int64_t unit, int64_t *value)
{
	const char *start = find_value(text, label), *rest;

	return start && parse_decimal(start, unit, value, &rest) && (*rest == '\n' || !*rest);
}

bool parse_ring_counts(const char *text, struct ring_counts *counts)
{
	int64_t entries;

	if (!read_value(text, "entries", 1, &entries) || !read_value(text, "overrun", 1, &counts->overrun) ||
	    !read_value(text, "commit overrun", 1, &counts->commit_overrun))
		return false;
	if (!read_value(text, "dropped events", 1, &counts->dropped))
		counts->dropped = UNKNOWN;
	if (!read_value(text, "read events", 1, &counts->read))
		counts->read = UNKNOWN;
	counts->committed = add_known(entries + counts->overrun, counts->read);
	return true;
}

bool parse_ring_stats(const char *text, struct ring_stats *stats)
{
	const char *now = find_value(text, "now ts");
	bool in_seconds = now && now[strspn(now, "0123456789")] == '.';

	stats->resolution = in_seconds ? 1000 : 1;
	return parse_ring_counts(text, &stats->counts) && stats->counts.dropped != UNKNOWN &&
	       stats->counts.read != UNKNOWN &&
	       read_value(text, "now ts", in_seconds ? NS_PER_S : 1, &stats->now);
}
