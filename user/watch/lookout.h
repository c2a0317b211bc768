/* The witness, fitted to an instance that is somebody else's: it takes on events and filters as they come. */
#pragma once

#include "capture/witness_state.h"
#include "filter/compile.h"

struct lookout {
	struct witness *witness;
	struct manifest *manifest;
	GHashTable *names; /* of all events, by ID */
	struct filter_program filters;
	GPtrArray *compiled; /* by event: the text that its slot's first step stands for */
	bool follows_switches;

	__u64 *slots_by_id;
	struct sighting *sightings;
	struct pause_marks *pause_marks;
	struct filter_step *steps;
	struct filter_table *tables;
};

/* `instance` is "" for the top level. It need not exist yet. */
bool lookout_start(struct lookout *lookout, const char *instance, struct evidence *evidence, GError **error);
void lookout_stop(struct lookout *lookout);

/*
 * Takes over the events, adds them to the manifest and attaches to them. They count once a survey has seen
 * them. One with a filter gets a program that can apply one.
 */
void lookout_expect(struct lookout *lookout, GArray *events, bool already_enabled);
/* The same for those of the sightings' events that are new. Returns whether there was one. */
bool lookout_take_on(struct lookout *lookout, const struct sighting *sightings, size_t count);
/* An index of the manifest's events, or -1. */
int64_t lookout_find(const struct lookout *lookout, uint64_t id);
/*
 * Makes the witness apply the filter that the kernel keeps at `setting`. Returns whether it went on counting.
 */
bool lookout_filter(struct lookout *lookout, size_t event, const char *text, uint64_t setting);
