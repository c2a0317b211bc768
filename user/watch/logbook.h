/* Turns the fences and glimpses of `watch` into checkpoints. */
#pragma once

#include "analysis/vitals.h"
#include "capture/journal.h"
#include "evidence/history.h"
#include "watch/survey.h"

#define MOST_CLOCKS 32

/* Of one event on one CPU, since the witness attached. */
struct event_log {
	struct firings all, paused;  /* as of the last checkpoint */
	struct firings first_paused; /* as of the first */
};

struct cpu_log {
	struct odometer odometer;
	struct ring_reading ring;
	int64_t seen_at, last_stamp, suspects;
	int64_t blind[SHARED_PROGRAMS];
	GArray *events;             /* struct event_log */
	struct watch_notes pending; /* for the next checkpoint */
	struct pulse pulse;
};

struct logbook {
	struct evidence *evidence;
	const struct surveyor *surveyor;
	struct cpu_log *cpus;               /* as evidence.cpus */
	uint64_t turns;                     /* as of just before the last checkpoint */
	uint32_t clocks_used;               /* a bit for each clock that stamped a record */
	int64_t clock_offsets[MOST_CLOCKS]; /* trace time less monotonic time, or UNKNOWN */
	int64_t first_stamp;
	bool in_prelude;  /* COMMAND has not started its capture yet */
	bool has_prelude; /* each CPU's second checkpoint is the last exact one of that time */
};

void logbook_init(struct logbook *logbook, struct evidence *evidence, const struct surveyor *surveyor);
void logbook_clear(struct logbook *logbook);

void logbook_glimpse(struct logbook *logbook, const struct glimpse *glimpse);
bool logbook_is_after_fence(const struct logbook *logbook, const struct glimpse *glimpse);
/* Call it after a round of the fences and the glimpses before it, and before any later glimpse. */
void logbook_read_rings(struct logbook *logbook, const struct reading *readings);
/* `before` and `after` are the surveys on both sides of that round. */
void logbook_add(struct logbook *logbook, const struct reading *readings, const struct survey *before,
                 const struct survey *after, uint64_t turns_before);

/* A monotonic time in the capture's clock. UNKNOWN where that clock cannot be read. */
int64_t logbook_time(const struct logbook *logbook, int64_t monotonic);
int64_t logbook_last_stamp(const struct logbook *logbook);
/* The firings of an event that came before the first start, or after the last stop. */
struct firings logbook_paused_at(const struct logbook *logbook, size_t cpu_index, size_t event,
                                 enum history_end end);
/* Gives the checkpoints from before and after the capture its clock, if it had only one. */
void logbook_settle_clock(struct logbook *logbook);
/* Whether no task was switched out with a firing that may be in flight. */
bool logbook_is_exact(const struct logbook *logbook, const struct reading *readings);
