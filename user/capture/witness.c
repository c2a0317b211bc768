#include "capture/witness_state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "capture/kallsyms.h"
#include "capture/scope.h"
#include "filter/compile.h"

#define MOST_CUTS 16384

static void set_constants(struct witness *witness, const struct evidence *evidence)
{
	struct witness_bpf__rodata *constants = witness->skeleton->rodata;
	bool any_syscall = false, any_other = false, any_masked = false, any_function = false;

	EACH (struct event_facts, event, witness->events) {
		enum method method = method_of(event);
		bool ordinary = method == BY_TRACEPOINT && !is_on_syscall(event);

		event->can_park = is_on_syscall(event) || method == BY_UPROBE || method == BY_FENTRY;
		any_function |= method == BY_FENTRY;
		event->preemptible = witness->preemption.anywhere && ordinary;
		any_syscall |= is_on_syscall(event);
		any_other |= ordinary;
		constants->watch_uprobes |= method == BY_UPROBE;
		constants->filtered_syscalls |= method == BY_SYSCALL_NUMBER && event->filter;
	}
	EACH (struct cpu_facts, cpu, evidence->cpus)
		any_masked |= cpu->masked;
	constants->slot_count = witness->slot_count;
	constants->preempting = witness->preemption.anywhere;
	constants->syscalls_sleep = witness->preemption.in_syscalls && any_syscall;
	constants->watch_crossings = witness->preemption.anywhere && any_masked && any_other;
	constants->until_stopped = evidence->manifest.until_stopped;
	constants->parks_preempted = constants->watch_crossings || any_function ||
	                             (constants->until_stopped && constants->preempting);
	witness->parks_for_good = any_function || constants->watch_uprobes;
	constants->scoped = witness->scoped;
}

static bool is_divisible(const struct witness *witness)
{
	const struct witness_bpf__rodata *constants = witness->skeleton->rodata;

	return constants->preempting || constants->syscalls_sleep || witness->parks_for_good;
}

static void size_maps(struct witness *witness, const struct filter_program *filters)
{
	struct witness_bpf *skeleton = witness->skeleton;
	bool divisible = is_divisible(witness);

	bpf_map__set_max_entries(skeleton->maps.tallies, witness->slot_count * witness->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.snapshots, witness->slot_count * witness->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.slots, witness->slot_count);
	bpf_map__set_max_entries(skeleton->maps.cpus, witness->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.filter_steps, length(filters->steps));
	bpf_map__set_max_entries(skeleton->maps.filter_tables, MAX(length(filters->tables), 1));
	bpf_map__set_max_entries(skeleton->maps.deferrals, witness->defers ? MOST_PARKED : 1);
	bpf_map__set_max_entries(skeleton->maps.names, NAME_SLOTS);
	bpf_map__set_max_entries(skeleton->maps.scope_bits, witness->scoped ? PID_LIMIT / 64 : 1);
	bpf_map__set_max_entries(skeleton->maps.crossings, divisible ? MOST_CUTS : 1);
	bpf_map__set_max_entries(skeleton->maps.last_switches, divisible ? MOST_CUTS : 1);
	bpf_map__set_max_entries(skeleton->maps.cuts, divisible ? MOST_CUTS : 1);
	bpf_map__set_max_entries(skeleton->maps.parked_on, divisible ? MOST_PARKED : 1);
}

/* Each program that is loaded costs start-up time, and some need kernel options that others do not. */
static void choose_programs(struct witness *witness, bool follow_children)
{
	struct witness_bpf *skeleton = witness->skeleton;
	bool used[METHODS] = { false }, filtered_tracepoint = false,
	     preempting = skeleton->rodata->preempting;

	EACH (struct event_facts, event, witness->events) {
		used[method_of(event)] = true;
		filtered_tracepoint |= needs_perf(event);
	}

	bool by_number = used[BY_SYSCALL_NUMBER];

	bpf_program__set_autoload(skeleton->progs.judge_tracepoint, filtered_tracepoint);
	bpf_program__set_autoload(skeleton->progs.judge_late, witness->defers);
	bpf_program__set_autoload(skeleton->progs.count_kprobe, used[BY_KPROBE]);
	bpf_program__set_autoload(skeleton->progs.count_function, used[BY_FENTRY]);
	bpf_program__set_autoload(skeleton->progs.count_uprobe, used[BY_UPROBE]);
	bpf_program__set_autoload(skeleton->progs.follow_waking, witness->scoped);
	bpf_program__set_autoload(skeleton->progs.raw_sys_enter, by_number && !preempting);
	bpf_program__set_autoload(skeleton->progs.raw_sys_exit, by_number && !preempting);
	bpf_program__set_autoload(skeleton->progs.perf_sys_enter, by_number && preempting);
	bpf_program__set_autoload(skeleton->progs.perf_sys_exit, by_number && preempting);
	bpf_program__set_autoload(skeleton->progs.find_preempt_count, preempting);
	bpf_program__set_autoload(skeleton->progs.follow_switch, is_divisible(witness) || witness->scoped);
	bpf_program__set_autoload(skeleton->progs.follow_fork, follow_children);
	bpf_program__set_autoload(skeleton->progs.follow_free, follow_children);
	bpf_program__set_autoload(skeleton->progs.watch_tracepoint, false);
	bpf_program__set_autoload(skeleton->progs.take_survey, false);
	bpf_program__set_autoload(skeleton->progs.copy_out, false);
	bpf_program__set_autoload(skeleton->progs.note_actor, false);
}

