#include "watch/watch.h"

#include <poll.h>
#include <string.h>

#include "capture/catalog.h"
#include "capture/fence.h"
#include "capture/host.h"
#include "capture/scope.h"
#include "capture/setup.h"
#include "capture/signals.h"
#include "capture/workload.h"
#include "evidence/store.h"
#include "watch/window.h"

/* A change gets a checkpoint this soon, which keeps the time that it casts doubt on short. */
#define AFTER_CHANGE_NS (5 * NS_PER_MS)
#define RETRY_NS (50 * NS_PER_MS) /* if a task that was preempted made that one inexact */
#define NEW_INSTANCE_POLL_NS (NS_PER_MS / 5)
#define SURVEY_SPACING 2 /* times the last one's length */
#define EDGE_TRIES 3
#define LAST_BATCHES 64 /* of notices: more than inotify queues */
#define FIRST_SAVE_NS (2 * NS_PER_S)
#define LONGEST_UNSAVED_NS (600 * NS_PER_S)

struct watcher {
	const struct plan *plan;
	const struct watch_observer *observer;
	struct bundle *bundle;
	struct evidence evidence;
	struct workload workload;
	struct lookout lookout;
	struct surveyor surveyor;
	struct touches touches;
	struct logbook logbook;
	struct owner owner;
	struct window window;
	struct fences *fences;
	GArray *held_glimpses; /* later than the round of fences that is being entered */
	bool fencing;
	bool exact; /* the last checkpoint was */
	int signals;
	sigset_t old_signals;
	int64_t began;
};

static void on_touch(void *context, const struct touch *touch)
{
	owner_touched(&((struct watcher *)context)->owner, touch);
}

static void on_glimpse(void *context, const struct glimpse *glimpse)
{
	struct watcher *watcher = context;

	if (watcher->fencing && logbook_is_after_fence(&watcher->logbook, glimpse))
		*APPEND(watcher->held_glimpses, struct glimpse) = *glimpse;
	else
		logbook_glimpse(&watcher->logbook, glimpse);
}

/* What the survey after the fences finds may have happened before them, so it bears on both checkpoints. */
static bool take_checkpoint(struct watcher *watcher, bool at_edge, bool last)
{
	struct owner *owner = &watcher->owner;
	struct survey before = owner->settings.survey;
	uint64_t turns = watcher->lookout.witness->skeleton->bss->turns;
	const struct reading *readings = fences_round(watcher->fences, NULL, NULL);

	for (int try = 0; at_edge && try < EDGE_TRIES && !logbook_is_exact(&watcher->logbook, readings);
	     try++)
		readings = fences_round(watcher->fences, NULL, NULL);
	watcher->exact = logbook_is_exact(&watcher->logbook, readings);
	watcher->fencing = true;
	touches_deliver(&watcher->touches);
	logbook_read_rings(&watcher->logbook, readings);

	bool caught_up = owner_survey(owner, last);

	logbook_add(&watcher->logbook, readings, &before, &owner->settings.survey, turns);
	for (size_t i = 0; i < length(watcher->evidence.cpus); i++)
		watcher->logbook.cpus[i].pending.uncounted = caught_up || owner->uncounted;
	watcher->fencing = false;
	EACH (struct glimpse, glimpse, watcher->held_glimpses)
		logbook_glimpse(&watcher->logbook, glimpse);
	g_clear_pointer(&watcher->held_glimpses, g_array_unref);
	window_update(&watcher->window, owner);
	return caught_up;
}

static void show_vitals(struct watcher *watcher, void (*show)(const struct vitals *))
{
	const struct owner *owner = &watcher->owner;
	struct vitals vitals = { .instance = watcher->evidence.manifest.instance,
		                 .exists = owner->exists,
		                 .on = owner->exists && !owner->settings.survey.off,
		                 .events = owner->settings.survey.sightings,
		                 .consumers = (int64_t)length(owner->readers.consumers),
		                 .elapsed_ns = monotonic_ns() - watcher->began };

	for (size_t i = 0; i < length(watcher->evidence.cpus); i++) {
		struct pulse *pulse = &watcher->logbook.cpus[i].pulse;

		close_interval(pulse, pulse->paused ? window_excuses(owner, i) : 0);
		*APPEND(vitals.cpus, struct pulse) = *pulse;
	}
	show(&vitals);
	g_array_unref(vitals.cpus);
}

