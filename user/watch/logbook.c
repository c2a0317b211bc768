#include "watch/logbook.h"

#include <string.h>

#include "capture/setup.h"
#include "trace/clock.h"

static const struct lookout *lookout_of(const struct logbook *logbook)
{
	return logbook->surveyor->lookout;
}

void logbook_init(struct logbook *logbook, struct evidence *evidence, const struct surveyor *surveyor)
{
	*logbook = (struct logbook){ evidence, surveyor, g_new0(struct cpu_log, length(evidence->cpus)),
		                     .first_stamp = UNKNOWN };
	for (size_t i = 0; i < MOST_CLOCKS; i++)
		logbook->clock_offsets[i] = UNKNOWN;
}

void logbook_clear(struct logbook *logbook)
{
	for (size_t i = 0; logbook->cpus && i < length(logbook->evidence->cpus); i++)
		g_clear_pointer(&logbook->cpus[i].events, g_array_unref);
	g_clear_pointer(&logbook->cpus, g_free);
}

static void read_ring(struct logbook *logbook, size_t index, const struct ring_reading *ring, int64_t at)
{
	struct cpu_log *log = &logbook->cpus[index];
	struct ring_counts counts = ring_counts_of(ring);
	int64_t offers = ring_offers(&log->odometer.total);

	if (at < log->seen_at)
		return;
	odometer_advance(&log->odometer, ring->identity, &counts, !log->odometer.identity);
	log->seen_at = at;
	log->ring = *ring;
	if (ring_offers(&log->odometer.total) == offers)
		return;
	log->last_stamp = (int64_t)ring->last_stamp;
	if (!AT(logbook->evidence->cpus, struct cpu_facts, index)->checkpoints)
		return;
	logbook->clocks_used |= 1U << ring->clock % MOST_CLOCKS;
	logbook->first_stamp = logbook->first_stamp == UNKNOWN ? log->last_stamp : logbook->first_stamp;
}

void logbook_glimpse(struct logbook *logbook, const struct glimpse *glimpse)
{
	const struct cpu_facts *cpu = evidence_cpu(logbook->evidence, glimpse->cpu);

	if (cpu)
		read_ring(logbook, cpu - AT(logbook->evidence->cpus, struct cpu_facts, 0), &glimpse->ring,
		          (int64_t)glimpse->at);
}

static const struct cpu_state *state_of(const struct logbook *logbook, size_t index)
{
	return &lookout_of(logbook)->witness->cpus[AT(logbook->evidence->cpus, struct cpu_facts, index)->cpu];
}

bool logbook_is_after_fence(const struct logbook *logbook, const struct glimpse *glimpse)
{
	return glimpse->at > lookout_of(logbook)->witness->cpus[glimpse->cpu].fenced_at;
}

void logbook_read_rings(struct logbook *logbook, const struct reading *readings)
{
	for (size_t i = 0; i < length(logbook->evidence->cpus); i++)
		read_ring(logbook, i, &readings[i].ring, (int64_t)state_of(logbook, i)->fenced_at);
}

static struct firings firings_of(size_t event, const __u64 *counters)
{
	return (struct firings){ .event = (int64_t)event,
		                 .fired = (int64_t)counters[SEEN],
		                 .excluded = (int64_t)counters[REJECTED],
		                 .undecided =
		                         (int64_t)(counters[SEEN] - counters[PASSED] - counters[REJECTED]) };
}

static struct firings paused_firings(size_t event, const __u64 *counters)
{
	struct firings firings = firings_of(event, counters);

	firings.paused = (int64_t)counters[PASSED];
	return firings;
}

/* A counter that was read in the middle of a firing may be a step behind its neighbour. */
static struct firings gain(struct firings now, struct firings before)
{
	return (struct firings){ now.event,
		                 positive(now.fired - before.fired),
		                 positive(now.excluded - before.excluded),
		                 positive(now.undecided - before.undecided),
		                 positive(now.skipped - before.skipped),
		                 positive(now.paused - before.paused) };
}

static struct firings later(struct firings a, struct firings b)
{
	return a.fired >= b.fired ? a : b;
}

