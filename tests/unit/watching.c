/* A simulated ring with an owner, judged from its statistics alone. */
#include <string.h>

#include "evidence/history.h"
#include "judge/watched.h"
#include "support/test.h"

#define MOST_RECORDS 200000

enum fate {
	IN_RING,
	READ,
	OVERWRITTEN
};

struct ring {
	GRand *random;
	struct evidence evidence;
	struct ring_counts counts;
	int64_t capacity, page, now, first_record;
	bool overwrite;
	struct firings pending;
	int64_t paused, vanished, dropped;
	enum fate fates[MOST_RECORDS];
	int64_t times[MOST_RECORDS];
};

static struct cpu_facts *only_cpu(struct ring *ring)
{
	return AT(ring->evidence.cpus, struct cpu_facts, 0);
}

static void remove_oldest(struct ring *ring, int64_t count, enum fate fate)
{
	for (count = MIN(count, ring_unread(&ring->counts)); count > 0; count--) {
		ring->fates[ring->counts.overrun + ring->counts.read] = fate;
		++*(fate == READ ? &ring->counts.read : &ring->counts.overrun);
	}
}

static void fire(struct ring *ring, int64_t count)
{
	for (ring->pending.fired += count; count > 0; count--) {
		bool full = ring_unread(&ring->counts) >= ring->capacity;

		if (full && ring->overwrite)
			remove_oldest(ring, ring->page, OVERWRITTEN);
		ring->counts.dropped += full && !ring->overwrite;
		ring->dropped += full && !ring->overwrite;
		if (!full || ring->overwrite)
			ring->times[ring->counts.committed++] = ++ring->now;
	}
}

static void take_checkpoint(struct ring *ring)
{
	struct cpu_facts *cpu = only_cpu(ring);
	bool first = !cpu->checkpoints;
	struct checkpoint *checkpoint = APPEND(cpu->checkpoints, struct checkpoint);

	*checkpoint = (struct checkpoint){ .time = ring->now += 10, .ring = ring->counts };
	for (int i = 0; i < SHARED_PROGRAMS; i++)
		APPEND(checkpoint->blind, int64_t);
	if (!first && ring->pending.fired)
		*APPEND(checkpoint->firings, struct firings) = ring->pending;
	ring->pending = (struct firings){ 0 };
	ring->evidence.end_edge.opened = checkpoint->time;
	thin_history(cpu);
}

static struct ring *ring_new(int64_t seed)
{
	struct ring *ring = g_new0(struct ring, 1);
	struct manifest *manifest = &ring->evidence.manifest;

	ring->random = g_rand_new_with_seed(seed);
	ring->page = draw(ring->random, 1, 20);
	ring->capacity = ring->page * draw(ring->random, 2, 30);
	ring->overwrite = draw(ring->random, 0, 3);
	ring->evidence.finished = true;
	*manifest = (struct manifest){ .mode = g_strdup("watch"),
		                       .tracer = g_strdup("nop"),
		                       .clock = g_strdup("mono"),
		                       .cpu_mask = g_strdup("1"),
		                       .instance = g_strdup(""),
		                       .overwrite = ring->overwrite };
	*APPEND(manifest->events, struct event_facts) =
		(struct event_facts){ g_strdup("a:b"), .shared_program = UNKNOWN };
	APPEND(ring->evidence.cpus, struct cpu_facts);
	return ring;
}

static void ring_free(struct ring *ring)
{
	evidence_clear(&ring->evidence);
	g_rand_free(ring->random);
	g_free(ring);
}

static void run(struct ring *ring, int64_t steps)
{
	GRand *random = ring->random;
	bool reads = draw(random, 0, 1), pauses = !draw(random, 0, 5), vanishes = !draw(random, 0, 9);
	int64_t burst = draw(random, 1, MIN(2 * ring->capacity, MOST_RECORDS / steps / 4));

	fire(ring, draw(random, 0, 1) * draw(random, 0, 2 * ring->capacity));
	take_checkpoint(ring);
	ring->first_record = ring->counts.committed;
	ring->dropped = 0;
	while (steps--) {
		int64_t paused = pauses ? draw(random, 0, 2) : 0, vanished = vanishes && !draw(random, 0, 5);

		for (int64_t turns = draw(random, 1, 3); turns; turns--) {
			fire(ring, draw(random, 0, burst));
			remove_oldest(ring, reads ? draw(random, 0, 2 * burst) : 0, READ);
		}
		ring->pending.fired += paused + vanished;
		ring->pending.paused += paused;
		ring->paused += paused;
		ring->vanished += vanished;
		take_checkpoint(ring);
	}
}

