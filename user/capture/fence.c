#include "capture/fence.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "capture/host.h"
#include "capture/witness_state.h"
#include "trace/stats.h"

#define PATROL_NS (50 * NS_PER_MS)
#define SLOW_NS (20 * NS_PER_MS)
/* The kernel gives ordinary tasks a moment once a second, even beside a real-time task. */
#define STARVED_NS (2 * NS_PER_S)
#define MOST_TRIES 200
#define PARKED_TRIES 20
#define PARKED_PAUSE_US 200
#define TICK_WAIT_NS (40 * NS_PER_MS)
/* An interrupt can catch a task and a softirq between their counts and their records. */
#define INTERRUPTED_FIRINGS 2

struct post {
	struct fences *fences;
	size_t index;
	int cpu, stats;
	bool masked, patrols;
	GThread *thread;
	sem_t order;
	atomic_int tid;
	atomic_bool due, evicted;
	int64_t pid;
};

struct fences {
	struct witness *witness;
	struct journal *journal;
	struct cpu_set *housekeeping;
	bool coarse_clock;
	size_t count;
	struct post *posts;
	struct reading *readings;
	sem_t done;
	atomic_bool patrolling, sparing, closing;
};

static bool wait_for(sem_t *semaphore, int64_t ns)
{
	int64_t deadline = monotonic_ns() + ns;

	while (sem_clockwait(semaphore, CLOCK_MONOTONIC, TIMESPEC(deadline)))
		if (errno != EINTR)
			return false;
	return true;
}

char *fences_stats(const struct fences *fences, size_t index)
{
	char text[512];
	ssize_t size = pread(fences->posts[index].stats, text, sizeof(text), 0);

	return size > 0 ? g_strndup(text, size) : NULL;
}

/* A time that has certainly passed, in the trace's own clock, whichever that is. */
static int64_t trace_clock(const struct fences *fences, size_t index)
{
	g_autofree char *text = fences_stats(fences, index);
	struct ring_stats stats;

	return text && parse_ring_stats(text, &stats) ? positive(stats.now - stats.resolution) : 0;
}

int64_t fences_trace_clock(const struct fences *fences)
{
	return trace_clock(fences, 0);
}

static bool is_spared(const struct post *post)
{
	return post->masked || (!post->patrols && post->fences->sparing);
}

/* Returns whether nothing fired meanwhile. A CPU that is off line or masked can be read from anywhere. */
static bool read_counters(struct post *post, struct reading *reading)
{
	const struct bpf_program *fence = post->fences->witness->skeleton->progs.fence;
	int quiet = is_spared(post) ? -ENXIO : 0;

	for (int try = 0; try < MOST_TRIES && quiet == 0; try++)
		quiet = run_program_on(fence, post->cpu, post->cpu);
	reading->offline = quiet == -ENXIO && !is_spared(post);
	if (quiet == -ENXIO)
		quiet = (run_program(fence, post->cpu, 0, 0) > 0 && reading->offline) || post->masked;
	return quiet > 0;
}

static void take_reading(struct post *post, struct reading *reading, bool at_edge)
{
	const struct witness *witness = post->fences->witness;
	const struct cpu_state *state = &witness->cpus[post->cpu];
	int64_t deadline = monotonic_ns() + TICK_WAIT_NS, passed;
	bool quiet, tied;

	if (!is_spared(post) && !post->evicted && sched_getcpu() != post->cpu)
		pin_to_cpu(0, post->cpu);
	/* On a coarse clock, records on both sides share a stamp unless the last one is a tick old. */
	do {
		passed = trace_clock(post->fences, post->index);
		quiet = read_counters(post, reading);
		tied = post->fences->coarse_clock && (int64_t)state->ring.last_stamp > passed;
	} while (tied && at_edge && monotonic_ns() < deadline);

	bool from_afar = (int64_t)state->fenced_by != post->pid && !reading->offline;

	reading->passed = passed;
	reading->time = MAX(passed, (int64_t)state->ring.last_stamp);
	reading->doubt = !quiet || tied ? UNKNOWN : from_afar ? INTERRUPTED_FIRINGS : 0;
	reading->parked = state->parked_at_fence;
	reading->leeway = witness->skeleton->rodata->until_stopped && state->ring.disabled
	                          ? firings_in_flight(state)
	                          : 0;
	reading->settled = false;
	reading->ring = state->ring;
	reading->tallies = &witness->snapshots[post->cpu * witness->slot_count];
}

/* Waking up, this very thread may have preempted a task, the recorder's own above all. */
static void take_edge_reading(struct post *post, struct reading *reading)
{
	const struct witness_bpf__rodata *constants = post->fences->witness->skeleton->rodata;
	bool patient = constants->parks_preempted && !post->fences->sparing &&
	               (constants->watching || post->fences->witness->parks_for_good);

	take_reading(post, reading, true);
	for (int try = 0; patient && reading->parked && try < PARKED_TRIES; try++) {
		usleep(PARKED_PAUSE_US);
		take_reading(post, reading, true);
	}
}

