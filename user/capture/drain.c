#include "capture/drain.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capture/host.h"
#include "trace/chunk.h"
#include "trace/page.h"

/* So that a recorder that is killed has saved all but its last moments. */
#define FLUSH_MS 250
#define FLUSH_BATCH 8
#define MOST_BATCH 128
#define FULLEST_PERCENT 20
#define EMPTY_RETRIES 100
#define LARGEST_RESERVE (256 * MB)

struct drain {
	struct drains *drains;
	struct cpu_facts *facts;
	int ring, spool, doorbell;
	GThread *thread;
	struct chunk chunk;
	uint8_t *pages;
	size_t filled;
	int64_t ring_pages, pid, records, slowest_write_ns;
	int write_error, read_error;
	atomic_int_fast64_t spool_size;
};

struct drains {
	struct witness *witness;
	size_t count, page_size, capacity, watermark;
	struct drain *each;
	_Atomic enum drain_order order;
	atomic_bool closing;
	sem_t done;
	int alarm;
};

int64_t disk_reserve(int fd, int64_t *available)
{
	struct statvfs disk;

	*available = INT64_MAX;
	if (fstatvfs(fd, &disk) || !disk.f_blocks)
		return 0;
	*available = (int64_t)(disk.f_bavail * disk.f_frsize);
	return MIN((int64_t)(disk.f_blocks * disk.f_frsize) / 8, LARGEST_RESERVE);
}

/* After a write error it goes on draining, so that what was not saved is counted as the collector's loss. */
static void save_pages(struct drain *drain)
{
	size_t size = drain->filled * drain->drains->page_size;
	int64_t available;

	drain->filled = 0;
	if (!size || drain->write_error)
		return;
	chunk_pack(&drain->chunk, drain->pages, size);

	int64_t began = monotonic_ns();

	if (write_at(drain->spool, drain->chunk.packed->data, drain->chunk.packed->len, drain->spool_size))
		drain->spool_size += drain->chunk.packed->len;
	else
		drain->write_error = errno;
	drain->slowest_write_ns = MAX(drain->slowest_write_ns, monotonic_ns() - began);

	int64_t reserve = disk_reserve(drain->spool, &available);

	if (available < reserve)
		eventfd_write(drain->drains->alarm, 1);
}

static int64_t count_records(const uint8_t *page, size_t page_size)
{
	struct page_cursor cursor = page_begin(page, page_size);
	struct record record;
	int64_t count = 0;

	while (page_next(&cursor, &record))
		count++;
	return count;
}

/*
 * The kernel gives one sub-buffer for each vector. Returns how many it gave, and whether the last was well
 * filled.
 */
static ssize_t read_pages(struct drain *drain, size_t wanted, bool *last_full)
{
	size_t page_size = drain->drains->page_size;
	size_t count = MIN(MIN(wanted, MOST_BATCH), drain->drains->capacity - drain->filled);
	uint8_t *first = drain->pages + drain->filled * page_size;
	struct iovec vectors[MOST_BATCH];

	for (size_t i = 0; i < count; i++)
		vectors[i] = (struct iovec){ first + i * page_size, page_size };

	ssize_t size = readv(drain->ring, vectors, (int)count);

	/* ENODEV: the CPU has never been on line. */
	if (size < 0 && errno != EAGAIN && errno != ENODEV && errno != EINTR)
		drain->read_error = errno;
	if (size <= 0)
		return size;
	count = size / page_size;
	for (size_t i = 0; i < count; i++)
		drain->records += count_records(first + i * page_size, page_size);
	*last_full = count && page_data_size(first + (count - 1) * page_size) > page_size / 2;
	drain->filled += count;
	if (drain->filled == drain->drains->capacity)
		save_pages(drain);
	return (ssize_t)count;
}

/* Our own reads may fire events, so a ring that records is never read until it is empty. */
static void catch_up(struct drain *drain)
{
	bool more = true;

	for (ssize_t left = drain->ring_pages, got; more && left > 0; left -= got)
		if ((got = read_pages(drain, FLUSH_BATCH, &more)) <= 0)
			break;
	save_pages(drain);
}

/* A read gives 0, not EAGAIN, while a last writer is still at work. */
static void empty_ring(struct drain *drain)
{
	bool full;

	for (ssize_t got, retries = 0; retries < EMPTY_RETRIES;) {
		got = read_pages(drain, MOST_BATCH, &full);
		if (got < 0)
			break;
		if (got == 0 && ++retries)
			usleep(100);
	}
	save_pages(drain);
}

static void stream(struct drain *drain)
{
	struct pollfd waits[] = { { drain->doorbell, POLLIN }, { drain->ring, POLLIN } };
	int64_t flushed = monotonic_ns();
	bool full;

	while (poll(waits, 2, FLUSH_MS) < 0 || !waits[0].revents) {
		/*
		 * A ring that is absent or misreports would spin this thread, so it waits for the next flush.
		 */
		if (waits[1].revents && read_pages(drain, drain->drains->watermark, &full) <= 0)
			poll(waits, 1, waits[1].revents & POLLERR ? 20 : 1);
		if (monotonic_ns() - flushed >= FLUSH_MS * NS_PER_MS) {
			catch_up(drain);
			flushed = monotonic_ns();
		}
	}
}