static bool map_arrays(struct witness *witness)
{
	struct witness_bpf *skeleton = witness->skeleton;

	witness->tallies = map_array(skeleton->maps.tallies);
	witness->snapshots = map_array(skeleton->maps.snapshots);
	witness->slots = map_array(skeleton->maps.slots);
	witness->cpus = map_array(skeleton->maps.cpus);
	witness->cuts = map_array(skeleton->maps.cuts);
	witness->names = map_array(skeleton->maps.names);
	witness->scope_bits = map_array(skeleton->maps.scope_bits);
	return witness->tallies && witness->snapshots && witness->slots && witness->cpus && witness->cuts &&
	       witness->names && witness->scope_bits;
}

static bool fill_array(const struct bpf_map *map, const GArray *items)
{
	void *array = map_array(map);

	if (array && items)
		memcpy(array, items->data, (size_t)items->len * bpf_map__value_size(map));
	unmap_array(map, array);
	return array != NULL;
}

static bool find_kernel_objects(struct witness *witness, struct tracefs_instance *instance,
                                const struct evidence *evidence)
{
	auto_fd stats = tracefs_open(instance, "per_cpu/cpu0/stats", O_RDONLY);
	bool found = stats >= 0 && ask(witness, ASK_INSTANCE, stats, 0) == 0;

	for (size_t cpu = 0; found && cpu < witness->cpu_count; cpu++)
		found = ask(witness, ASK_PERCPU_OFFSET, bpf_map__fd(witness->skeleton->maps.anchor), cpu) ==
		        0;
	EACH (struct cpu_facts, cpu, evidence->cpus)
		witness->cpus[cpu->cpu].masked = cpu->masked;
	if (witness->preemption.anywhere)
		run_program(witness->skeleton->progs.find_preempt_count, 0, 0, 0);
	return found;
}

void visit_tasks(const struct witness *witness)
{
	struct bpf_link *link = bpf_program__attach_iter(witness->skeleton->progs.visit_tasks, NULL);
	auto_fd iterator = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char nothing;

	while (read(iterator, &nothing, 1) < 0 && errno == EAGAIN)
		;
	bpf_link__destroy(link);
}

static void compile_filters(struct witness *witness, struct filter_program *filters)
{
	bool probes_fault = filters->dialect.probes_fault;

	EACH (struct event_facts, event, witness->events) {
		bool may_defer = probes_fault && method_of(event) == BY_SYSCALL_NUMBER && event->filter &&
		                 strstr(event->filter, ".ustring");

		filters->dialect.probes_fault = may_defer;
		*APPEND(witness->first_steps, uint32_t) = compile_event_filter(filters, event);
		filters->dialect.probes_fault = false;
		*APPEND(witness->first_late_steps, uint32_t) =
			may_defer ? compile_event_filter(filters, event) : 0;
		witness->defers |= may_defer;
	}
}

