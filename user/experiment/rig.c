#include "experiment/rig.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/bpf.h"
#include "capture/catalog.h"
#include "capture/filtering.h"
#include "capture/host.h"
#include "capture/setup.h"
#include "capture/signals.h"
#include "capture/tracer.h"
#include "trace/chunk.h"
#include "trace/stats.h"

struct spool {
	int fd;
	int64_t read;
};

/* What promote_recorder changes, and the next COMMAND must not inherit. */
struct standing {
	int policy, nice;
	struct sched_param priority;
	struct rlimit files;
	cpu_set_t affinity[MOST_CPUS / CPU_SETSIZE];
};

static struct standing *note_standing(void)
{
	struct standing *standing = g_new0(struct standing, 1);

	standing->policy = sched_getscheduler(0);
	standing->nice = getpriority(PRIO_PROCESS, 0);
	sched_getparam(0, &standing->priority);
	getrlimit(RLIMIT_NOFILE, &standing->files);
	sched_getaffinity(0, sizeof(standing->affinity), standing->affinity);
	return standing;
}

static void resume_standing(struct standing *standing)
{
	sched_setscheduler(0, standing->policy, &standing->priority);
	setpriority(PRIO_PROCESS, 0, standing->nice);
	setrlimit(RLIMIT_NOFILE, &standing->files);
	sched_setaffinity(0, sizeof(standing->affinity), standing->affinity);
	g_free(standing);
}

bool lab_open(struct lab *lab, const struct plan *plan, GError **error)
{
	auto_evidence evidence = { 0 };

	lab->signals = -1;
	if (plan->tracer && !traces_functions(plan->tracer))
		return fail(
			error,
			"of the tracers, only function and function_graph can be measured; leave out -p %s",
			plan->tracer);
	if (!bpf_ready(error) || !tracefs_reach(error) || !check_plan(plan, error) ||
	    !check_workload(plan, error) ||
	    (plan->selectors && !select_events(plan->selectors, &evidence.manifest.events, error)) ||
	    !check_filters(evidence.manifest.events, error))
		return false;
	lab->signals = catch_signals(&lab->old_signals);
	return probe_preemption(&lab->preemption, error);
}

void lab_close(struct lab *lab)
{
	close_fd(&lab->signals);
}

bool lab_should_stop(struct lab *lab)
{
	lab->told_to_stop |= read_signals(lab->signals) & TOLD_TO_STOP;
	return lab->told_to_stop;
}

bool rig_create(struct rig *rig, struct lab *lab, const struct plan *plan, GError **error)
{
	struct manifest *manifest = &rig->evidence.manifest;

	*rig = (struct rig){ lab, plan, .dead_mans_switch = -1 };
	if ((plan->selectors && !select_events(plan->selectors, &manifest->events, error)) ||
	    !instance_for_plan(&rig->instance, plan, error))
		return false;

	struct tracefs_instance *instance = rig->instance.tracefs;

	if (plan->command && !workload_fork(&rig->workload, plan, instance, &lab->old_signals, error))
		return false;
	begin_evidence(&rig->evidence, plan);
	if (plan->follow_command && plan->command)
		*APPEND(manifest->pids, int64_t) = rig->workload.pid;
	rig->standing = note_standing();
	promote_recorder();
	/* Closing it stops tracing, even when SIGKILL closes it. */
	rig->dead_mans_switch = tracefs_open(instance, "free_buffer", O_WRONLY);
	return configure_instance(instance, plan, &rig->evidence, error) &&
	       install_filters(instance, manifest->events, error);
}

bool rig_witness(struct rig *rig, GError **error)
{
	struct manifest *manifest = &rig->evidence.manifest;

	manifest->dialect = probe_dialect(manifest->events, rig->lab->preemption.in_syscalls);
	rig->witness = witness_start(rig->instance.tracefs, rig->lab->preemption, &rig->evidence, error);
	return rig->witness != NULL;
}

bool rig_enable(struct rig *rig, GError **error)
{
	return enable_events(rig->instance.tracefs, rig->evidence.manifest.events, error);
}

