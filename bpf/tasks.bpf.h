/* What the witness must know about tasks: the PID scope, who may hold a firing in flight, and names. */
#pragma once

#include "edge.bpf.h"

SHARED_ARRAY(scope_bits, __u64);
SHARED_ARRAY(names, struct task_name);
HASH(parked_on, __u32, __u32);

__u32 namespace_pid, global_pid;

static __always_inline bool listed(__u32 pid)
{
	__u64 *bits = element(&scope_bits, pid / 64);

	return bits && (*bits >> (pid % 64)) & 1;
}

static __always_inline __u64 switch_count(struct task_struct *task)
{
	return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/*
 * ftrace's verdict is the incoming task's from the switch's tracepoint on, while the outgoing task still
 * runs. If neither is running, or the incoming one has left again, the kernel has switched without running
 * follow_switch.
 */
static __always_inline bool current_in_scope(void)
{
	struct cpu_state *cpu = this_cpu();
	__u64 current = bpf_get_current_task();

	if (!cpu)
		return false;
	if (current == cpu->incoming ||
	    (current == cpu->outgoing &&
	     switch_count((struct task_struct *)cpu->incoming) == cpu->incoming_switches))
		return cpu->in_scope;
	return listed(current_pid());
}

static __always_inline bool may_be_in_flight(struct task_struct *task, bool preempted)
{
	return (parks_preempted && preempted) || (syscalls_sleep && inside_syscall_tracepoint(task)) ||
	       (watch_uprobes && may_be_in_uprobe(task));
}

static __always_inline void park(struct cpu_state *cpu, __u32 pid)
{
	__u32 here = bpf_get_smp_processor_id();

	/* A task that cannot be noted stays counted, which costs exactness and nothing else. */
	__sync_fetch_and_add(&cpu->parked, 1);
	if (cpu->parked > cpu->most_parked)
		cpu->most_parked = cpu->parked;
	if (bpf_map_update_elem(&parked_on, &pid, &here, BPF_ANY)) {
		__sync_fetch_and_add(&cpu->strays, 1);
		__sync_fetch_and_add(&cpu->crossings, parks_preempted);
	}
}

static __always_inline void unpark(struct cpu_state *cpu, __u32 pid)
{
	__u32 *where = bpf_map_lookup_elem(&parked_on, &pid);
	struct cpu_state *origin = where ? element(&cpus, *where) : NULL;

	if (!origin)
		return;
	cpu->watched.wary = true;
	if (*where != bpf_get_smp_processor_id()) {
		__sync_fetch_and_add(&origin->strays, 1);
		__sync_fetch_and_add(&origin->crossings, origin->masked != cpu->masked);
	}
	__sync_fetch_and_add(&origin->parked, -1);
	bpf_map_delete_elem(&parked_on, &pid);
}

SEC("tp_btf/sched_switch")
int follow_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	bool preempted = (bool)arguments[0] || (arguments[3] & TASK_RTLOCK_WAIT);
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;

	bool in_scope = scoped && listed(next->pid);

	if (previous->pid && may_be_in_flight(previous, preempted))
		park(cpu, previous->pid);
	if (next->pid && may_be_in_flight(next, true))
		unpark(cpu, next->pid);
	if (edge_phase != EDGE_OFF || in_scope != cpu->in_scope)
		end_slice(cpu, previous->pid, preempted);
	if (scoped) {
		cpu->in_scope = in_scope;
		cpu->outgoing = bpf_get_current_task();
		cpu->incoming = as_number(next);
		cpu->incoming_switches = next->nvcsw + next->nivcsw;
	}
	return 0;
}

/* ftrace also renews its verdict after a wake-up, which shows once exec has given the task another PID. */
SEC("tp_btf/sched_waking")
int follow_waking(__u64 *arguments)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu && bpf_get_current_task() == cpu->incoming &&
	    (cpu->in_scope || listed(((struct task_struct *)arguments[0])->pid)))
		cpu->in_scope = listed(current_pid());
	return 0;
}

SEC("tp_btf/sched_process_fork")
int follow_fork(__u64 *arguments)
{
	__u32 child = ((struct task_struct *)arguments[1])->pid;
	__u64 *bits = element(&scope_bits, child / 64);

	if (bits && listed(((struct task_struct *)arguments[0])->pid))
		__sync_fetch_and_or(bits, 1ULL << (child % 64));
	return 0;
}

SEC("tp_btf/sched_process_free")
int follow_free(__u64 *arguments)
{
	__u32 pid = ((struct task_struct *)arguments[0])->pid;
	__u64 *bits = element(&scope_bits, pid / 64);

	if (bits)
		__sync_fetch_and_and(bits, ~(1ULL << (pid % 64)));
	return 0;
}

/* ftrace remembers only 128 names by default, and that setting is shared with every other capture. */
static __always_inline void note_name(struct task_struct *task)
{
	struct task_name *name = element(&names, task->pid % (__u32)NAME_SLOTS);

	if (!name)
		return;
	name->pid = task->pid;
	bpf_probe_read_kernel_str(name->comm, sizeof(name->comm), task->comm);
}

SEC("tp_btf/sched_process_exit")
int name_exiting(__u64 *arguments)
{
	note_name((void *)arguments[0]);
	return 0;
}

/* Also translates namespace_pid, since ftrace knows only the PIDs of the first namespace. */
SEC("iter/task")
int visit_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;
	note_name(task);

	__u32 level = bpf_get_current_task_btf()->thread_pid->level;
	char *numbers = (char *)&BPF_CORE_READ(task, thread_pid)->numbers;
	struct upid *number = (void *)(numbers + (__u64)level * bpf_core_type_size(struct upid));

	if ((__u32)BPF_CORE_READ(number, nr) == namespace_pid)
		global_pid = task->pid;
	return 0;
}
