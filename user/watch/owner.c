#include "watch/owner.h"

#include <string.h>

#include "capture/host.h"

#define MOST_EVENTS_NAMED 8
#define MKDIR_NS NS_PER_S
/* A write to tracing_on takes effect a moment before inotify tells of it. */
#define DISPUTE_NS (200 * NS_PER_MS)

static struct witness_bpf__bss *globals(const struct owner *owner)
{
	return owner->surveyor->lookout->witness->skeleton->bss;
}

/* `actor` may be NULL, or all zero, if nobody is known. */
static void note(struct owner *owner, const struct actor *actor, const char *file, const char *action)
{
	bool known = actor && actor->at;
	g_autofree char *by = known ? process_name(actor->comm, actor->pid) : NULL;
	int64_t time = logbook_time(owner->logbook, known ? (int64_t)actor->at : monotonic_ns());

	if (owner->surveyed)
		owner->changed(add_change(owner->evidence,
		                          time == UNKNOWN ? logbook_last_stamp(owner->logbook) : time, file,
		                          action, by));
}

static void note_setting(struct owner *owner, const char *file, const char *before, const char *after)
{
	g_autofree char *action = after && *after ? g_strdup_printf("set to %s", after) : g_strdup("emptied");

	if (g_strcmp0(before, after) != 0)
		note(owner, &owner->last_writer, file, action);
}

static void note_switch(struct owner *owner, bool off, const struct actor *actor, int64_t at)
{
	struct switching now = { at, actor && actor->in_command };
	int64_t first_record = (int64_t)globals(owner)->started_at;

	owner->off_disputed_since = 0;
	if (off == owner->off)
		return;
	owner->off = off;
	note(owner, actor, "tracing_on", off ? "switched off" : "switched on");
	if (off)
		owner->stop = now;
	else if (!first_record || owner->stop.at < first_record)
		owner->start = now;
}

/* Notices that repeat are merged, so a task that keeps the file open may have written it again unseen. */
static void touch_switch(struct owner *owner, const struct touch *touch)
{
	const struct actor *actor = touch->actor;

	if (touch->mask & IN_MODIFY) {
		owner->switch_writer = actor ? *actor : (struct actor){ 0 };
		owner->switch_held = true;
	}
	if (actor && actor->exists)
		note_switch(owner, actor->off, owner->switch_held ? &owner->switch_writer : NULL,
		            (int64_t)actor->at);
	if (touch->mask & IN_CLOSE_WRITE)
		owner->switch_held = false;
}

static void mark_cpus(struct owner *owner, struct watch_notes marks)
{
	for (size_t i = 0; i < length(owner->evidence->cpus); i++) {
		struct watch_notes *pending = &owner->logbook->cpus[i].pending;

		pending->uncounted |= marks.uncounted;
		pending->reset |= marks.reset;
		pending->reset_running |= marks.reset_running;
		pending->contested |=
			readers_contest(&owner->readers, AT(owner->evidence->cpus, struct cpu_facts, i)->cpu);
	}
}

static void open_ring(struct owner *owner, const char *file, const char *name, const struct actor *actor,
                      int64_t pid)
{
	bool rival = readers_open(&owner->readers, file, pid, actor && actor->in_command);

	if (name)
		add_reader(&owner->evidence->manifest, name);
	if (actor || rival || !name)
		note(owner, actor, file, rival ? "opened beside another consumer" : "opened");
	mark_cpus(owner, (struct watch_notes){ 0 });
}

static void touch_ring(struct owner *owner, const struct touch *touch)
{
	const struct actor *actor = touch->actor;
	g_autofree char *name = actor ? process_name(actor->comm, actor->pid) : NULL;
	bool consuming = strstr(touch->file, "trace_pipe");

	/* `trace` is opened for clearing too, and only closing it tells which it was. */
	if (consuming ? touch->mask & IN_OPEN : touch->mask & IN_CLOSE_NOWRITE)
		open_ring(owner, touch->file, name, actor, actor ? actor->pid : 0);
	else if (touch->mask & IN_CLOSE)
		readers_close(&owner->readers, touch->file, actor ? actor->pid : 0);
}

static bool clears_ring(const char *file)
{
	g_autofree char *name = g_path_get_basename(file);

	return g_strv_contains((const char *[]){ "trace", "snapshot", "trace_clock", "current_tracer",
	                                         "buffer_subbuf_size_kb", NULL },
	                       name);
}

