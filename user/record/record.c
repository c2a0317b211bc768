#include "record/record.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "capture/bpf.h"
#include "capture/catalog.h"
#include "capture/drain.h"
#include "capture/filtering.h"
#include "capture/host.h"
#include "capture/instance.h"
#include "capture/setup.h"
#include "capture/signals.h"
#include "capture/tracer.h"
#include "evidence/store.h"
#include "experiment/reference.h"
#include "record/changes.h"
#include "record/edge.h"
#include "record/seal.h"
#include "record/worst_case.h"

#define TICK_NS (100 * NS_PER_MS)

struct recording {
	const struct plan *plan;
	const struct record_observer *observer;
	struct bundle *bundle;
	struct evidence evidence;
	struct instance instance;
	struct workload workload;
	struct witness *witness;
	struct journal *journal;
	struct fences *fences;
	struct drains *drains;
	struct changes changes;
	int signals, dead_mans_switch[2];
	sigset_t old_signals;
	bool streaming;
};

static bool in_mode(const struct recording *recording, const char *mode)
{
	return strcmp(recording->plan->mode, mode) == 0;
}

static bool start_collectors(struct recording *recording, GError **error)
{
	struct tracefs_instance *instance = recording->instance.tracefs;
	struct evidence *evidence = &recording->evidence;
	int checkpoints = bundle_create_file(recording->bundle, CHECKPOINTS_FILE);

	if (checkpoints < 0)
		return fail_errno(error, "choose another output folder: cannot write to %s",
		                  recording->bundle->path);
	reserve_space(recording->bundle, evidence);
	*APPEND(evidence->recorder_pids, int64_t) = witness_own_pid(recording->witness);
	recording->journal = journal_new(evidence, checkpoints);
	recording->fences = fences_start(recording->witness, instance, evidence, recording->journal, error);
	recording->drains = recording->fences ? drains_start(recording->witness, instance, recording->bundle,
	                                                     evidence, error)
	                                      : NULL;
	return recording->drains != NULL;
}

static bool prepare_instance(struct recording *recording, GError **error)
{
	const struct plan *plan = recording->plan;
	struct evidence *evidence = &recording->evidence;

	if (!instance_for_plan(&recording->instance, plan, error))
		return false;

	struct tracefs_instance *instance = recording->instance.tracefs;

	if (plan->command &&
	    !workload_fork(&recording->workload, plan, instance, &recording->old_signals, error))
		return false;
	if (plan->follow_command)
		*APPEND(evidence->manifest.pids, int64_t) = recording->workload.pid;
	promote_recorder();
	/*
	 * Closing free_buffer stops tracing, even when SIGKILL closes it. Of two, one on each side of the
	 * witness's descriptors, one goes first whichever way the kernel closes them.
	 */
	recording->dead_mans_switch[0] = tracefs_open(instance, "free_buffer", O_WRONLY);
	return configure_instance(instance, plan, evidence, error) &&
	       install_filters(instance, evidence->manifest.events, error);
}

static bool prepare(struct recording *recording, GError **error)
{
	struct tracefs_instance *instance = recording->instance.tracefs;
	struct evidence *evidence = &recording->evidence;
	struct preemption preemption;

	if (!probe_preemption(&preemption, error))
		return false;
	add_tracer_events(instance, recording->plan, &evidence->manifest);
	evidence->manifest.dialect = probe_dialect(evidence->manifest.events, preemption.in_syscalls);
	recording->witness = witness_start(instance, preemption, evidence, error);
	if (!recording->witness || !enable_events(instance, evidence->manifest.events, error) ||
	    !start_collectors(recording, error) || !hide_recorder(instance, recording->plan, evidence, error))
		return false;
	recording->dead_mans_switch[1] = tracefs_open(instance, "free_buffer", O_WRONLY);
	return tracefs_write(instance, "tracing_on", "1", error);
}

static void set_streaming(struct recording *recording, bool streaming)
{
	drains_order(recording->drains, streaming ? DRAIN_STREAM : DRAIN_REST);
	recording->streaming = streaming;
}

/* What fires during a slow edge must neither fill a ring that keeps the oldest, nor overwrite the window. */
static void stream_through_edge(void *context)
{
	struct recording *recording = context;
	bool at_end = recording->evidence.ended_by != NULL;

	if (!recording->streaming && at_end == recording->evidence.manifest.overwrite)
		set_streaming(recording, true);
}

static void draw(struct recording *recording, struct edge *edge, struct clock_reading *clocks)
{
	const struct edge_tools tools = { recording->witness,   recording->fences,   recording->journal,
		                          &recording->evidence, stream_through_edge, recording };

	*clocks = read_clocks(fences_trace_clock(recording->fences));
	draw_edge(&tools, edge);
}

