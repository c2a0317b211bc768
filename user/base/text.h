/* Numbers, times and CPU sets as people write and read them. */
#pragma once

#include "base/base.h"

/* Returned by value, so that it can be an argument of printf: grouped(n).text */
struct phrase {
	char text[48];
};

struct phrase grouped(int64_t count);
struct phrase duration_phrase(int64_t ns);
struct phrase size_phrase(int64_t bytes);

static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

/* A decimal number times `unit`, exactly. *rest is what follows it. */
bool parse_decimal(const char *text, int64_t unit, int64_t *value, const char **rest);
bool parse_duration(const char *text, int64_t *ns);

struct cpu_set {
	bool has[MOST_CPUS];
};

bool parse_cpu_list(const char *text, struct cpu_set *set); /* 0-3,8 */
bool parse_cpu_mask(const char *text, struct cpu_set *set); /* 1,0000010f */
/* `within` may be NULL. */
int64_t count_cpus(const struct cpu_set *cpus, const struct cpu_set *within);
char *format_cpu_mask(const struct cpu_set *set, int cpu_count);
char *format_cpu_list(const struct cpu_set *set);

/* Escapes whatever could steer a terminal or forge a line. */
char *printable(const char *text);

/* Up to three candidates that resemble `wanted`, joined by commas, or NULL. */
char *nearest_names(const char *wanted, const char *const *candidates);