void owner_touched(struct owner *owner, const struct touch *touch)
{
	g_autofree char *own_folder =
		g_build_filename(INSTANCES_FOLDER, owner->evidence->manifest.instance, NULL);
	bool written = touch->mask & IN_MODIFY, own = strcmp(touch->file, own_folder) == 0;

	if (written || own || touch->mask & IN_IGNORED)
		owner->last_writer = touch->actor ? *touch->actor : (struct actor){ 0 };
	if (own && touch->mask & IN_CREATE && !owner->exists)
		owner->expected_until = monotonic_ns() + MKDIR_NS;
	owner->events_written |=
		written && (strstr(touch->file, "enable") || strcmp(touch->file, "set_event") == 0);
	owner->news |= written || own || touch->mask & IN_Q_OVERFLOW;
	if (strcmp(touch->file, "tracing_on") == 0)
		touch_switch(owner, touch);
	else if (is_ring_file(touch->file))
		touch_ring(owner, touch);
	if (written && clears_ring(touch->file)) {
		mark_cpus(owner, (struct watch_notes){ .reset = true,
		                                       .reset_running = !owner->off &&
		                                                        owner->settings.survey.sightings &&
		                                                        !owner->events_written });
		if (is_ring_file(touch->file) || strstr(touch->file, "snapshot"))
			note(owner, touch->actor, touch->file,
			     is_ring_file(touch->file) ? "cleared" : "written");
	}
}

static void find_readers(struct owner *owner)
{
	g_autoptr(GArray) holders = find_holders(owner->instance);

	EACH (struct holder, holder, holders)
		if (holder->inherited)
			add_reader(&owner->evidence->manifest, holder->name);
		else
			open_ring(owner, holder->file, holder->name, NULL, holder->pid);
}

/* Whoever made the instance is taken to have switched it in the moment before inotify could tell. */
static void follow_existence(struct owner *owner, const struct survey *survey)
{
	bool exists = survey->instance,
	     is_new = exists && survey->instance != owner->settings.survey.instance;
	const struct actor *maker = owner->surveyed ? &owner->last_writer : NULL;
	uint64_t phase = globals(owner)->phase;

	if (owner->exists && (!exists || is_new)) {
		note(owner, maker, "the instance", "removed");
		readers_clear(&owner->readers);
	}
	owner->exists = exists;
	if (!is_new)
		return;
	note(owner, maker, "the instance", "created");
	owner->ever_existed = true;
	owner->expected_until = 0;
	owner->off = !owner->surveyed && survey->off;
	owner->switch_held = false;
	if (maker && !owner->start.at)
		owner->start = (struct switching){ (int64_t)maker->at, maker->in_command };
	if (maker && survey->off)
		note_switch(owner, true, maker, phase ? (int64_t)survey->at : (int64_t)maker->at);
	if (!owner->instance && *owner->evidence->manifest.instance)
		owner->instance = tracefs_instance_alloc(NULL, owner->evidence->manifest.instance);
	touches_watch_instance(owner->touches, owner->instance, owner->evidence->cpus,
	                       owner->surveyor->lookout->names);
	owner->readers_unknown = true;
	owner->last_writer = (struct actor){ 0 };
}

static void follow_switch(struct owner *owner, const struct survey *survey, bool last)
{
	if (!owner->exists || (bool)survey->off == owner->off)
		owner->off_disputed_since = 0;
	else if (!owner->off_disputed_since && !last)
		owner->off_disputed_since = (int64_t)survey->at;
	else if (last || (int64_t)survey->at - owner->off_disputed_since > DISPUTE_NS)
		note_switch(owner, survey->off, owner->switch_held ? &owner->switch_writer : NULL,
		            owner->off_disputed_since ?: (int64_t)survey->at);
}

static char *list_pids(const GArray *pids)
{
	GString *text = g_string_new("");

	for (size_t i = 0; i < MIN(length(pids), MOST_EVENTS_NAMED); i++)
		g_string_append_printf(text, "%s%" PRId64, i ? " " : "", *AT(pids, int64_t, i));
	if (length(pids) > MOST_EVENTS_NAMED)
		g_string_append_printf(text, " and %zu more", length(pids) - MOST_EVENTS_NAMED);
	return g_string_free(text, false);
}