/* Where one tracepoint has a filter, the program is fitted to it, and makes no call for a simple test. */
static void fit_to_sole_filter(struct witness *witness, const struct filter_program *filters)
{
	struct witness_bpf__rodata *constants = witness->skeleton->rodata;
	size_t count = 0, sole = 0;

	for (size_t i = 0; i < length(witness->events); i++) {
		const struct event_facts *event = AT(witness->events, struct event_facts, i);

		if (needs_perf(event) && !count++)
			sole = i;
	}
	if (count != 1)
		return;

	const struct filter_step *first =
		AT(filters->steps, struct filter_step, *AT(witness->first_steps, uint32_t, sole));

	constants->sole_filtered_slot = FIRST_EVENT_SLOT + sole;
	if (first->source == FROM_RECORD && first->size && !(first->size & (first->size - 1)) &&
	    first->offset % first->size == 0) {
		constants->first_field_offset = first->offset;
		aim_load(witness->skeleton->progs.judge_tracepoint, PATCH_FIELD_OFFSET,
		         (int16_t)first->offset, first->size);
	}
}

static bool load(struct witness *witness, struct tracefs_instance *instance, struct evidence *evidence,
                 witness_fitter *fit, GError **error)
{
	struct manifest *manifest = &evidence->manifest;
	auto_program filters = filter_program_new(manifest->dialect, find_kernel_function);

	compile_filters(witness, &filters);
	witness->skeleton = witness_bpf__open();
	if (!witness->skeleton)
		return fail_bpf(error, "cannot open the BPF programs");
	set_constants(witness, evidence);
	fit_to_sole_filter(witness, &filters);
	size_maps(witness, &filters);
	choose_programs(witness, witness->scoped && manifest->follows_children);
	if (fit)
		fit(witness);
	if (witness_bpf__load(witness->skeleton) || !map_arrays(witness) ||
	    !fill_array(witness->skeleton->maps.filter_steps, filters.steps) ||
	    !fill_array(witness->skeleton->maps.filter_tables, filters.tables))
		return fail_bpf(error, "cannot load the BPF programs");
	witness->skeleton->bss->slots_in_use = FIRST_EVENT_SLOT + length(witness->events);
	return find_kernel_objects(witness, instance, evidence) ||
	       fail_bpf(error, "BPF cannot find the instance's ring");
}

struct witness *witness_load(struct tracefs_instance *instance, struct preemption preemption,
                             struct evidence *evidence, size_t capacity, witness_fitter *fit, GError **error)
{
	struct witness *witness = g_new(struct witness, 1);

	*witness = (struct witness){
		.preemption = preemption,
		.uprobes = g_ptr_array_new(),
		.events = evidence->manifest.events,
		.slot_count = FIRST_EVENT_SLOT + capacity,
		.cpu_count = libbpf_num_possible_cpus(),
		.scoped = length(evidence->manifest.pids) > 0,
	};
	if (!load(witness, instance, evidence, fit, error))
		g_clear_pointer(&witness, witness_stop);
	return witness;
}

struct witness *witness_start(struct tracefs_instance *instance, struct preemption preemption,
                              struct evidence *evidence, GError **error)
{
	struct witness *witness =
		witness_load(instance, preemption, evidence, length(evidence->manifest.events), NULL, error);

	if (witness && scope_begin(witness, instance, &evidence->manifest, error) &&
	    attach_witness(witness, error))
		scope_catch_up(witness, instance);
	else
		g_clear_pointer(&witness, witness_stop);
	return witness;
}

void witness_stop(struct witness *witness)
{
	struct witness_bpf *skeleton = witness->skeleton;

	for (size_t i = length(witness->descriptors); i-- > 0;)
		close(*AT(witness->descriptors, int, i));
	for (size_t i = 0; i < witness->uprobes->len; i++)
		bpf_link__destroy(witness->uprobes->pdata[i]);
	g_ptr_array_unref(witness->uprobes);
	g_clear_pointer(&witness->descriptors, g_array_unref);
	g_clear_pointer(&witness->raw_links, g_array_unref);
	g_clear_pointer(&witness->first_steps, g_array_unref);
	g_clear_pointer(&witness->first_late_steps, g_array_unref);
	g_clear_pointer(&witness->profiles, g_array_unref);
	g_clear_pointer(&witness->first_totals, g_array_unref);
	if (skeleton) {
		unmap_array(skeleton->maps.tallies, witness->tallies);
		unmap_array(skeleton->maps.snapshots, witness->snapshots);
		unmap_array(skeleton->maps.slots, witness->slots);
		unmap_array(skeleton->maps.cpus, witness->cpus);
		unmap_array(skeleton->maps.cuts, witness->cuts);
		unmap_array(skeleton->maps.names, witness->names);
		unmap_array(skeleton->maps.scope_bits, witness->scope_bits);
	}
	witness_bpf__destroy(skeleton);
	g_free(witness);
}