static bool open_window(struct recording *recording, GError **error)
{
	struct evidence *evidence = &recording->evidence;

	changes_watch(&recording->changes, recording->instance.tracefs, evidence);
	if (in_mode(recording, "stream") || !evidence->manifest.overwrite)
		set_streaming(recording, in_mode(recording, "stream"));
	for (size_t i = 0; i < length(evidence->cpus); i++)
		AT(evidence->cpus, struct cpu_facts, i)->stats_before = fences_stats(recording->fences, i);
	witness_begin(recording->witness);
	draw(recording, &evidence->start_edge, &evidence->manifest.start);
	if (recording->streaming)
		set_streaming(recording, in_mode(recording, "stream"));
	for (size_t i = 0; i < length(evidence->cpus); i++)
		AT(evidence->cpus, struct cpu_facts, i)->head_bytes = drains_spool_size(recording->drains, i);
	journal_flush(recording->journal);
	fences_patrol(recording->fences, true);
	return evidence_save(recording->bundle, evidence, error) &&
	       (!recording->plan->command ||
	        workload_release(&recording->workload, recording->plan->command[0], error));
}

/* Returns why the window should end, or NULL. */
static const char *reason_to_end(struct recording *recording)
{
	unsigned news = read_signals(recording->signals);
	const char *reason = news & TOLD_TO_STOP ? "signal" : NULL;

	if (news & WAS_SUSPENDED)
		add_change(&recording->evidence, fences_trace_clock(recording->fences), "the recorder",
		           "stopped", NULL);
	if (recording->plan->command &&
	    workload_reap(&recording->workload, &recording->evidence.manifest.command))
		return reason ?: "command";
	return reason;
}

static bool was_stopped(const struct recording *recording)
{
	return recording->plan->until_stopped && (witness_saw_stop(recording->witness) ||
	                                          tracefs_trace_is_on(recording->instance.tracefs) == 0);
}

static const char *wait_for_end(struct recording *recording)
{
	struct pollfd waits[] = { { recording->signals, POLLIN },
		                  { recording->changes.notices.fd, POLLIN },
		                  { drains_alarm(recording->drains), POLLIN } };
	int64_t began = monotonic_ns(), duration = recording->plan->duration_ns ?: INT64_MAX;

	recording->observer->started();
	for (int64_t elapsed = 0; elapsed < duration; elapsed = monotonic_ns() - began) {
		const char *reason;

		recording->observer->progress(elapsed, journal_progress(recording->journal));
		journal_flush(recording->journal);
		ppoll(waits, G_N_ELEMENTS(waits), &(struct timespec){ 0, MIN(TICK_NS, duration - elapsed) },
		      NULL);
		if (waits[1].revents)
			changes_note(&recording->changes, &recording->evidence,
			             fences_trace_clock(recording->fences));
		if (was_stopped(recording))
			return "stopped";
		if (waits[0].revents && (reason = reason_to_end(recording)))
			return reason;
		if (waits[2].revents)
			return "disk";
	}
	return "duration";
}

static bool clock_was_written(const struct evidence *evidence)
{
	EACH (struct change, change, evidence->changes)
		if (strcmp(change->file, "trace_clock") == 0)
			return true;
	return false;
}

static bool close_window(struct recording *recording, GError **error)
{
	struct evidence *evidence = &recording->evidence;
	bool understood = true;

	/* Stamps of an earlier clock must not be held against the end. */
	changes_note(&recording->changes, evidence, fences_trace_clock(recording->fences));
	if (recording->streaming && clock_was_written(evidence))
		set_streaming(recording, true);
	for (size_t i = 0; i < length(evidence->cpus); i++)
		AT(evidence->cpus, struct cpu_facts, i)->tail_offset =
			drains_spool_size(recording->drains, i);
	fences_patrol(recording->fences, false);
	draw(recording, &evidence->end_edge, &evidence->manifest.end);
	/* The stop may have come while the edge was being drawn. */
	if (was_stopped(recording)) {
		g_free(evidence->ended_by);
		evidence->ended_by = g_strdup("stopped");
	}
	tracefs_write(recording->instance.tracefs, "tracing_on", "0", NULL);
	evidence->manifest.max_latency_ns =
		read_max_latency(recording->instance.tracefs, recording->plan->tracer);
	drains_order(recording->drains, DRAIN_FINISH);
	for (size_t i = 0; i < length(evidence->cpus); i++) {
		struct cpu_facts *cpu = AT(evidence->cpus, struct cpu_facts, i);

		understood &= fences_last_ring(recording->fences, i, &cpu->last_ring);
		cpu->stats_after = fences_stats(recording->fences, i);
	}
	witness_conclude(recording->witness, evidence);
	release_space(recording->bundle);
	if (!understood)
		return fail(error, "BPF and tracefs disagree on the ring's statistics; please report this "
		                   "kernel's version");
	return journal_flush(recording->journal) || fail_errno(error, "cannot write " CHECKPOINTS_FILE);
}