static void note_pids(struct owner *owner, const char *file, const GArray *before, const GArray *after)
{
	g_autofree char *old = list_pids(before), *new = list_pids(after);

	/* With event-fork the kernel edits the lists itself. */
	if (owner->news)
		note_setting(owner, file, old, new);
}

static void note_settings(struct owner *owner, const struct settings *old, const struct settings *new)
{
	g_autofree char *old_options = g_strjoinv(" ", old->options),
			*new_options = g_strjoinv(" ", new->options);

	note_setting(owner, "trace_clock", clock_name(owner->surveyor, old->survey.clock),
	             clock_name(owner->surveyor, new->survey.clock));
	note_setting(owner, "current_tracer", old->tracer, new->tracer);
	note_setting(owner, "tracing_cpumask", old->cpu_mask, new->cpu_mask);
	note_setting(owner, "trace_options", old_options, new_options);
	note_pids(owner, "set_event_pid", old->pids, new->pids);
	note_pids(owner, "set_event_notrace_pid", old->notrace_pids, new->notrace_pids);
}

static void replace_text(char **text, const char *new)
{
	g_free(*text);
	*text = g_strdup(new);
}

static void replace_pids(GArray **pids, GArray *new)
{
	g_clear_pointer(pids, g_array_unref);
	*pids = new ? g_array_copy(new) : NULL;
}

static void describe(struct owner *owner, const struct settings *settings)
{
	struct manifest *manifest = &owner->evidence->manifest;
	bool resized = false;

	replace_text(&manifest->tracer, settings->tracer);
	replace_text(&manifest->cpu_mask, settings->cpu_mask);
	replace_pids(&manifest->pids, settings->pids);
	replace_pids(&manifest->notrace_pids, settings->notrace_pids);
	g_strfreev(manifest->options);
	manifest->options = g_strdupv(settings->options);
	manifest->overwrite = settings->survey.overwrite;
	manifest->follows_children = manifest_has_option(manifest, "event-fork");
	manifest->page_size = INT64_C(1) << g_bit_storage(MAX(settings->survey.page_bytes, KB));
	for (size_t i = 0; i < length(owner->evidence->cpus); i++) {
		struct cpu_facts *cpu = AT(owner->evidence->cpus, struct cpu_facts, i);
		int64_t size = (int64_t)owner->logbook->cpus[i].ring.pages * settings->survey.page_bytes / KB;

		resized |= size && cpu->buffer_kb != UNKNOWN && cpu->buffer_kb != size;
		cpu->buffer_kb = size ?: cpu->buffer_kb;
	}
	if (resized)
		note(owner, &owner->last_writer, "buffer_size_kb", "changed");
}

static void note_events(struct owner *owner, const GArray *indexes, const char *file, const char *action)
{
	g_autofree char *summary = g_strdup_printf("the %s file of %zu events", file, length(indexes));

	if (length(indexes) > MOST_EVENTS_NAMED)
		note(owner, &owner->last_writer, summary, action);
	for (size_t i = 0; length(indexes) <= MOST_EVENTS_NAMED && i < length(indexes); i++) {
		g_autofree char *path = event_file(
			AT(owner->evidence->manifest.events, struct event_facts, *AT(indexes, size_t, i))
				->name,
			file);

		note(owner, &owner->last_writer, path, action);
	}
}

/*
 * The manifest keeps a filter that was in force for part of the capture. Returns whether the filter changed.
 */
static bool follow_filter(struct owner *owner, size_t index, uint64_t setting,
                          const struct kernel_filter *filter, bool *caught_up)
{
	struct event_facts *event = AT(owner->evidence->manifest.events, struct event_facts, index);
	struct tenure *tenure = AT(owner->tenures, struct tenure, index);
	const char *text = setting == NO_FILTER ? NULL : filter->expression;
	bool changed = g_strcmp0(tenure->filter, text) != 0;

	if (filter->state == FILTER_FAILED && g_strcmp0(event->rejected_filter, filter->expression) != 0) {
		replace_text(&event->rejected_filter, filter->expression);
		changed = true;
	}
	if (text && filter->state == FILTER_INSTALLED) {
		*caught_up |= !lookout_filter(owner->surveyor->lookout, index, text, setting);
		if (owner->logbook->in_prelude)
			g_clear_pointer(&event->rejected_filter, g_free);
	}
	if (changed && (text || owner->logbook->in_prelude))
		replace_text(&event->filter, text);
	if (changed)
		replace_text(&tenure->filter, text);
	return changed;
}