static void begin_manifest(struct evidence *evidence, const struct plan *plan)
{
	g_autofree struct cpu_set *present = host_cpus("present");
	struct manifest *manifest = &evidence->manifest;

	begin_evidence(evidence, plan);
	manifest->instance = g_strdup(plan->instance ?: "");
	manifest->mode = g_strdup("watch");
	manifest->tracer = g_strdup("nop");
	manifest->cpu_mask = g_strdup("");
	manifest->page_size = 4 * KB;
	evidence->layout = (struct trace_layout){ g_strdup(""), g_strdup("") };
	for (int cpu = 0; cpu < MOST_CPUS; cpu++)
		if (present->has[cpu])
			*APPEND(evidence->cpus, struct cpu_facts) = (struct cpu_facts){
				.cpu = cpu, .buffer_kb = UNKNOWN, .drained = UNKNOWN, .tail_offset = UNKNOWN
			};
}

/* Those that are enabled already are left to the survey, which knows that ftrace's probe comes first. */
static bool expect_events(struct watcher *watcher, GError **error)
{
	GArray *events = NULL;
	bool selected = !watcher->plan->selectors || select_events(watcher->plan->selectors, &events, error);

	lookout_expect(&watcher->lookout, events, false);
	return selected;
}

static bool prepare(struct watcher *watcher, GError **error)
{
	const struct plan *plan = watcher->plan;
	struct evidence *evidence = &watcher->evidence;

	if (plan->command && !workload_fork(&watcher->workload, plan, NULL, &watcher->old_signals, error))
		return false;
	promote_recorder();
	begin_manifest(evidence, plan);
	if (!lookout_start(&watcher->lookout, evidence->manifest.instance, evidence, error) ||
	    !touches_start(&watcher->touches, &watcher->lookout,
	                   (struct touch_handlers){ on_touch, on_glimpse, watcher }, error))
		return false;
	watcher->surveyor = surveyor_new(&watcher->lookout);
	logbook_init(&watcher->logbook, evidence, &watcher->surveyor);
	watcher->logbook.in_prelude = plan->command != NULL;
	watcher->owner = (struct owner){ evidence, &watcher->logbook, &watcher->surveyor, &watcher->touches,
		                         watcher->observer->changed };
	if (plan->command)
		watcher->lookout.witness->skeleton->bss->command_pid =
			global_pid(watcher->lookout.witness, watcher->workload.pid);
	*APPEND(evidence->recorder_pids, int64_t) = witness_own_pid(watcher->lookout.witness);
	watcher->fences = fences_start(watcher->lookout.witness, NULL, evidence, NULL, error);
	if (!watcher->fences)
		return false;
	owner_survey(&watcher->owner, false);
	if (!expect_events(watcher, error))
		return false;
	while (watcher->touches.unwatched->len)
		touches_watch_more(&watcher->touches, watcher->owner.instance);
	owner_survey(&watcher->owner, false);
	return true;
}

static bool save(struct watcher *watcher, GError **error)
{
	if (!watcher->evidence.finished)
		logbook_settle_clock(&watcher->logbook);
	return evidence_save_whole(watcher->bundle, &watcher->evidence, error);
}

static bool open_window(struct watcher *watcher, GError **error)
{
	watcher->evidence.manifest.start = read_clocks(UNKNOWN);
	watcher->began = monotonic_ns();
	take_checkpoint(watcher, true, false);
	fences_spare(watcher->fences, true);
	show_vitals(watcher, watcher->observer->started);
	return !watcher->plan->command ||
	       workload_release(&watcher->workload, watcher->plan->command[0], error);
}

static const char *reason_to_end(struct watcher *watcher)
{
	if (read_signals(watcher->signals) & TOLD_TO_STOP)
		return "signal";
	return watcher->plan->command &&
	                       workload_reap(&watcher->workload, &watcher->evidence.manifest.command)
	               ? "command"
	               : NULL;
}

