/* The settings of a watched instance, as BPF reads them from the kernel's memory. */
#pragma once

#include "capture/filtering.h"
#include "watch/lookout.h"

struct enabled_event {
	struct sighting sighting;
	struct kernel_filter filter;
};

#define OPTION_COUNT 4

struct surveyor {
	struct lookout *lookout;
	char **clocks; /* by the kernel's numbers */
	int64_t option_bits[OPTION_COUNT];
};

struct settings {
	struct survey survey;
	char *tracer, *cpu_mask, **options;
	GArray *pids, *notrace_pids;
	GArray *events; /* struct enabled_event */
};

struct surveyor surveyor_new(struct lookout *lookout);
void surveyor_clear(struct surveyor *surveyor);
const char *clock_name(const struct surveyor *surveyor, uint64_t number);

/* Filters that lie where they did in `earlier` are not read again. That may be NULL. */
struct settings survey_settings(const struct surveyor *surveyor, const struct settings *earlier);
void settings_clear(struct settings *settings);