static bool follow_events(struct owner *owner, const struct settings *settings)
{
	const GArray *events = owner->evidence->manifest.events;
	g_autofree bool *enabled = g_new0(bool, length(events) + 1);
	g_autoptr(GArray) switched_on = NULL, switched_off = NULL, filtered = NULL;
	bool caught_up = false;

	while (length(owner->tenures) < length(events))
		APPEND(owner->tenures, struct tenure);
	owner->uncounted = false;
	for (size_t i = 0; i < length(settings->sightings); i++) {
		const struct sighting *sighting = AT(settings->sightings, struct sighting, i);
		int64_t index = lookout_find(owner->surveyor->lookout, sighting->id);

		if (index >= 0 && follow_filter(owner, index, sighting->setting,
		                                AT(settings->filters, struct kernel_filter, i), &caught_up))
			*APPEND(filtered, size_t) = index;
		enabled[index < 0 ? length(events) : (size_t)index] = true;
		owner->uncounted |= index < 0 || AT(events, struct event_facts, index)->unwitnessed;
	}
	for (size_t i = 0; i < length(events); i++) {
		struct tenure *tenure = AT(owner->tenures, struct tenure, i);
		int64_t at = owner->last_writer.at && owner->news ? (int64_t)owner->last_writer.at
		                                                  : (int64_t)settings->survey.at;

		if (enabled[i] == tenure->enabled)
			continue;
		*APPEND(*(enabled[i] ? &switched_on : &switched_off), size_t) = i;
		tenure->enabled = enabled[i];
		*(enabled[i] ? &tenure->since : &tenure->until) = owner->surveyed ? at : 1;
	}
	note_events(owner, filtered, "filter", "changed");
	note_events(owner, switched_on, "enable", "set to 1");
	note_events(owner, switched_off, "enable", "set to 0");
	return caught_up;
}

static bool follow(struct owner *owner, bool last)
{
	struct lookout *lookout = owner->surveyor->lookout;
	struct settings settings = survey_settings(owner->surveyor, owner->news ? NULL : &owner->settings);
	const struct survey *survey = &settings.survey;
	bool same_instance = survey->instance && survey->instance == owner->settings.survey.instance;

	touches_deliver_glimpses(owner->touches);
	follow_existence(owner, survey);

	bool caught_up = lookout_take_on(lookout, lookout->sightings, survey->sightings);

	if (caught_up) /* shows the witness where the new events' switches are */
		run_program(lookout->witness->skeleton->progs.take_survey, 0, 0, 0);
	if (caught_up || !settings.same_events ||
	    length(owner->tenures) < length(owner->evidence->manifest.events))
		caught_up |= follow_events(owner, &settings);
	follow_switch(owner, survey, last);
	if (same_instance)
		note_settings(owner, &owner->settings, &settings);
	/* The manifest describes the capture, not what its teardown leaves. */
	if (survey->instance && ((survey->sightings && !survey->off) || !globals(owner)->phase))
		describe(owner, &settings);
	mark_cpus(owner, (struct watch_notes){ .uncounted = caught_up || owner->uncounted });
	settings_clear(&owner->settings);
	owner->settings = settings;
	return caught_up;
}

bool owner_survey(struct owner *owner, bool last)
{
	bool caught_up;

	touches_watch_more(owner->touches, owner->instance);
	caught_up = follow(owner, last);
	if (owner->readers_unknown)
		find_readers(owner);
	owner->surveyed = true;
	owner->news = owner->events_written = owner->readers_unknown = false;
	if (!owner->expected_until)
		owner->last_writer = (struct actor){ 0 };
	return caught_up;
}

void owner_clear(struct owner *owner)
{
	EACH (struct tenure, tenure, owner->tenures)
		g_free(tenure->filter);
	g_clear_pointer(&owner->tenures, g_array_unref);
	g_clear_pointer(&owner->instance, tracefs_instance_free);
	readers_clear(&owner->readers);
	settings_clear(&owner->settings);
}
