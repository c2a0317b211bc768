#include "experiment/generator.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "capture/catalog.h"
#include "capture/host.h"
#include "trace/page.h"

/* One system call writes this many records, so that the generator is not slower than real events. */
#define BATCH 64
#define RING_HEADER_BYTES 4
#define LARGEST_PAYLOAD 1024
/* A generator that is starved gives up after this many times its span. */
#define PATIENCE 4

struct label {
	uint32_t trial, number;
};

struct writer {
	struct generator *generator;
	size_t index; /* in evidence.cpus */
	int64_t cpu, pid, produced, busy_ns;
	bool pinned;
	int marker, failure;
	uint8_t *payloads;
	GThread *thread;
	sem_t order;
};

struct generator {
	struct rig *rig;
	size_t payload_size, writer_count;
	struct writer *writers;
	sem_t done;
	bool closing;
	uint32_t trial;
	int64_t record_type;
	int64_t count, portions, span_ns, began, record_bytes;
};

/* A byte in each word is noise, so that the drainer does not find these easier to compress than real ones. */
static void fill_payload(uint8_t *payload, size_t size, struct label label)
{
	uint64_t noise = label.number;

	memcpy(payload, &label, sizeof(label));
	for (size_t at = sizeof(label); at < size; at += sizeof(uint64_t)) {
		noise = noise * UINT64_C(6364136223846793005) + 1;
		payload[at] = noise >> 56;
	}
}

static void write_batch(struct writer *writer, int64_t wanted)
{
	size_t size = writer->generator->payload_size;
	struct iovec vectors[BATCH];
	int count = (int)MIN(wanted, BATCH);

	for (int i = 0; i < count; i++) {
		vectors[i] = (struct iovec){ writer->payloads + i * size, size };
		fill_payload(vectors[i].iov_base, size,
		             (struct label){ writer->generator->trial, writer->produced + i });
	}
	/*
	 * The kernel stops at a record that the ring refuses, and says EBADF. That one was produced, and is
	 * lost.
	 */
	for (int next = 0; next < count && !writer->failure; next++) {
		ssize_t written = writev(writer->marker, vectors + next, count - next);

		writer->failure = written < 0 && errno != EBADF ? errno : 0;
		next += (int)(positive(written) / (int64_t)size);
	}
	writer->produced += count;
}

static void write_portions(struct writer *writer)
{
	const struct generator *generator = writer->generator;
	int64_t patience = generator->span_ns ? PATIENCE * generator->span_ns : INT64_MAX;

	writer->produced = writer->busy_ns = 0;
	for (int64_t portion = 0; portion < generator->portions; portion++) {
		int64_t due = generator->began + generator->span_ns * portion / generator->portions;
		int64_t goal = generator->count * (portion + 1) / generator->portions;

		if (due > monotonic_ns())
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, TIMESPEC(due), NULL);
		for (int64_t since = monotonic_ns() - writer->busy_ns;
		     writer->produced < goal && !writer->failure && writer->busy_ns < patience;
		     writer->busy_ns = monotonic_ns() - since)
			write_batch(writer, goal - writer->produced);
	}
}

static void *keep_writing(void *context)
{
	struct writer *writer = context;
	struct generator *generator = writer->generator;

	setpriority(PRIO_PROCESS, 0, 0); /* as a workload, not as the recorder */
	writer->pinned = pin_to_cpu(0, (int)writer->cpu);
	writer->pid = generator->rig->witness ? witness_own_pid(generator->rig->witness) : UNKNOWN;
	sem_post(&generator->done);
	while (sem_wait(&writer->order) || !generator->closing) {
		if (writer->pinned)
			write_portions(writer);
		sem_post(&generator->done);
	}
	return NULL;
}

static bool start_writer(struct generator *generator, size_t index, GError **error)
{
	struct writer *writer = &generator->writers[generator->writer_count++];

	*writer = (struct writer){ .generator = generator,
		                   .index = index,
		                   .cpu = AT(generator->rig->evidence.cpus, struct cpu_facts, index)->cpu,
		                   .payloads = g_malloc0(BATCH * generator->payload_size),
		                   .marker = tracefs_open(generator->rig->instance.tracefs,
		                                          "trace_marker_raw", O_WRONLY) };
	sem_init(&writer->order, 0, 0);
	if (writer->marker < 0)
		return fail_errno(error, "cannot open trace_marker_raw");
	writer->thread = g_thread_try_new("tw-generator", keep_writing, writer, error);
	await_posts(&generator->done, writer->thread != NULL);
	return writer->thread != NULL;
}