static const char *keep_watch(struct watcher *watcher, int64_t interval)
{
	struct pollfd waits[] = { { watcher->signals, POLLIN }, { watcher->touches.notices.fd, POLLIN } };
	struct owner *owner = &watcher->owner;
	int64_t end = watcher->plan->duration_ns ? watcher->began + watcher->plan->duration_ns : INT64_MAX;
	int64_t tick = watcher->began + interval, checkpoint = tick, next_survey = 0,
		saving = watcher->began + FIRST_SAVE_NS;
	int retries = 0;

	for (int64_t now; (now = monotonic_ns()) < end;) {
		bool awaited = now < owner->expected_until || watcher->touches.unwatched->len;
		int64_t wait =
			positive(MIN(MIN(checkpoint, end) - now, awaited ? NEW_INSTANCE_POLL_NS : INT64_MAX));
		const char *reason;

		wait = owner->news ? MIN(wait, positive(next_survey - now)) : wait;
		ppoll(waits, G_N_ELEMENTS(waits), TIMESPEC(wait), NULL);
		if (waits[0].revents && (reason = reason_to_end(watcher)))
			return reason;
		if (waits[1].revents)
			touches_deliver(&watcher->touches);
		now = monotonic_ns();
		if (waits[1].revents) {
			checkpoint = MIN(checkpoint, now + AFTER_CHANGE_NS);
			retries = EDGE_TRIES;
		}
		if ((owner->news || awaited) && now >= next_survey) {
			checkpoint = owner_survey(owner, false) ? now : checkpoint;
			/* A recorder may write thousands of files in a row, and needs the CPU for it. */
			next_survey = now + SURVEY_SPACING * (monotonic_ns() - now);
		}
		if (now < checkpoint)
			continue;
		checkpoint = take_checkpoint(watcher, false, false) ? now : tick;
		retries = watcher->exact ? 0 : retries;
		if (retries) {
			checkpoint = MIN(checkpoint, now + RETRY_NS);
			retries--;
		}
		if (now < tick)
			continue;
		show_vitals(watcher, watcher->observer->measured);
		tick = MAX(tick + interval, now + interval / 2);
		checkpoint = checkpoint == now ? now : tick;
		/* A full disk is no reason to stop watching, and the last save reports it. */
		if (now >= saving) {
			save(watcher, NULL);
			saving = now + MIN(now - watcher->began, LONGEST_UNSAVED_NS);
		}
	}
	return "duration";
}

static bool close_window(struct watcher *watcher, GError **error)
{
	struct evidence *evidence = &watcher->evidence;

	for (int batch = 0;
	     batch < LAST_BATCHES && poll(&(struct pollfd){ watcher->touches.notices.fd, POLLIN }, 1, 0) > 0;
	     batch++)
		touches_deliver(&watcher->touches);
	owner_survey(&watcher->owner, false);
	fences_spare(watcher->fences, false);
	take_checkpoint(watcher, true, true);
	show_vitals(watcher, watcher->observer->measured);
	evidence->manifest.end = read_clocks(UNKNOWN);
	workload_stop(&watcher->workload, &evidence->manifest.command);
	if (!watcher->owner.ever_existed)
		return fail(error,
		            "there never was an instance %s; see the instances folder of tracefs, or leave "
		            "-B out for the top level",
		            evidence->manifest.instance);
	window_close(&watcher->window, &watcher->owner);
	evidence->finished = true;
	return save(watcher, error);
}

static void watcher_clear(struct watcher *watcher)
{
	workload_stop(&watcher->workload, &watcher->evidence.manifest.command);
	g_clear_pointer(&watcher->fences, fences_stop);
	touches_stop(&watcher->touches);
	owner_clear(&watcher->owner);
	logbook_clear(&watcher->logbook);
	surveyor_clear(&watcher->surveyor);
	lookout_stop(&watcher->lookout);
	close_fd(&watcher->signals);
	evidence_clear(&watcher->evidence);
}

bool watch(const struct plan *plan, int64_t interval_ns, const struct watch_observer *observer,
           struct bundle *bundle, GError **error)
{
	struct watcher watcher = { plan, observer, bundle, .window = { .start = UNKNOWN, .end = UNKNOWN } };
	sigset_t notices;

	if (!bpf_ready(error) || !tracefs_reach(error) || !check_workload(plan, error))
		return false;
	watcher.signals = catch_signals(&watcher.old_signals);
	sigemptyset(&notices);
	sigaddset(&notices, SIGIO);
	sigprocmask(SIG_BLOCK, &notices, NULL);

	bool created = bundle_create(bundle, plan->output, plan->owner, plan->group, error);
	bool done = created && prepare(&watcher, error) && open_window(&watcher, error);

	if (done) {
		watcher.evidence.ended_by = g_strdup(keep_watch(&watcher, interval_ns));
		done = close_window(&watcher, error);
	}
	if (created && !done && !watcher.evidence.finished)
		bundle_discard(bundle);
	watcher_clear(&watcher);
	return done;
}
