#include "watch/lookout.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "capture/catalog.h"
#include "capture/filtering.h"
#include "capture/kallsyms.h"

#define SPARE_SLOTS 512 /* for the events of modules that are loaded later */
#define MOST_STEPS 16384
#define MOST_TABLES 128
#define MESSAGE_BYTES (512 * KB)

static struct event_flags find_event_flags(void)
{
	static const char *const names[] = { "EVENT_FILE_FL_ENABLED", "EVENT_FILE_FL_SOFT_DISABLED",
		                             "EVENT_FILE_FL_FILTERED", "EVENT_FILE_FL_PID_FILTER" };
	int64_t values[G_N_ELEMENTS(names)];

	kernel_constants(names, values, G_N_ELEMENTS(names));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (values[i] == UNKNOWN)
			return (struct event_flags){ 0 };
	return (struct event_flags){ values[0], values[1], values[2], values[3] };
}

/* Any event may come, with any filter. */
static void fit_for_watching(struct witness *witness)
{
	struct witness_bpf *skeleton = witness->skeleton;
	struct witness_bpf__rodata *constants = skeleton->rodata;
	bool preempting = witness->preemption.anywhere;

	constants->watching = constants->filtered_syscalls = true;
	constants->syscalls_sleep = witness->preemption.in_syscalls;
	constants->parks_preempted = preempting;
	constants->cpu_count = witness->cpu_count;
	constants->direct_loads = kernel_has("bpf_rdonly_cast", BTF_KIND_FUNC);
	constants->event_flags = find_event_flags();

	bpf_map__set_max_entries(skeleton->maps.pause_marks, witness->slot_count * witness->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.slots_by_id, EVENT_IDS);
	bpf_map__set_max_entries(skeleton->maps.sightings, witness->slot_count);
	bpf_map__set_max_entries(skeleton->maps.messages,
	                         MESSAGE_BYTES << g_bit_storage(witness->cpu_count / 32));
	bpf_map__set_max_entries(skeleton->maps.filter_steps, MOST_STEPS);
	bpf_map__set_max_entries(skeleton->maps.filter_tables, MOST_TABLES);
	bpf_map__set_max_entries(skeleton->maps.parked_on, MOST_PARKED);
	bpf_map__set_max_entries(skeleton->maps.names, 1);

	bpf_program__set_autoload(skeleton->progs.judge_tracepoint, true);
	bpf_program__set_autoload(skeleton->progs.raw_sys_enter, !preempting);
	bpf_program__set_autoload(skeleton->progs.raw_sys_exit, !preempting);
	bpf_program__set_autoload(skeleton->progs.perf_sys_enter, preempting);
	bpf_program__set_autoload(skeleton->progs.perf_sys_exit, preempting);
	bpf_program__set_autoload(skeleton->progs.follow_switch, witness->preemption.in_syscalls);
	bpf_program__set_autoload(skeleton->progs.watch_tracepoint, true);
	bpf_program__set_autoload(skeleton->progs.take_survey, true);
	bpf_program__set_autoload(skeleton->progs.copy_out, true);
	bpf_program__set_autoload(skeleton->progs.note_actor, true);
}

static bool map_arrays(struct lookout *lookout)
{
	struct witness_bpf *skeleton = lookout->witness->skeleton;

	lookout->slots_by_id = map_array(skeleton->maps.slots_by_id);
	lookout->sightings = map_array(skeleton->maps.sightings);
	lookout->pause_marks = map_array(skeleton->maps.pause_marks);
	lookout->steps = map_array(skeleton->maps.filter_steps);
	lookout->tables = map_array(skeleton->maps.filter_tables);
	return lookout->slots_by_id && lookout->sightings && lookout->pause_marks && lookout->steps &&
	       lookout->tables;
}

bool lookout_start(struct lookout *lookout, const char *instance, struct evidence *evidence, GError **error)
{
	struct preemption preemption;

	if (!probe_preemption(&preemption, error))
		return false;
	lookout->manifest = &evidence->manifest;
	lookout->manifest->events = g_array_new(false, true, sizeof(struct event_facts));
	lookout->manifest->dialect = probe_dialect(NULL, preemption.in_syscalls);
	lookout->filters = filter_program_new(lookout->manifest->dialect, find_kernel_function);
	lookout->compiled = g_ptr_array_new_with_free_func(g_free);
	lookout->names = index_event_names();
	lookout->witness =
		witness_load(NULL, preemption, evidence, g_hash_table_size(lookout->names) + SPARE_SLOTS,
	                     fit_for_watching, error);
	if (!lookout->witness)
		return false;

	struct witness_bpf *skeleton = lookout->witness->skeleton;

	if (!skeleton->rodata->event_flags.enabled)
		return fail(error,
		            "this kernel's BTF does not describe ftrace's events; please report its version");
	skeleton->bss->top_level = skeleton->bss->instance;
	skeleton->bss->instance = 0;
	skeleton->bss->watcher_pid = witness_own_pid(lookout->witness);
	g_strlcpy((char *)skeleton->bss->instance_name, instance, sizeof(skeleton->bss->instance_name));
	return (map_arrays(lookout) && attach_helper(lookout->witness, skeleton->progs.note_actor)) ||
	       fail_bpf(error, "cannot attach to signal:signal_generate");
}