static void list_firings(const struct logbook *logbook, struct cpu_log *log, const struct reading *reading,
                         bool first, struct checkpoint *checkpoint)
{
	for (size_t slot = 0; slot < FIRST_EVENT_SLOT; slot++) {
		int64_t misses = (int64_t)reading->tallies[slot].total[MISSED];

		*APPEND(checkpoint->blind, int64_t) = first ? 0 : positive(misses - log->blind[slot]);
		log->blind[slot] = misses;
	}
	for (size_t event = 0; event < length(logbook->evidence->manifest.events); event++) {
		const struct tally *tally = &reading->tallies[FIRST_EVENT_SLOT + event];
		struct event_log *known = event < length(log->events)
		                                  ? AT(log->events, struct event_log, event)
		                                  : APPEND(log->events, struct event_log);

		if ((int64_t)tally->total[SEEN] == known->all.fired)
			continue;

		struct firings all = firings_of(event, tally->total);

		/*
		 * Read from afar, or by an interrupt, in the middle of a firing: it waits for the next
		 * reading.
		 */
		if (reading->doubt && all.undecided > known->all.undecided &&
		    all.undecided <= known->all.undecided + NESTED_FIRINGS) {
			all.fired -= all.undecided - known->all.undecided;
			all.undecided = known->all.undecided;
		}
		all.skipped = (int64_t)tally->total[MISSED_WITHIN];
		all.paused = (int64_t)tally->paused[PASSED];
		known->paused = paused_firings(event, tally->paused);
		if (first)
			known->first_paused = known->paused;
		else if (all.fired > known->all.fired)
			*APPEND(checkpoint->firings, struct firings) = gain(all, known->all);
		known->all = all;
	}
}

struct firings logbook_paused_at(const struct logbook *logbook, size_t cpu_index, size_t event,
                                 enum history_end end)
{
	const struct lookout *lookout = lookout_of(logbook);
	const GArray *events = logbook->cpus[cpu_index].events;

	if (event >= length(events) || !AT(events, struct event_log, event)->paused.fired)
		return (struct firings){ (int64_t)event };

	const struct event_log *log = AT(events, struct event_log, event);
	size_t cpu = AT(logbook->evidence->cpus, struct cpu_facts, cpu_index)->cpu;
	const struct pause_marks *marks =
		&lookout->pause_marks[cpu * lookout->witness->slot_count + FIRST_EVENT_SLOT + event];
	uint64_t phase = lookout->witness->skeleton->bss->phase;

	if (end == FROM_START) {
		struct firings leading = paused_firings(event, marks->leading);

		return gain(marks->phase && leading.fired < log->paused.fired ? leading : log->paused,
		            log->first_paused);
	}
	if (!phase || phase % 2 || marks->phase != phase)
		return (struct firings){ (int64_t)event };
	return gain(log->paused, later(paused_firings(event, marks->at_stop), log->first_paused));
}

/*
 * A time that had passed at the fence, in one of the trace clocks. No file of the instance may be opened to
 * ask.
 */
static int64_t time_at_fence(const struct logbook *logbook, uint32_t clock, const struct reading *reading,
                             int64_t fenced_at, const struct survey *before, const struct survey *after)
{
	const char *name = clock_name(logbook->surveyor, clock);

	if (strcmp(name, "mono") == 0)
		return fenced_at;
	if (strcmp(name, "boot") == 0)
		return fenced_at + (int64_t)before->boot_offset;
	return clock == before->top_level_clock && clock == after->top_level_clock ? reading->passed
	                                                                           : UNKNOWN;
}

static void compare_clocks(struct logbook *logbook, const struct reading *reading,
                           const struct survey *before, const struct survey *after)
{
	int64_t fenced_at = (int64_t)state_of(logbook, 0)->fenced_at;

	for (uint32_t clock = 0; clock < MOST_CLOCKS; clock++) {
		int64_t now = time_at_fence(logbook, clock, reading, fenced_at, before, after);

		if (now != UNKNOWN && clock_traits(clock_name(logbook->surveyor, clock)).nanoseconds)
			logbook->clock_offsets[clock] = now - fenced_at;
	}
}

static int64_t checkpoint_time(const struct logbook *logbook, size_t index, const struct reading *reading,
                               const struct survey *before, const struct survey *after)
{
	const GArray *earlier = AT(logbook->evidence->cpus, struct cpu_facts, index)->checkpoints;
	const struct checkpoint *last = earlier ? LAST(earlier, struct checkpoint) : NULL;
	uint32_t clock = reading->ring.clock;
	int64_t now = MAX(time_at_fence(logbook, clock, reading, (int64_t)state_of(logbook, index)->fenced_at,
	                                before, after),
	                  (int64_t)reading->ring.last_stamp);

	now += clock_traits(clock_name(logbook->surveyor, clock)).nanoseconds ? QUIET_FENCE_NS / 2 : 0;
	return last && last->clock == clock ? MAX(now, last->time) : now;
}

static struct watch_notes close_notes(struct logbook *logbook, size_t index, int64_t turns, bool idle)
{
	struct cpu_log *log = &logbook->cpus[index];
	const struct cpu_state *state = state_of(logbook, index);
	struct watch_notes notes = log->pending;

	notes.last_stamp = log->last_stamp;
	notes.cleared = log->odometer.cleared;
	notes.on_reader_page = (int64_t)log->ring.on_reader_page;
	/* A reset that no notice told of is the kernel's own, or a trigger's. */
	notes.reset_running |= log->odometer.reset && !notes.reset && !idle;
	notes.reset |= log->odometer.reset;
	notes.raced = turns ? positive((int64_t)state->suspects_at_fence - log->suspects) : 0;
	log->suspects = (int64_t)state->suspects_at_fence;
	log->odometer.reset = false;
	log->pending = (struct watch_notes){ 0 };
	return notes;
}

