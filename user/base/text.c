#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_COMPARED 96
#define MOST_SUGGESTIONS 3

struct phrase grouped(int64_t count)
{
	struct phrase phrase = { "?" };
	char digits[24];

	if (count == UNKNOWN)
		return phrase;

	int size = snprintf(digits, sizeof(digits), "%" PRId64, count);
	char *out = phrase.text;

	for (int i = 0; i < size; i++) {
		*out++ = digits[i];
		if (digits[i] != '-' && i < size - 1 && (size - 1 - i) % 3 == 0)
			*out++ = ',';
	}
	return phrase;
}

struct unit {
	const char *name;
	int64_t size;
};

static const struct unit time_units[] = {
	{ "h", 3600 * NS_PER_S }, { "m", 60 * NS_PER_S }, { "s", NS_PER_S },
	{ "ms", NS_PER_MS },      { "us", 1000 },         { "ns", 1 },
};

static struct phrase scaled(int64_t value, const struct unit *unit)
{
	struct phrase phrase;

	while (unit->size > 1 && value < unit->size)
		unit++;

	double amount = (double)value / (double)unit->size;

	snprintf(phrase.text, sizeof(phrase.text), "%.*f %s", amount < 100 && unit->size > 1, amount,
	         strcmp(unit->name, "m") == 0 ? "min" : unit->name);
	return phrase;
}

struct phrase duration_phrase(int64_t ns)
{
	return scaled(ns, time_units);
}

struct phrase size_phrase(int64_t bytes)
{
	static const struct unit units[] = { { "GB", KB * MB }, { "MB", MB }, { "KB", KB }, { "B", 1 } };

	return scaled(bytes, units);
}

bool parse_decimal(const char *text, int64_t unit, int64_t *value, const char **rest)
{
	int64_t whole = 0, fraction = 0;
	bool any = false;

	for (; g_ascii_isdigit(*text); text++, any = true)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, *text - '0', &whole))
			return false;
	if (*text == '.') {
		int64_t place = unit;

		for (text++; g_ascii_isdigit(*text); text++, any = true) {
			place /= 10;
			fraction += place * (*text - '0');
		}
	}
	*rest = text;
	return any && !__builtin_mul_overflow(whole, unit, value) &&
	       !__builtin_add_overflow(*value, fraction, value);
}

bool parse_duration(const char *text, int64_t *ns)
{
	const char *suffix = text + strspn(text, "0123456789."), *rest;

	for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++)
		if (strcmp(*suffix ? suffix : "s", time_units[i].name) == 0)
			return parse_decimal(text, time_units[i].size, ns, &rest) && rest == suffix &&
			       *ns > 0;
	return false;
}

int64_t count_cpus(const struct cpu_set *cpus, const struct cpu_set *within)
{
	int64_t count = 0;

	for (int cpu = 0; cpu < MOST_CPUS; cpu++)
		count += cpus->has[cpu] && (!within || within->has[cpu]);
	return count;
}

bool parse_cpu_list(const char *text, struct cpu_set *set)
{
	g_auto(GStrv) ranges = g_strsplit(text, ",", 0);

	memset(set, 0, sizeof(*set));
	for (char **range = ranges; *range; range++) {
		char *dash = strchr(g_strstrip(*range), '-');
		guint64 first, last;

		if (!**range)
			continue;
		if (dash)
			*dash = '\0';
		if (!g_ascii_string_to_unsigned(*range, 10, 0, MOST_CPUS - 1, &first, NULL) ||
		    !g_ascii_string_to_unsigned(dash ? dash + 1 : *range, 10, first, MOST_CPUS - 1, &last,
		                                NULL))
			return false;
		while (first <= last)
			set->has[first++] = true;
	}
	return true;
}

bool parse_cpu_mask(const char *text, struct cpu_set *set)
{
	size_t bit = 0, group_start = 0;

	memset(set, 0, sizeof(*set));
	if (g_ascii_strncasecmp(text, "0x", 2) == 0)
		text += 2;
	for (size_t i = strlen(text); i-- > 0;) {
		int digit = g_ascii_xdigit_value(text[i]);

		if (text[i] == ',' && bit > group_start && bit <= group_start + 32) {
			bit = group_start += 32;
			continue;
		}
		if (digit < 0 || bit >= MOST_CPUS)
			return false;
		for (int place = 0; place < 4; place++)
			set->has[bit++] = digit >> place & 1;
	}
	return bit > group_start;
}

char *format_cpu_mask(const struct cpu_set *set, int cpu_count)
{
	GString *text = g_string_new("");

	for (int first = (cpu_count - 1) / 4 * 4; first >= 0; first -= 4) {
		int digit = 0;

		for (int cpu = first; cpu < MIN(first + 4, cpu_count); cpu++)
			digit |= set->has[cpu] << (cpu - first);
		g_string_append_printf(text, "%x%s", digit, first && first % 32 == 0 ? "," : "");
	}
	return g_string_free(text, false);
}

char *format_cpu_list(const struct cpu_set *set)
{
	GString *text = g_string_new("");

	for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
		int first = cpu;

		if (!set->has[cpu])
			continue;
		while (cpu + 1 < MOST_CPUS && set->has[cpu + 1])
			cpu++;
		g_string_append_printf(text, "%s%d", text->len ? "," : "", first);
		if (cpu > first)
			g_string_append_printf(text, "-%d", cpu);
	}
	return g_string_free(text, false);
}

char *printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *out = g_string_new("");

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		if (g_unichar_isprint(character))
			g_string_append_unichar(out, character);
		else
			g_string_append_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
	}
	return g_string_free(out, false);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = MIN(strlen(a), LONGEST_COMPARED), columns = MIN(strlen(b), LONGEST_COMPARED);
	uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}

			int replaced =
				cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));

			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				replaced = MIN(replaced, cost[i - 2][j - 2] + 1);
			cost[i][j] = MIN(replaced, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
		}
	return cost[rows][columns];
}

/* "system:event" also answers to "event", and a name that contains the wanted one is near it. */
static size_t name_distance(const char *wanted, const char *candidate)
{
	const char *colon = strchr(candidate, ':');
	size_t distance = edit_distance(wanted, colon && !strchr(wanted, ':') ? colon + 1 : candidate);

	return strlen(wanted) > 2 && strstr(candidate, wanted) ? MIN(distance, 2) : distance;
}

char *nearest_names(const char *wanted, const char *const *candidates)
{
	GString *names = g_string_new("");
	size_t found = 0;

	for (size_t distance = 0; distance <= MIN(strlen(wanted) / 3 + 1, 6) && !found; distance++)
		for (const char *const *name = candidates; *name && found < MOST_SUGGESTIONS; name++)
			if (name_distance(wanted, *name) == distance)
				g_string_append_printf(names, "%s%s", found++ ? ", " : "", *name);
	return g_string_free(names, !found);
}