static void *keep_draining(void *context)
{
	struct drain *drain = context;
	struct drains *drains = drain->drains;
	eventfd_t rings;

	drain->pid = drains->witness ? witness_own_pid(drains->witness) : gettid();
	sem_post(&drains->done);
	while (eventfd_read(drain->doorbell, &rings) || !drains->closing) {
		enum drain_order order = drains->order;

		if (order == DRAIN_FINISH)
			empty_ring(drain);
		else
			catch_up(drain);
		sem_post(&drains->done);
		if (order == DRAIN_STREAM)
			stream(drain);
	}
	return NULL;
}

static void hand_in(const struct drain *drain)
{
	drain->facts->drained = drain->records;
	drain->facts->slowest_write_ns = drain->slowest_write_ns;
	if (drain->write_error || drain->read_error)
		drain->facts->error =
			g_strdup_printf("the recorder could not %s (%s)",
		                        drain->write_error ? "write to the disk" : "read the ring",
		                        g_strerror(drain->write_error ?: drain->read_error));
}

void drains_order(struct drains *drains, enum drain_order order)
{
	drains->order = order;
	for (size_t i = 0; i < drains->count; i++)
		eventfd_write(drains->each[i].doorbell, 1);
	await_posts(&drains->done, drains->count);
	for (size_t i = 0; i < drains->count && order == DRAIN_FINISH; i++)
		hand_in(&drains->each[i]);
}

static bool start_drain(struct drain *drain, struct tracefs_instance *instance, const struct bundle *bundle,
                        GError **error)
{
	g_autofree char *ring = cpu_file(drain->facts->cpu, "trace_pipe_raw");
	g_autofree char *spool = spool_name(drain->facts->cpu);

	drain->chunk = chunk_new();
	drain->pages = g_malloc(drain->drains->capacity * drain->drains->page_size);
	drain->doorbell = eventfd(0, EFD_CLOEXEC);
	drain->spool = bundle_create_file(bundle, spool);
	drain->ring = drain->spool < 0 ? -1 : tracefs_open(instance, ring, O_RDONLY | O_NONBLOCK);
	if (drain->ring < 0 || drain->doorbell < 0)
		return fail_errno(error, "cannot open %s", drain->spool < 0 ? spool : ring);
	drain->thread = g_thread_try_new("tw-drain", keep_draining, drain, error);
	return drain->thread != NULL;
}

struct drains *drains_start(struct witness *witness, struct tracefs_instance *instance,
                            const struct bundle *bundle, struct evidence *evidence, GError **error)
{
	struct drains *drains = g_new0(struct drains, 1);
	int64_t page_size = evidence->manifest.page_size, ring_size = 0;

	EACH (struct cpu_facts, cpu, evidence->cpus)
		ring_size = MAX(ring_size, positive(cpu->buffer_kb) * KB);

	/*
	 * Wake for about a chunk, while it is still in the cache, and read only the pages that are full by
	 * then.
	 */
	int64_t percent = CLAMP(CHUNK_SIZE * 100 / MAX(ring_size, 1), 1, FULLEST_PERCENT);
	g_autofree char *percent_text = g_strdup_printf("%" PRId64, percent);

	tracefs_write(instance, "buffer_percent", percent_text, NULL);
	drains->witness = witness;
	drains->page_size = page_size;
	drains->capacity = MAX(CHUNK_SIZE / page_size, 1);
	drains->watermark = MAX(ring_size / page_size * percent / 100 - 1, 1);
	drains->each = g_new0(struct drain, length(evidence->cpus));
	drains->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sem_init(&drains->done, 0, 0);
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		struct drain *drain = &drains->each[drains->count++];

		*drain = (struct drain){ .drains = drains,
			                 .facts = cpu,
			                 .ring_pages = ring_size / page_size + 2 };
		if (!start_drain(drain, instance, bundle, error)) {
			drains_stop(drains);
			return NULL;
		}
		await_posts(&drains->done, 1);
		*APPEND(evidence->recorder_pids, int64_t) = drain->pid;
	}
	return drains;
}

void drains_stop(struct drains *drains)
{
	drains->closing = true;
	for (struct drain *drain = drains->each; drain < drains->each + drains->count; drain++) {
		if (drain->thread) {
			eventfd_write(drain->doorbell, 1);
			g_thread_join(drain->thread);
		}
		close_fd(&drain->ring);
		close_fd(&drain->spool);
		close_fd(&drain->doorbell);
		chunk_clear(&drain->chunk);
		g_free(drain->pages);
	}
	close_fd(&drains->alarm);
	g_free(drains->each);
	g_free(drains);
}

int64_t drains_spool_size(const struct drains *drains, size_t index)
{
	return drains->each[index].spool_size;
}

int drains_alarm(const struct drains *drains)
{
	return drains->alarm;
}