/* A full disk is no reason to kill the user's job. */
static void outlast_command(struct recording *recording)
{
	struct pollfd wait = { recording->signals, POLLIN };

	recording->observer->notice(
		"the disk is nearly full, so the capture has stopped; waiting for the command");
	tracefs_write(recording->instance.tracefs, "events/enable", "0", NULL);
	while (!reason_to_end(recording))
		poll(&wait, 1, -1);
}

static void stop_collectors(struct recording *recording)
{
	workload_stop(&recording->workload, &recording->evidence.manifest.command);
	g_clear_pointer(&recording->drains, drains_stop);
	g_clear_pointer(&recording->fences, fences_stop);
	g_clear_pointer(&recording->journal, journal_free);
}

/* It mostly waits for the kernel, so it runs beside the sealing. */
static void *restore_kernel(void *context)
{
	struct recording *recording = context;

	notices_close(&recording->changes.notices);
	close_fd(&recording->dead_mans_switch[0]);
	close_fd(&recording->dead_mans_switch[1]);
	if (!instance_remove(&recording->instance))
		recording->observer->notice(
			"another process holds the instance open; it is stopped, and goes when that lets go");
	g_clear_pointer(&recording->witness, witness_stop);
	return NULL;
}

static bool give_up(struct recording *recording)
{
	stop_collectors(recording);
	restore_kernel(recording);
	bundle_discard(recording->bundle);
	return false;
}

static bool capture_worst_case(struct recording *recording, GError **error)
{
	recording->observer->started();
	if (!record_worst_case(&(struct worst_case){ recording->plan, recording->instance.tracefs,
	                                             &recording->workload, &recording->evidence,
	                                             recording->bundle, recording->signals },
	                       error))
		return give_up(recording);
	restore_kernel(recording);
	return true;
}

static bool capture(struct recording *recording, GError **error)
{
	if (!prepare_instance(recording, error))
		return give_up(recording);
	if (keeps_worst_case(recording->plan->tracer))
		return capture_worst_case(recording, error);
	if (!prepare(recording, error) || !open_window(recording, error))
		return give_up(recording);

	int64_t cpu_before = process_cpu_ns();

	recording->evidence.ended_by = g_strdup(wait_for_end(recording));
	recording->evidence.tariff.recorder_cpu_ns = process_cpu_ns() - cpu_before;

	bool closed = close_window(recording, error);
	g_autofree char *task_names = witness_task_names(recording->witness);

	if (recording->workload.pid && strcmp(recording->evidence.ended_by, "disk") == 0)
		outlast_command(recording);
	if (strcmp(recording->evidence.ended_by, "stopped") == 0)
		workload_await(&recording->workload);
	stop_collectors(recording);
	measure_tariff(recording->instance.tracefs, &recording->evidence);

	GThread *restorer = g_thread_new("tw-restore", restore_kernel, recording);
	bool sealed = closed && seal_bundle(recording->bundle, &recording->evidence, task_names, error);

	g_thread_join(restorer);
	if (!sealed)
		g_prefix_error(error, "%s is unfinished, and `tracewitness check` can salvage it: ",
		               recording->bundle->path);
	return sealed;
}

bool record(const struct plan *plan, const struct record_observer *observer, struct bundle *bundle,
            GError **error)
{
	struct recording recording = { plan, observer, bundle, .signals = -1,
		                       .dead_mans_switch = { -1, -1 } };
	bool done = bpf_ready(error) && tracefs_reach(error) && check_plan(plan, error) &&
	            check_workload(plan, error) &&
	            (!plan->selectors ||
	             select_events(plan->selectors, &recording.evidence.manifest.events, error)) &&
	            (!plan->qualification ||
	             qualification_load(plan->qualification, &recording.evidence.qualification, error)) &&
	            check_filters(recording.evidence.manifest.events, error);

	if (done) {
		recording.signals = catch_signals(&recording.old_signals);
		begin_evidence(&recording.evidence, plan);
		done = bundle_create(bundle, plan->output, plan->owner, plan->group, error) &&
		       capture(&recording, error);
	}
	close_fd(&recording.signals);
	evidence_clear(&recording.evidence);
	return done;
}
