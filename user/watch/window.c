#include "watch/window.h"

#define CLOCK_ERROR_NS 3000 /* of a time that is converted from the monotonic clock */

static const struct witness_bpf__bss *globals(const struct owner *owner)
{
	return owner->surveyor->lookout->witness->skeleton->bss;
}

static bool is_idle(const struct owner *owner)
{
	return owner->settings.survey.off || !owner->settings.survey.sightings;
}

static bool stopped_by_command(const struct owner *owner)
{
	return owner->stop.by_command && owner->stop.at > owner->start.at && is_idle(owner) &&
	       (owner->start.at || globals(owner)->phase);
}

/* A firing may see a switch turn before its writer is done. */
static int64_t earlier(int64_t written_at, uint64_t seen_at)
{
	return seen_at ? MIN(written_at, (int64_t)seen_at) : written_at;
}

void window_update(struct window *window, const struct owner *owner)
{
	const struct witness_bpf__bss *seen = globals(owner);
	int64_t start_at = owner->start.by_command ? earlier(owner->start.at, seen->started_at) : 0;
	int64_t end_at = stopped_by_command(owner)
	                         ? earlier(owner->stop.at, seen->phase % 2 ? 0 : seen->stopped_at)
	                         : 0;

	if (start_at != window->start_at || window->start == UNKNOWN || owner->logbook->in_prelude)
		window->start = start_at ? logbook_time(owner->logbook, start_at - CLOCK_ERROR_NS) : UNKNOWN;
	if (end_at != window->end_at || window->end == UNKNOWN)
		window->end = end_at ? logbook_time(owner->logbook, end_at) : UNKNOWN;
	window->start_at = start_at;
	window->end_at = end_at;
}

int64_t window_excuses(const struct owner *owner, size_t cpu_index)
{
	bool leading = owner->start.by_command || owner->logbook->in_prelude,
	     trailing = stopped_by_command(owner);
	int64_t excused = 0;

	for (size_t event = 0; (leading || trailing) && event < length(owner->evidence->manifest.events);
	     event++)
		excused += leading * logbook_paused_at(owner->logbook, cpu_index, event, FROM_START).paused +
		           trailing * logbook_paused_at(owner->logbook, cpu_index, event, FROM_END).paused;
	return excused;
}

static void cut_history(const struct window *window, struct owner *owner, size_t index)
{
	struct cpu_facts *cpu = AT(owner->evidence->cpus, struct cpu_facts, index);

	for (size_t event = 0; event < length(owner->evidence->manifest.events); event++) {
		if (window->start_at)
			remove_paused(cpu, FROM_START,
			              logbook_paused_at(owner->logbook, index, event, FROM_START));
		if (window->end_at)
			remove_paused(cpu, FROM_END,
			              logbook_paused_at(owner->logbook, index, event, FROM_END));
	}
	if (window->start_at && owner->logbook->has_prelude && cpu->checkpoints->len > 2)
		drop_checkpoint(cpu, 0);
}

static void drop_unused_events(const struct window *window, struct owner *owner)
{
	struct evidence *evidence = owner->evidence;
	g_autofree bool *kept = g_new0(bool, length(evidence->manifest.events) + 1);
	int64_t start_at = MAX(window->start_at + CLOCK_ERROR_NS, 1), end_at = window->end_at ?: INT64_MAX;

	for (size_t i = 0; i < length(owner->tenures); i++) {
		const struct tenure *tenure = AT(owner->tenures, struct tenure, i);

		kept[i] = tenure->enabled || tenure->until > start_at;
		AT(evidence->manifest.events, struct event_facts, i)->part_time =
			!tenure->since || tenure->since > start_at ||
			(!tenure->enabled && tenure->until < end_at);
	}
	EACH (struct cpu_facts, cpu, evidence->cpus)
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			EACH (struct firings, firings, checkpoint->firings)
				kept[firings->event] = true;
	keep_events(evidence, kept);
}

void window_close(const struct window *window, struct owner *owner)
{
	struct evidence *evidence = owner->evidence;
	const struct logbook *logbook = owner->logbook;
	int64_t last_stamp = logbook->clocks_used ? logbook_last_stamp(logbook) : 0, end = 0, start = 0;

	logbook_settle_clock(owner->logbook);
	for (size_t i = 0; i < length(evidence->cpus); i++) {
		const struct cpu_facts *cpu = AT(evidence->cpus, struct cpu_facts, i);

		cut_history(window, owner, i);
		start = MAX(start, AT(cpu->checkpoints, struct checkpoint, 0)->time);
		end = MAX(end, LAST(cpu->checkpoints, struct checkpoint)->time);
	}
	/* A clock that could not be read at the start shows only in the records. */
	if (window->start == UNKNOWN && start <= QUIET_FENCE_NS)
		start = logbook->first_stamp != UNKNOWN ? logbook->first_stamp : end;
	evidence->start_edge.opened = evidence->manifest.start.trace = MAX(start, window->start);
	evidence->end_edge.opened = evidence->manifest.end.trace =
		window->end != UNKNOWN ? MAX(window->end, last_stamp) : end;
	drop_unused_events(window, owner);
}