/* The writers' own system calls would otherwise add to the load, if those are among the named events. */
static bool start_writers(struct generator *generator, GError **error)
{
	g_autoptr(GString) pids = g_string_new("");
	bool any = false;

	for (size_t i = 0; i < length(generator->rig->evidence.cpus); i++)
		if (!AT(generator->rig->evidence.cpus, struct cpu_facts, i)->masked &&
		    !start_writer(generator, i, error))
			return false;
	for (struct writer *writer = generator->writers;
	     writer < generator->writers + generator->writer_count; writer++) {
		any |= writer->pinned;
		if (writer->pid != UNKNOWN)
			g_string_append_printf(pids, "%" PRId64 " ", writer->pid);
	}
	if (!any)
		return fail(error, "this process may run on none of the CPUs that are recorded; change -M, "
		                   "or its cpuset");
	return !pids->len ||
	       tracefs_write(generator->rig->instance.tracefs, "set_event_notrace_pid", pids->str, error);
}

static bool find_record_type(struct generator *generator, GError **error)
{
	g_autofree char *format = tracefs_read(NULL, "events/ftrace/raw_data/format");

	generator->record_type = format_id(format);
	return generator->record_type >= 0 ||
	       fail(error, "cannot read the format of ftrace:raw_data; please report this kernel's version");
}

struct generator *generator_start(struct rig *rig, int64_t record_bytes, GError **error)
{
	struct generator *generator = g_new0(struct generator, 1);

	generator->rig = rig;
	generator->payload_size = CLAMP(record_bytes - RING_HEADER_BYTES - COMMON_FIELDS_SIZE,
	                                (int64_t)sizeof(struct label), LARGEST_PAYLOAD);
	generator->writers = g_new0(struct writer, length(rig->evidence.cpus));
	sem_init(&generator->done, 0, 0);
	if (!find_record_type(generator, error) || !start_writers(generator, error))
		g_clear_pointer(&generator, generator_stop);
	return generator;
}

void generator_stop(struct generator *generator)
{
	generator->closing = true;
	for (struct writer *writer = generator->writers;
	     writer < generator->writers + generator->writer_count; writer++) {
		sem_post(&writer->order);
		if (writer->thread)
			g_thread_join(writer->thread);
		close_fd(&writer->marker);
		g_free(writer->payloads);
	}
	g_free(generator->writers);
	g_free(generator);
}

void generator_write(struct generator *generator, int64_t count, int64_t portions, int64_t span_ns)
{
	generator->trial++;
	generator->count = MIN(count, UINT32_MAX);
	generator->portions = portions;
	generator->span_ns = span_ns;
	generator->began = monotonic_ns();
	for (size_t i = 0; i < generator->writer_count; i++)
		sem_post(&generator->writers[i].order);
	await_posts(&generator->done, generator->writer_count);
}

struct reading_back {
	struct generator *generator;
	struct roll_call roll_call;
	int64_t others;
};

static void call_roll(void *context, const uint8_t *page)
{
	struct reading_back *reading = context;
	struct page_cursor cursor = page_begin(page, reading->generator->rig->evidence.manifest.page_size);
	struct record record;
	struct label label;

	while (page_next(&cursor, &record)) {
		if (record_type(&record) != reading->generator->record_type ||
		    record.size < COMMON_FIELDS_SIZE + sizeof(label)) {
			reading->others++;
			continue;
		}
		memcpy(&label, record.data + COMMON_FIELDS_SIZE, sizeof(label));
		roll_call_answer(&reading->roll_call,
		                 label.trial == reading->generator->trial ? (int64_t)label.number : -1);
		reading->generator->record_bytes = cursor.next - record.entry;
	}
}

bool generator_check(struct generator *generator, GArray **trials, GError **error)
{
	for (struct writer *writer = generator->writers;
	     writer < generator->writers + generator->writer_count; writer++) {
		errno = writer->failure;
		if (writer->failure)
			return fail_errno(error,
			                  "leave out -O nomarkers: the generator cannot write its records");

		struct reading_back reading = { generator, roll_call_begin(writer->produced) };
		bool read = rig_read(generator->rig, writer->index, call_roll, &reading, error);
		struct cpu_trial trial = { writer->cpu, writer->busy_ns, roll_call_end(&reading.roll_call),
			                   reading.others };

		if (!read)
			return false;
		if (writer->pinned)
			*APPEND(*trials, struct cpu_trial) = trial;
	}
	return true;
}

int64_t generator_record_bytes(const struct generator *generator)
{
	return generator->record_bytes;
}