static bool nothing_recorded(const struct logbook *logbook)
{
	return !logbook->clocks_used && !lookout_of(logbook)->witness->skeleton->bss->phase;
}

bool logbook_is_exact(const struct logbook *logbook, const struct reading *readings)
{
	for (size_t i = 0; i < length(logbook->evidence->cpus); i++)
		if (readings[i].parked)
			return false;
	return true;
}

void logbook_add(struct logbook *logbook, const struct reading *readings, const struct survey *before,
                 const struct survey *after, uint64_t turns_before)
{
	int64_t turns = (int64_t)(lookout_of(logbook)->witness->skeleton->bss->turns - logbook->turns);
	/* Nothing can be on its way into the ring. */
	bool idle = (before->off || !before->sightings) && (after->off || !after->sightings) &&
	            lookout_of(logbook)->witness->skeleton->bss->turns == turns_before;

	compare_clocks(logbook, readings, before, after);
	logbook->in_prelude &= nothing_recorded(logbook);

	bool may_open_window = logbook->in_prelude && (idle || logbook_is_exact(logbook, readings));

	for (size_t i = 0; i < length(logbook->evidence->cpus); i++) {
		struct cpu_facts *cpu = AT(logbook->evidence->cpus, struct cpu_facts, i);
		const struct reading *reading = &readings[i];
		struct cpu_log *log = &logbook->cpus[i];
		bool first = !cpu->checkpoints;
		struct checkpoint checkpoint = {
			.cpu = cpu->cpu,
			.time = checkpoint_time(logbook, i, reading, before, after),
			.doubt = idle ? 0 : reading->doubt,
			.parked = idle ? 0 : reading->parked,
			.ring = log->odometer.total,
			.ring_off = idle,
			.offline = reading->offline,
			.ring_pages = (int64_t)reading->ring.pages,
			.clock = reading->ring.clock,
			.leeway = first ? 0 : MIN(turns, 2) * firings_in_flight(state_of(logbook, i)),
			.watch = close_notes(logbook, i, first ? 0 : turns, after->off || !after->sightings),
		};

		list_firings(logbook, log, reading, first, &checkpoint);
		cpu->strays = (int64_t)state_of(logbook, i)->strays;
		*APPEND(cpu->checkpoints, struct checkpoint) = checkpoint;
		feel_pulse(&log->pulse, cpu,
		           (struct ring_room){ (int64_t)reading->ring.bytes_unread,
		                               (int64_t)(reading->ring.pages * after->page_bytes) },
		           (int64_t)state_of(logbook, i)->fenced_at);
		while (may_open_window && cpu->checkpoints->len > 2)
			drop_checkpoint(cpu, 1);
		logbook->has_prelude |= may_open_window && !first;
		thin_history(cpu);
	}
	logbook->turns = turns_before;
}

static int64_t capture_clock(const struct logbook *logbook)
{
	return logbook->clocks_used ? g_bit_nth_msf(logbook->clocks_used, -1)
	                            : (int64_t)logbook->cpus[0].ring.clock % MOST_CLOCKS;
}

int64_t logbook_time(const struct logbook *logbook, int64_t monotonic)
{
	int64_t offset = logbook->clock_offsets[capture_clock(logbook)];

	return offset == UNKNOWN ? UNKNOWN : positive(monotonic + offset);
}

int64_t logbook_last_stamp(const struct logbook *logbook)
{
	int64_t stamp = 0;

	for (size_t i = 0; i < length(logbook->evidence->cpus); i++)
		stamp = MAX(stamp, logbook->cpus[i].last_stamp);
	return stamp;
}

void logbook_settle_clock(struct logbook *logbook)
{
	struct manifest *manifest = &logbook->evidence->manifest;
	int64_t clock = capture_clock(logbook);

	g_free(manifest->clock);
	manifest->clock = g_strdup(clock_name(logbook->surveyor, clock));
	manifest->coarse_clock = is_coarse_clock(manifest->clock);
	if (logbook->clocks_used & (logbook->clocks_used - 1))
		return;
	EACH (struct cpu_facts, cpu, logbook->evidence->cpus) {
		int64_t time = 0,
			first_offers = ring_offers(&AT(cpu->checkpoints, struct checkpoint, 0)->ring);

		EACH (struct checkpoint, checkpoint, cpu->checkpoints) {
			if (checkpoint->clock != clock)
				checkpoint->time = ring_offers(&checkpoint->ring) > first_offers
				                           ? checkpoint->watch.last_stamp + QUIET_FENCE_NS / 2
				                           : 0;
			time = checkpoint->time = MAX(checkpoint->time, time);
			checkpoint->clock = clock;
		}
	}
}