/* The spools lose their names at once, so that nothing is left however this process ends. */
bool rig_drain(struct rig *rig, GError **error)
{
	g_autofree char *name = g_strdup_printf("tracewitness-%d-%08x", getpid(), g_random_int());
	g_autofree char *path = g_build_filename(rig->lab->scratch ?: g_get_tmp_dir(), name, NULL);
	auto_bundle folder = BUNDLE_INIT;

	if (!bundle_create(&folder, path, geteuid(), getegid(), error))
		return false;
	rig->drains = drains_start(rig->witness, rig->instance.tracefs, &folder, &rig->evidence, error);
	EACH (struct cpu_facts, cpu, rig->evidence.cpus) {
		g_autofree char *spool = spool_name(cpu->cpu);

		APPEND(rig->spools, struct spool)->fd =
			openat(folder.directory, spool, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	}
	bundle_discard(&folder);
	if (rig->witness)
		witness_begin(rig->witness);
	return rig->drains && hide_recorder(rig->instance.tracefs, rig->plan, &rig->evidence, error);
}

bool rig_start(struct rig *rig, struct lab *lab, const struct plan *plan, bool witnessed, GError **error)
{
	if (!rig_create(rig, lab, plan, error))
		return false;
	add_tracer_events(rig->instance.tracefs, plan, &rig->evidence.manifest);
	return (!witnessed || rig_witness(rig, error)) && rig_enable(rig, error) && rig_drain(rig, error);
}

void rig_remove_instance(struct rig *rig)
{
	if (!rig->lab)
		return;
	workload_stop(&rig->workload, &(struct command_facts){ 0 });
	g_clear_pointer(&rig->drains, drains_stop);
	close_fd(&rig->dead_mans_switch);
	instance_remove(&rig->instance);
}

void rig_stop(struct rig *rig)
{
	rig_remove_instance(rig);
	g_clear_pointer(&rig->witness, witness_stop);
	EACH (struct spool, spool, rig->spools)
		close_fd(&spool->fd);
	g_clear_pointer(&rig->spools, g_array_unref);
	g_clear_pointer(&rig->standing, resume_standing);
	evidence_clear(&rig->evidence);
	rig->lab = NULL;
}

static bool read_stats(const struct rig *rig, size_t index, struct ring_stats *stats, GError **error)
{
	g_autofree char *file = cpu_file(AT(rig->evidence.cpus, struct cpu_facts, index)->cpu, "stats");
	g_autofree char *text = tracefs_read(rig->instance.tracefs, file);

	return (text && parse_ring_stats(text, stats)) ||
	       fail(error, "cannot read %s; please report this kernel's version", file);
}

bool rig_switch_on(struct rig *rig, GError **error)
{
	struct ring_stats stats = { 0 };

	if (!read_stats(rig, 0, &stats, error))
		return false;
	rig->switched_on = stats.now;
	if (strcmp(rig->plan->mode, "stream") == 0)
		drains_order(rig->drains, DRAIN_STREAM);
	return tracefs_write(rig->instance.tracefs, "tracing_on", "1", error);
}

bool rig_switch_off(struct rig *rig, GError **error)
{
	if (!tracefs_write(rig->instance.tracefs, "tracing_on", "0", error))
		return false;
	drains_order(rig->drains, DRAIN_FINISH);
	EACH (struct cpu_facts, cpu, rig->evidence.cpus)
		if (cpu->error)
			return fail(error, "%s; give --scratch a folder on a sound disk with room",
			            cpu->error);
	return true;
}

static int64_t cpu_ns(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static int64_t other_threads_ns(void)
{
	return process_cpu_ns() - thread_cpu_ns();
}

bool rig_run(struct rig *rig, run_tick *tick, void *context, struct run_facts *facts, GError **error)
{
	const struct plan *plan = rig->plan;
	struct pollfd waits[] = { { rig->lab->signals, POLLIN }, { drains_alarm(rig->drains), POLLIN } };
	int64_t command_before = cpu_ns(RUSAGE_CHILDREN), drains_before = other_threads_ns();
	int64_t began = monotonic_ns(), duration = plan->duration_ns ?: INT64_MAX, due = tick ? 0 : INT64_MAX;

	*facts =
		(struct run_facts){ .command = { plan->command, .exit_status = UNKNOWN, .signal = UNKNOWN } };
	if (plan->command && !workload_release(&rig->workload, plan->command[0], error))
		return false;
	for (int64_t elapsed; (elapsed = monotonic_ns() - began) < duration;) {
		if (tick && elapsed >= due)
			due = tick(context, elapsed);

		int64_t wait = positive(MIN(due, duration) - elapsed);

		ppoll(waits, G_N_ELEMENTS(waits), TIMESPEC(wait), NULL);
		if (waits[1].revents)
			return fail(error, "the disk is nearly full; give --scratch a folder with more room");
		if (waits[0].revents && (lab_should_stop(rig->lab) ||
		                         (plan->command && workload_reap(&rig->workload, &facts->command))))
			break;
	}
	facts->elapsed_ns = monotonic_ns() - began;
	facts->drain_cpu_ns = positive(other_threads_ns() - drains_before);
	facts->command_cpu_ns = cpu_ns(RUSAGE_CHILDREN) - command_before;
	/* Ctrl-C reaches COMMAND too, and that is no failure of it. */
	facts->command.stopped_by_recorder = plan->command && (rig->workload.pid || rig->lab->told_to_stop);
	return true;
}

bool rig_read(struct rig *rig, size_t index, page_visitor *visit, void *context, GError **error)
{
	struct spool *spool = AT(rig->spools, struct spool, index);
	int64_t end = drains_spool_size(rig->drains, index), page_size = rig->evidence.manifest.page_size;
	auto_chunk chunk = chunk_new();

	while (spool->read < end) {
		if (!chunk_read(&chunk, spool->fd, &spool->read, end) || !chunk_unpack(&chunk))
			return fail(error,
			            "the saved records cannot be read back; give --scratch another folder");
		for (int64_t page = 0; page + page_size <= chunk.plain->len; page += page_size)
			visit(context, chunk.plain->data + page);
	}
	fallocate(spool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, end);
	return true;
}

static void add_page(void *traffic, const uint8_t *page)
{
	traffic_add_page(traffic, page);
}

bool rig_traffic(struct rig *rig, struct traffic *traffic, GError **error)
{
	traffic_init(traffic, &rig->evidence.manifest, rig->switched_on);
	for (size_t i = 0; i < length(rig->evidence.cpus); i++) {
		struct ring_stats stats = { 0 };

		traffic_begin_cpu(traffic, AT(rig->evidence.cpus, struct cpu_facts, i)->cpu);
		if (!read_stats(rig, i, &stats, error) || !rig_read(rig, i, add_page, traffic, error))
			return false;
		traffic_end_cpu(traffic,
		                stats.counts.overrun + stats.counts.dropped + stats.counts.commit_overrun);
	}
	return true;
}
