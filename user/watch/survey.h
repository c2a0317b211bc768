/* The settings of a watched instance, as BPF reads them from the kernel's memory. */
#pragma once

#include "capture/filtering.h"
#include "watch/lookout.h"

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
	GArray *sightings, *filters; /* struct sighting, and struct kernel_filter for each */
	bool same_events;
};

struct surveyor surveyor_new(struct lookout *lookout);
void surveyor_clear(struct surveyor *surveyor);
const char *clock_name(const struct surveyor *surveyor, uint64_t number);

/* If every event and filter lies where it did in `earlier`, they are taken from there. That may be NULL. */
struct settings survey_settings(const struct surveyor *surveyor, struct settings *earlier);
void settings_clear(struct settings *settings);
