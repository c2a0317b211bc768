#include "capture/witness_state.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MOST_CUTS 16384
#define MOST_PARKED 4096

static bool is_on_syscall(const char *name)
{
	return g_str_has_prefix(name, "syscalls:") || g_str_has_prefix(name, "raw_syscalls:");
}

static void set_constants(struct witness *witness, const struct evidence *evidence)
{
	struct witness_bpf__rodata *constants = witness->skeleton->rodata;
	bool any_syscall = false, any_other = false, any_masked = false;

	EACH (struct event_facts, event, witness->events) {
		event->on_syscall = is_on_syscall(event->name);
		event->preemptible = witness->preemption.anywhere && !event->on_syscall;
		any_syscall |= event->on_syscall;
		any_other |= !event->on_syscall;
	}
	EACH (struct cpu_facts, cpu, evidence->cpus)
		any_masked |= cpu->masked;
	constants->slot_count = witness->slot_count;
	constants->preempting = witness->preemption.anywhere;
	constants->syscalls_sleep = witness->preemption.in_syscalls && any_syscall;
	constants->watch_crossings = witness->preemption.anywhere && any_masked && any_other;
	constants->scoped = witness->scoped;
}

static void size_maps(struct witness *witness)
{
	struct witness_bpf *skeleton = witness->skeleton;
	bool divisible = skeleton->rodata->preempting || skeleton->rodata->syscalls_sleep;

	bpf_map__set_max_entries(skeleton->maps.tallies, witness->slot_count * witness->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.snapshots, witness->slot_count * witness->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.slots, witness->slot_count);
	bpf_map__set_max_entries(skeleton->maps.cpus, witness->cpu_count);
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
	bool by_number = false, preempting = skeleton->rodata->preempting;

	EACH (struct event_facts, event, witness->events)
		by_number |= g_str_has_prefix(event->name, "syscalls:");
	bpf_program__set_autoload(skeleton->progs.raw_sys_enter, by_number && !preempting);
	bpf_program__set_autoload(skeleton->progs.raw_sys_exit, by_number && !preempting);
	bpf_program__set_autoload(skeleton->progs.perf_sys_enter, by_number && preempting);
	bpf_program__set_autoload(skeleton->progs.perf_sys_exit, by_number && preempting);
	bpf_program__set_autoload(skeleton->progs.find_preempt_count, preempting);
	bpf_program__set_autoload(skeleton->progs.follow_switch,
	                          preempting || skeleton->rodata->syscalls_sleep || witness->scoped);
	bpf_program__set_autoload(skeleton->progs.follow_fork, follow_children);
	bpf_program__set_autoload(skeleton->progs.follow_free, follow_children);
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

static bool find_kernel_objects(struct witness *witness, struct tracefs_instance *instance,
                                const struct evidence *evidence)
{
	g_autofree char *file = cpu_file(AT(evidence->cpus, struct cpu_facts, 0)->cpu, "stats");
	auto_fd stats = tracefs_open(instance, file, O_RDONLY);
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

static void visit_tasks(const struct witness *witness)
{
	struct bpf_link *link = bpf_program__attach_iter(witness->skeleton->progs.visit_tasks, NULL);
	auto_fd iterator = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char nothing;

	while (read(iterator, &nothing, 1) < 0 && errno == EAGAIN)
		;
	bpf_link__destroy(link);
}

static bool list_scope(struct witness *witness, GArray *pids, GError **error)
{
	EACH (int64_t, pid, pids) {
		witness->skeleton->bss->namespace_pid = *pid;
		witness->skeleton->bss->global_pid = 0;
		visit_tasks(witness);
		if (*pid && !witness->skeleton->bss->global_pid)
			return fail(error, "no task has the PID %" PRId64 "; give -P one that is running",
			            *pid);
		*pid = *pid ? witness->skeleton->bss->global_pid : 0;
		witness->scope_bits[*pid / 64] |= UINT64_C(1) << (*pid % 64);
	}
	return true;
}

static bool load(struct witness *witness, struct tracefs_instance *instance, struct evidence *evidence,
                 GError **error)
{
	struct manifest *manifest = &evidence->manifest;

	witness->skeleton = witness_bpf__open();
	if (!witness->skeleton)
		return fail_bpf(error, "cannot open the BPF programs");
	set_constants(witness, evidence);
	size_maps(witness);
	choose_programs(witness, manifest->follows_children);
	if (witness_bpf__load(witness->skeleton) || !map_arrays(witness))
		return fail_bpf(error, "cannot load the BPF programs");
	if (!find_kernel_objects(witness, instance, evidence))
		return fail_bpf(error, "BPF cannot find the instance's ring");
	return list_scope(witness, manifest->pids, error) &&
	       attach_witness(witness, manifest->follows_children, error);
}

struct witness *witness_start(struct tracefs_instance *instance, struct preemption preemption,
                              struct evidence *evidence, GError **error)
{
	struct witness *witness = g_new(struct witness, 1);

	*witness = (struct witness){
		.preemption = preemption,
		.events = evidence->manifest.events,
		.slot_count = FIRST_EVENT_SLOT + length(evidence->manifest.events),
		.cpu_count = libbpf_num_possible_cpus(),
		.scoped = length(evidence->manifest.pids) > 0,
	};
	if (!load(witness, instance, evidence, error))
		g_clear_pointer(&witness, witness_stop);
	return witness;
}

void witness_stop(struct witness *witness)
{
	struct witness_bpf *skeleton = witness->skeleton;

	for (size_t i = length(witness->descriptors); i-- > 0;)
		close(*AT(witness->descriptors, int, i));
	g_clear_pointer(&witness->descriptors, g_array_unref);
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

int64_t witness_own_pid(const struct witness *witness)
{
	return ask(witness, ASK_OWN_PID, 0, 0);
}

char *witness_task_names(const struct witness *witness)
{
	GString *lines = g_string_new("");

	visit_tasks(witness);
	for (const struct task_name *name = witness->names; name < witness->names + NAME_SLOTS; name++) {
		g_autofree char *comm = name->pid ? g_strndup(name->comm, sizeof(name->comm)) : NULL;

		/* Readers stop at a line with no name, and a newline in a name would forge a line. */
		for (char *at = comm; at && *at; at++)
			*at = g_ascii_iscntrl(*at) ? '?' : *at;
		if (comm && *g_strchug(comm))
			g_string_append_printf(lines, "%llu %s\n", name->pid, comm);
	}
	return g_string_free(lines, false);
}

void witness_conclude(const struct witness *witness, struct evidence *evidence)
{
	for (size_t index = 0; index < witness->cpu_count; index++) {
		struct cpu_facts *cpu = evidence_cpu(evidence, (int64_t)index);

		for (size_t slot = FIRST_EVENT_SLOT; !cpu && slot < witness->slot_count; slot++)
			evidence->uncovered_firings +=
				(int64_t)witness->tallies[index * witness->slot_count + slot].total[SEEN];
		if (cpu) {
			cpu->strays = (int64_t)witness->cpus[index].strays;
			cpu->crossings = (int64_t)witness->cpus[index].crossings;
		}
	}
	for (size_t i = 0; witness->skeleton->rodata->watch_crossings && i < length(witness->events); i++)
		AT(witness->events, struct event_facts, i)->preemptible &=
			witness->slots[FIRST_EVENT_SLOT + i].preemptible != 0;
}