static void *keep_post(void *context)
{
	struct post *post = context;
	struct fences *fences = post->fences;
	struct reading reading;

	post->tid = gettid();
	post->pid = witness_own_pid(fences->witness);
	sem_post(&fences->done);
	while (!fences->closing) {
		if (!post->patrols || !fences->journal)
			sem_wait(&post->order);
		else if (!wait_for(&post->order, PATROL_NS) && fences->patrolling) {
			take_reading(post, &reading, false);
			journal_offer(fences->journal, post->index, &reading);
		}
		if (!post->due)
			continue;
		if (!is_spared(post) && !post->evicted)
			pin_to_cpu(0, post->cpu);
		take_edge_reading(post, &fences->readings[post->index]);
		/* An isolated CPU is disturbed at the edges only. */
		if (!post->patrols)
			set_affinity(0, fences->housekeeping);
		post->due = false;
		sem_post(&fences->done);
	}
	return NULL;
}

/* Moves a thread that a real-time task starves to any other CPU. */
static void evict(const struct fences *fences, struct post *post)
{
	g_autofree struct cpu_set *others = g_memdup2(fences->housekeeping, sizeof(*others));

	others->has[post->cpu] = false;
	post->evicted = true;
	set_affinity(post->tid, others);
}

struct reading *fences_round(struct fences *fences, slow_edge_hook *if_slow, void *context)
{
	for (struct post *post = fences->posts; post < fences->posts + fences->count; post++) {
		post->due = true;
		sem_post(&post->order);
	}
	for (size_t left = fences->count; left;) {
		if (wait_for(&fences->done, if_slow ? SLOW_NS : STARVED_NS)) {
			left--;
		} else if (if_slow) {
			if_slow(context);
			if_slow = NULL;
		} else {
			for (struct post *post = fences->posts; post < fences->posts + fences->count; post++)
				if (post->due)
					evict(fences, post);
		}
	}
	return fences->readings;
}

void fences_spare(struct fences *fences, bool sparing)
{
	for (size_t i = 0; i < fences->count; i++)
		fences->posts[i].evicted = false;
	fences->sparing = sparing;
}

void fences_patrol(struct fences *fences, bool on)
{
	if (on)
		fences_spare(fences, false);
	fences->patrolling = on;
}

bool fences_last_ring(struct fences *fences, size_t index, struct ring_counts *counts)
{
	const struct ring_reading *ring = &fences->witness->cpus[fences->posts[index].cpu].ring;

	for (int try = 0; try < MOST_TRIES; try++) {
		g_autofree char *text = fences_stats(fences, index);
		struct ring_stats stats;

		run_program(fences->witness->skeleton->progs.fence, fences->posts[index].cpu, 0, 0);
		*counts = ring_counts_of(ring);
		if (text && parse_ring_stats(text, &stats) &&
		    memcmp(counts, &stats.counts, sizeof(*counts)) == 0)
			return true;
	}
	return false;
}

struct fences *fences_start(struct witness *witness, struct tracefs_instance *instance,
                            struct evidence *evidence, struct journal *journal, GError **error)
{
	g_autofree struct cpu_set *isolated = host_cpus("isolated");
	g_autofree struct cpu_set *tickless = host_cpus("nohz_full");
	struct fences *fences = g_new0(struct fences, 1);

	fences->witness = witness;
	fences->journal = journal;
	fences->housekeeping = host_housekeeping_cpus();
	fences->coarse_clock = evidence->manifest.coarse_clock;
	fences->posts = g_new0(struct post, length(evidence->cpus));
	fences->readings = g_new0(struct reading, length(evidence->cpus));
	sem_init(&fences->done, 0, 0);
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		g_autofree char *file = cpu_file(cpu->cpu, "stats");
		struct post *post = &fences->posts[fences->count];

		*post = (struct post){ .fences = fences,
			               .index = fences->count++,
			               .cpu = (int)cpu->cpu,
			               .stats = tracefs_open(instance, file, O_RDONLY),
			               .masked = cpu->masked,
			               .patrols = !isolated->has[cpu->cpu] && !tickless->has[cpu->cpu] };
		sem_init(&post->order, 0, 0);
		if (post->stats < 0)
			fail_errno(error, "cannot open %s", file);
		else
			post->thread = g_thread_try_new("tw-fence", keep_post, post, error);
		if (!post->thread) {
			fences_stop(fences);
			return NULL;
		}
		await_posts(&fences->done, 1);
		*APPEND(evidence->recorder_pids, int64_t) = post->pid;
	}
	return fences;
}

void fences_stop(struct fences *fences)
{
	fences->closing = true;
	for (struct post *post = fences->posts; post < fences->posts + fences->count; post++) {
		if (post->thread) {
			set_affinity(post->tid, fences->housekeeping);
			sem_post(&post->order);
			g_thread_join(post->thread);
		}
		close_fd(&post->stats);
	}
	g_free(fences->housekeeping);
	g_free(fences->readings);
	g_free(fences->posts);
	g_free(fences);
}
