/* Programs that the collector runs by hand: the fence, and the look-ups that prepare it. */
#pragma once

#include "edge.bpf.h"
#include "gate.bpf.h"

/* Its address on each CPU reveals that CPU's per-CPU offset, which no kernel symbol need do. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} anchor SEC(".maps");

struct sweep {
	__u32 cpu;
	__u64 sum, unsettled;
};

static long copy_tally(__u32 slot_index, struct sweep *sweep)
{
	struct tally *tally = element(&tallies, sweep->cpu * slot_count + slot_index);
	struct tally *copy = element(&snapshots, sweep->cpu * slot_count + slot_index);
	struct cpu_state *cpu = element(&cpus, sweep->cpu);
	struct slot *slot = element(&slots, slot_index);

	if (!tally || !copy || !cpu || !slot)
		return 1;
	*copy = *tally;
	copy->total[MISSED] = read_misses(slot, cpu);
	sweep->sum += copy->total[SEEN];
	if (watching && slot_index >= FIRST_EVENT_SLOT)
		sweep->unsettled += settle_at_gate(copy, copy->total[MISSED]);
	return 0;
}

static long recount_tally(__u32 slot_index, struct sweep *sweep)
{
	struct tally *tally = element(&tallies, sweep->cpu * slot_count + slot_index);

	if (tally)
		sweep->sum -= tally->total[SEEN];
	return 0;
}

static long stay_quiet(__u32 index, const __u64 *since)
{
	return bpf_ktime_get_ns() - *since >= QUIET_FENCE_NS;
}

static __always_inline void fence_watched(struct cpu_state *cpu, const struct sweep *sweep, __u64 began)
{
	const struct watched_ring *watched = &cpu->watched;

	cpu->fenced_at = began;
	cpu->suspects_at_fence = watched->suspects + (preempting ? sweep->unsettled : 0) +
	                         (watched->wary && (__s64)(read_offers(watched) - watched->expected) > 0);
	bpf_loop(QUIET_FENCE_NS, stay_quiet, &began, 0);
}

/* Reads one CPU's counters and its ring's at one instant. Returns 0 if an interrupt spoilt that. */
SEC("raw_tp")
int fence(__u64 *arguments)
{
	struct sweep sweep = { .cpu = arguments[0] };
	struct cpu_state *cpu = element(&cpus, sweep.cpu);
	struct ring_buffer_per_cpu *ring = find_ring(sweep.cpu);
	__u64 offered = ring_offered(ring), began = watching ? bpf_ktime_get_ns() : 0;

	if (!cpu)
		return 0;
	if ((scoped || edge_phase != EDGE_OFF) && sweep.cpu == bpf_get_smp_processor_id()) {
		struct slice slice = { .cpu = sweep.cpu, .pid = current_pid() };

		bpf_loop(slot_count, settle_misses, &slice, 0);
	}
	bpf_loop(slots_in_use, copy_tally, &sweep, 0);
	read_ring(ring, &cpu->ring);
	cpu->parked_at_fence = cpu->parked;
	cpu->fenced_by = current_pid();
	if (watching)
		fence_watched(cpu, &sweep, began);
	bpf_loop(slots_in_use, recount_tally, &sweep, 0);
	return sweep.sum == 0 && ring_offered(ring) == offered;
}

static __always_inline struct file *open_file(__u32 fd)
{
	struct file **files = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), files, fdt, fd);

	return (void *)read_word(files + fd);
}

SEC("raw_tp")
int ask(__u64 *arguments)
{
	struct file *file = open_file(arguments[1]);
	void *object = BPF_CORE_READ(file, private_data);
	void *traced = BPF_CORE_READ(file, f_inode, i_private);
	__u32 index = arguments[2], first = 0;
	struct cpu_state *cpu = element(&cpus, index);
	struct slot *slot = element(&slots, index);

	switch (arguments[0]) {
	case ASK_PERCPU_OFFSET: {
		void *copy = bpf_map_lookup_percpu_elem(&anchor, &first, index);

		if (!cpu || !copy)
			return -1;
		cpu->percpu_offset = read_word(&copy) - read_word(&((struct bpf_array *)object)->pptrs);
		return 0;
	}
	case ASK_MISSES:
		if (!slot)
			return -1;
		slot->misses_address = (__u64)&BPF_CORE_READ((struct bpf_prog *)object, stats)->misses;
		return 0;
	case ASK_INSTANCE:
		instance = (__u64)traced;
		return traced ? 0 : -1;
	case ASK_RUNNING:
		running_buffer = (__u64)find_buffer();
		return 0;
	case ASK_SYSCALL_NR: {
		struct syscall_metadata *call =
			BPF_CORE_READ((struct trace_event_file *)traced, event_call, data);

		return call ? BPF_CORE_READ(call, syscall_nr) : -1;
	}
	default:
		return (int)current_pid();
	}
}

SEC("syscall")
int find_preempt_count(void *context)
{
	static const char symbol[] = "__preempt_count";
	__u64 address = 0;

	bpf_kallsyms_lookup_name(symbol, sizeof(symbol), 0, &address);
	preempt_count_address = address;
	return 0;
}