void lookout_stop(struct lookout *lookout)
{
	if (lookout->witness) {
		struct witness_bpf *skeleton = lookout->witness->skeleton;

		unmap_array(skeleton->maps.slots_by_id, lookout->slots_by_id);
		unmap_array(skeleton->maps.sightings, lookout->sightings);
		unmap_array(skeleton->maps.pause_marks, lookout->pause_marks);
		unmap_array(skeleton->maps.filter_steps, lookout->steps);
		unmap_array(skeleton->maps.filter_tables, lookout->tables);
		witness_stop(lookout->witness);
	}
	if (lookout->names) {
		filter_program_clear(&lookout->filters);
		g_ptr_array_unref(lookout->compiled);
		g_hash_table_unref(lookout->names);
	}
	*lookout = (struct lookout){ 0 };
}

int64_t lookout_find(const struct lookout *lookout, uint64_t id)
{
	return id < EVENT_IDS && lookout->slots_by_id[id]
	               ? (int64_t)lookout->slots_by_id[id] - FIRST_EVENT_SLOT
	               : -1;
}

static void add_event(struct lookout *lookout, struct event_facts facts, bool already_enabled)
{
	struct witness *witness = lookout->witness;
	size_t index = length(witness->events), slot = FIRST_EVENT_SLOT + index;
	struct event_facts *event = APPEND(lookout->manifest->events, struct event_facts);

	*event = facts;
	event->can_park = is_on_syscall(event) || witness->preemption.anywhere;
	if (event->probe)
		event->unwitnessed =
			g_strdup("a witness on a dynamic event would keep its owner from deleting it");
	if (event->can_park && !lookout->follows_switches)
		lookout->follows_switches = attach_helper(witness, witness->skeleton->progs.follow_switch);
	g_ptr_array_add(lookout->compiled, NULL);
	witness->slots[slot].after_ftrace = already_enabled;
	witness->skeleton->bss->slots_in_use = slot + 1;
	lookout->slots_by_id[event->id] = slot;
	attach_event(witness, index, FILTER_UNDECIDED);
	g_clear_pointer(&event->filter, g_free);
}

void lookout_expect(struct lookout *lookout, GArray *events, bool already_enabled)
{
	EACH (struct event_facts, event, events) {
		if (lookout_find(lookout, event->id) < 0 &&
		    lookout->witness->skeleton->bss->slots_in_use < lookout->witness->slot_count)
			add_event(lookout, *event, already_enabled);
		else
			clear_fields(&event_shape, event);
	}
	g_clear_pointer(&events, g_array_unref);
}

static bool is_among(const char *name, void *names)
{
	return g_hash_table_contains(names, name);
}

bool lookout_take_on(struct lookout *lookout, const struct sighting *sightings, size_t count)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *events = NULL;
	bool any = false, stale = false;

	for (size_t i = 0; i < count; i++) {
		if (lookout_find(lookout, sightings[i].id) >= 0)
			continue;

		const char *name = g_hash_table_lookup(lookout->names, GINT_TO_POINTER(sightings[i].id));

		any = true;
		stale = stale || !name || event_id(name) != (int64_t)sightings[i].id;
	}
	if (!any)
		return false;
	if (stale) {
		g_hash_table_unref(lookout->names);
		lookout->names = index_event_names();
	}
	for (size_t i = 0; i < count; i++) {
		char *name = g_hash_table_lookup(lookout->names, GINT_TO_POINTER(sightings[i].id));

		if (name && lookout_find(lookout, sightings[i].id) < 0)
			g_hash_table_insert(wanted, name, (void *)&sightings[i]);
	}
	select_events_where(is_among, wanted, &events, NULL);
	EACH (struct event_facts, event, events)
		if (((const struct sighting *)g_hash_table_lookup(wanted, event->name))->setting != NO_FILTER)
			event->filter = g_strdup("");
	lookout_expect(lookout, events, true);
	return true;
}

/* Kernels differ on some forms, and only writing a filter would tell which this one is. */
static uint32_t compile(struct lookout *lookout, struct event_facts event, const char *text)
{
	struct filter_program *filters = &lookout->filters;
	size_t steps = length(filters->steps), tables = length(filters->tables);

	event.filter = (char *)text;
	if (depends_on_dialect(&event) || steps > MOST_STEPS || tables > MOST_TABLES)
		return FILTER_UNDECIDED;

	uint32_t first_step = compile_event_filter(filters, &event);

	if (length(filters->steps) > MOST_STEPS || length(filters->tables) > MOST_TABLES)
		return FILTER_UNDECIDED;
	for (; steps < length(filters->steps); steps++)
		lookout->steps[steps] = *AT(filters->steps, struct filter_step, steps);
	for (; tables < length(filters->tables); tables++)
		lookout->tables[tables] = *AT(filters->tables, struct filter_table, tables);
	return first_step;
}

bool lookout_filter(struct lookout *lookout, size_t index, const char *text, uint64_t setting)
{
	struct event_facts *event = AT(lookout->manifest->events, struct event_facts, index);
	volatile struct slot *slot = &lookout->witness->slots[FIRST_EVENT_SLOT + index];
	bool was_alone = slot->alone, same_text = g_strcmp0(text, lookout->compiled->pdata[index]) == 0;
	/* A new filter at the old one's address has been judged as the old one. */
	bool misjudged = !same_text && slot->compiled == setting;

	if (event->unwitnessed || (same_text && slot->compiled == setting))
		return true;
	slot->compiled = 0;
	if (!same_text) {
		slot->first_step = compile(lookout, *event, text);
		g_free(lookout->compiled->pdata[index]);
		lookout->compiled->pdata[index] = g_strdup(text);
	}
	if (!attach_predicate(lookout->witness, index))
		event->unwitnessed = g_strdup_printf("BPF cannot attach to it (%s)", g_strerror(errno));
	slot->compiled = setting;
	return !misjudged && slot->alone == was_alone;
}