static void expect_truth(const struct ring *ring, const struct report *report, int64_t seed)
{
	const struct cpu_report *cpu = AT(report->cpus, struct cpu_report, 0);
	const struct interval *interval = AT(cpu->intervals, struct interval, 0);
	int64_t overwritten = 0;

	for (int64_t record = ring->first_record; record < ring->counts.committed; record++) {
		while (interval->end < ring->times[record])
			interval++;
		overwritten += ring->fates[record] == OVERWRITTEN;
		expect(ring->fates[record] != OVERWRITTEN || interval->label != LABEL_RETAINED,
		       "seed %" PRId64 ": a lost record lies in a retained interval", seed);
	}

	int64_t lost = overwritten + ring->dropped + ring->paused + ring->vanished;

	expect(report->verdict != (lost ? VERDICT_COMPLETE : VERDICT_LOSSY),
	       "seed %" PRId64 ": a false verdict", seed);
	expect(cpu->missing <= lost, "seed %" PRId64 ": more is charged than was lost", seed);
	expect_equal(cpu->causes[CAUSE_PAUSED], ring->paused);
	expect_equal(cpu->causes[CAUSE_DROPPED], ring->dropped);
	/* Only a reader and an overrun that both meet the records from before the watch leave a doubt. */
	if (!ring->first_record || !ring->counts.read) {
		expect_equal(cpu->missing, lost);
		expect_equal(cpu->causes[CAUSE_UNEXPLAINED], ring->vanished);
		expect_equal(report->verdict, lost ? VERDICT_LOSSY : VERDICT_COMPLETE);
	}
}

TEST(a_watched_ring_is_judged_as_it_truly_fared)
{
	int64_t verdicts[VERDICT_UNQUALIFIED + 1] = { 0 };

	for (int64_t seed = 1; seed <= setting("WORLDS", 600); seed++) {
		struct ring *ring = ring_new(seed);
		auto_report report = { 0 };

		run(ring, seed % 100 ? draw(ring->random, 1, 12) : 600);
		judge_watch(&ring->evidence, WHOLE_RANGE, &report);
		expect_truth(ring, &report, seed);
		verdicts[report.verdict]++;
		ring_free(ring);
	}
	expect(verdicts[VERDICT_COMPLETE] && verdicts[VERDICT_LOSSY], "the worlds are all alike");
}

TEST(a_long_watch_keeps_few_checkpoints_and_every_firing)
{
	struct ring *ring = ring_new(1);
	int64_t fired = 0;

	take_checkpoint(ring);
	for (int step = 0; step < 3000; step++) {
		fire(ring, 3);
		remove_oldest(ring, 3, READ);
		take_checkpoint(ring);
	}

	const GArray *checkpoints = only_cpu(ring)->checkpoints;

	EACH (struct checkpoint, checkpoint, checkpoints)
		EACH (struct firings, firings, checkpoint->firings)
			fired += firings->fired;
	expect_equal(fired, 9000);
	assert_in_range(checkpoints->len, 200, 256);
	/* The newest step is as fine as it was taken. */
	expect_equal(LAST(checkpoints, struct checkpoint)->time -
	                     LAST(checkpoints, struct checkpoint)[-1].time,
	             13);
	ring_free(ring);
}

static enum verdict verdict_with(int64_t shortfall, int64_t leeway, struct watch_notes notes)
{
	struct ring *ring = ring_new(1);
	auto_report report = { 0 };

	take_checkpoint(ring);
	fire(ring, 1);
	ring->pending.fired += shortfall;
	take_checkpoint(ring);
	LAST(only_cpu(ring)->checkpoints, struct checkpoint)->leeway = leeway;
	LAST(only_cpu(ring)->checkpoints, struct checkpoint)->watch = notes;
	judge_watch(&ring->evidence, WHOLE_RANGE, &report);
	ring_free(ring);
	return report.verdict;
}

TEST(an_edge_that_watch_did_not_catch_is_neither_loss_nor_proof)
{
	expect_equal(verdict_with(0, 4, (struct watch_notes){ 0 }), VERDICT_COMPLETE);
	expect_equal(verdict_with(4, 4, (struct watch_notes){ 0 }), VERDICT_UNQUALIFIED);
	expect_equal(verdict_with(5, 4, (struct watch_notes){ 0 }), VERDICT_LOSSY);
	expect_equal(verdict_with(0, 4, (struct watch_notes){ .raced = 1 }), VERDICT_UNQUALIFIED);
	expect_equal(verdict_with(0, 0, (struct watch_notes){ .uncounted = true }), VERDICT_UNQUALIFIED);
	expect_equal(verdict_with(900, 0, (struct watch_notes){ .uncounted = true }), VERDICT_UNQUALIFIED);
	expect_equal(verdict_with(900, 0, (struct watch_notes){ .reset = true }), VERDICT_UNQUALIFIED);
}

TEST(a_ring_s_counters_run_on_through_resets_and_swaps)
{
	struct odometer odometer = { 0 };

	odometer_advance(&odometer, 1, &(struct ring_counts){ .committed = 50, .overrun = 10, .read = 15 },
	                 true);
	assert_false(odometer.reset);
	odometer_advance(&odometer, 1, &(struct ring_counts){ .committed = 7 }, false);
	assert_true(odometer.reset);
	expect_equal(odometer.total.committed, 57);
	expect_equal(odometer.cleared, 25);
	odometer_advance(&odometer, 2, &(struct ring_counts){ .committed = 900, .read = 900 }, false);
	odometer_advance(&odometer, 2, &(struct ring_counts){ .committed = 903, .read = 900 }, false);
	expect_equal(odometer.total.committed, 60);
	expect_equal(odometer.cleared, 32);
}
