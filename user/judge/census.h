/* What a trace file holds, sorted by the evidence's checkpoints: the judge's other input. */
#pragma once

#include "evidence/evidence.h"

struct retained {
	int64_t event;
	int64_t count;
	int64_t selected; /* of those, within the range */
	int64_t unwanted; /* of those, the ones that the event's filter should have rejected */
};

/* The records up to one checkpoint, since the one before. */
struct bin {
	int64_t records, bytes; /* markers and stack traces too */
	int64_t last_time;
	bool has_gap;
	int64_t gap_from,
		gap_to;   /* the records around the gaps that the ring flagged before records of this bin */
	GArray *retained; /* struct retained, in the order of events */
};

struct cpu_census {
	GArray *bins; /* one more than the CPU has checkpoints */
	int64_t records;
	int64_t own;        /* the recorder's own events within the range */
	int64_t operations; /* declared by ops=N markers */
	char last_marker[96];
	int64_t last_marker_time;
	int64_t last_time;
};

struct census {
	struct range range;
	GArray *cpus; /* struct cpu_census, in the order of evidence.cpus */
	bool cut_short;
};

/* Takes one CPU's records in ring order. */
struct census_taker {
	const struct cpu_facts *facts;
	struct cpu_census *census;
	struct range range;
	struct bin *bin;
	int64_t bin_end;
	struct retained *counts; /* of the current bin, by event */
	size_t event_count;
	bool gap_pending;
};

void census_init(struct census *census, const struct evidence *evidence, struct range range);
void census_clear(struct census *census);

struct census_taker census_begin(struct census *census, const struct evidence *evidence, size_t cpu_index);
void census_advance(struct census_taker *taker, int64_t time);
void census_end(struct census_taker *taker);

/* `event` is negative for a record that is no event. Returns whether it lies within the range. */
static inline bool census_add(struct census_taker *taker, int event, int64_t time, size_t size)
{
	bool selected = time >= taker->range.from && time <= taker->range.to;

	if (G_UNLIKELY(time > taker->bin_end || taker->gap_pending))
		census_advance(taker, time);
	taker->bin->records++;
	taker->bin->bytes += (int64_t)size;
	taker->bin->last_time = time;
	if (event >= 0) {
		taker->counts[event].count++;
		taker->counts[event].selected += selected;
	}
	return selected;
}
