#include "analysis/vitals.h"

#include "evidence/history.h"

#define LONGEST_NS 1e18

static void count_firings(struct pulse *pulse, const struct checkpoint *checkpoint)
{
	const struct watch_notes *notes = &checkpoint->watch;

	EACH (struct firings, firings, checkpoint->firings) {
		pulse->fired += firings->fired - firings->excluded;
		pulse->paused += firings->paused;
		pulse->owed += firings->fired - firings->excluded - firings->undecided - firings->paused;
		pulse->unsure |= firings->undecided > 0;
	}
	EACH (int64_t, blind, checkpoint->blind)
		pulse->unsure |= *blind > 0;
	pulse->unsure |= notes->uncounted || notes->raced || notes->contested || notes->reset_running;
}

void feel_pulse(struct pulse *pulse, const struct cpu_facts *cpu, struct ring_room room, int64_t at)
{
	const struct checkpoint *now = LAST(cpu->checkpoints, struct checkpoint);
	const struct checkpoint *before = now - (cpu->checkpoints->len > 1);

	if (now == before)
		*pulse = (struct pulse){ cpu->cpu,
			                 at,
			                 .settled_at = at,
			                 .mark = { .at = at, .used = room.used },
			                 .until_full_ns = UNKNOWN,
			                 .history_ns = UNKNOWN };
	count_firings(pulse, now);
	pulse->recorded += now->ring.committed - before->ring.committed;
	pulse->read += now->ring.read - before->ring.read;
	pulse->lost[CAUSE_OVERRUN] += now->ring.overrun - before->ring.overrun;
	pulse->lost[CAUSE_DROPPED] += now->ring.dropped - before->ring.dropped;
	pulse->lost[CAUSE_COMMIT_OVERRUN] += now->ring.commit_overrun - before->ring.commit_overrun;
	pulse->owed -= ring_offers(&now->ring) - ring_offers(&before->ring);
	pulse->unsure |= take(&pulse->owed, now->leeway) > 0;
	pulse->unsure |= now->watch.reset && pulse->owed > 0;
	if (!now->doubt && !now->parked) {
		bool migrated = cpu->strays != pulse->strays;

		if (pulse->unsure || (pulse->owed < 0 && !migrated))
			pulse->unqualified_ns += at - pulse->settled_at;
		else if (!migrated)
			pulse->lost[CAUSE_UNEXPLAINED] += pulse->owed;
		pulse->owed = 0;
		pulse->unsure = false;
		pulse->strays = cpu->strays;
		pulse->settled_at = at;
	}
	pulse->unread = positive(ring_unread(&now->ring) - now->watch.cleared);
	pulse->room = room;
	pulse->at = at;
}

int64_t pulse_lost(const struct pulse *pulse)
{
	int64_t lost = 0;

	for (int cause = 0; cause < CAUSES; cause++)
		lost += pulse->lost[cause];
	return lost;
}

void close_interval(struct pulse *pulse, int64_t excused)
{
	double elapsed = (double)MAX(pulse->at - pulse->mark.at, 1);
	int64_t recorded = pulse->recorded - pulse->mark.recorded,
		growth = pulse->room.used - pulse->mark.used;
	bool overflows = pulse->lost[CAUSE_OVERRUN] + pulse->lost[CAUSE_DROPPED] > pulse->mark.overflow;

	pulse->lost[CAUSE_PAUSED] = MAX(pulse->lost[CAUSE_PAUSED], pulse->paused - excused);
	pulse->rate = (double)(pulse->fired - pulse->mark.fired) * NS_PER_S / elapsed;
	pulse->until_full_ns =
		overflows    ? 0
		: growth > 0 ? (int64_t)MIN(elapsed * (double)positive(pulse->room.size - pulse->room.used) /
	                                            (double)growth,
	                                    LONGEST_NS)
			     : UNKNOWN;
	pulse->history_ns =
		recorded ? (int64_t)MIN(elapsed * (double)pulse->unread / (double)recorded, LONGEST_NS)
			 : UNKNOWN;
	pulse->turned = pulse->losing != (pulse_lost(pulse) > pulse->mark.lost);
	pulse->losing ^= pulse->turned;
	pulse->mark = (struct pulse_mark){
		pulse->at,        pulse->fired,      pulse->recorded,
		pulse->room.used, pulse_lost(pulse), pulse->lost[CAUSE_OVERRUN] + pulse->lost[CAUSE_DROPPED]
	};
}
