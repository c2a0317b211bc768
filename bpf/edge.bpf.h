/*
 * Exact window edges where a task can be switched out between its count and its record.
 *
 * While an edge is open, each task crosses it on its own, per event, at a firing that cannot be nested in
 * another: every earlier firing has reached the ring by then. Later firings count as "ahead", and the ring's
 * last stamp at that moment tells their records from the earlier ones.
 */
#pragma once

#include "kernel.bpf.h"

struct crossing_key {
	__u32 pid, slot;
};

struct crossing {
	__u64 stamp;
	__u64 exposed_at; /* preempted after a firing that the witness missed */
	__u32 crossed;
	__u32 late; /* crossed after the fences began, so it vouches for no exposure */
};

struct last_switch {
	__u64 stamp;
	__u64 slept_at; /* a task that sleeps of its own accord has no firing in flight */
};

HASH(crossings, struct crossing_key, struct crossing);
HASH(last_switches, __u32, struct last_switch);
SHARED_ARRAY(cuts, struct task_cut);

__u32 cut_count;
__u64 exposed_count;

static __always_inline void *find_or_add(void *hash, const void *key, struct cpu_state *cpu)
{
	const struct crossing empty = {};
	void *value = bpf_map_lookup_elem(hash, key);

	if (!value) {
		bpf_map_update_elem(hash, key, &empty, BPF_NOEXIST);
		value = bpf_map_lookup_elem(hash, key);
	}
	if (!value)
		__sync_fetch_and_add(&cpu->doubt, 1);
	return value;
}

/* Brings the tally up to the kernel's count of misses. Returns how many are new. */
static __always_inline __u64 take_misses(struct tally *tally, const struct cpu_state *cpu, __u64 misses)
{
	__u64 fresh = misses - tally->total[MISSED];

	tally->total[MISSED] = misses;
	tally->total[MISSED_WITHIN] += cpu->in_scope ? fresh : 0;
	return fresh;
}

/* Preemption is off. Returns whether this firing lies beyond the edge. */
static __always_inline bool cross_edge(__u32 slot_index, struct tally *tally, bool never_nested)
{
	struct crossing_key key = { .pid = current_pid(), .slot = slot_index };
	struct crossing *crossing = bpf_map_lookup_elem(&crossings, &key);
	struct slot *slot = element(&slots, slot_index);
	struct cpu_state *cpu = this_cpu();

	if (crossing && crossing->crossed)
		return true;
	if (!slot || !cpu)
		return false;
	if (!never_nested) {
		__u32 depth = preempt_count(cpu);

		if (depth == 0)
			__sync_fetch_and_add(&cpu->doubt, 1);
		if (depth != 1)
			return false;
	}
	crossing = find_or_add(&crossings, &key, cpu);
	if (!crossing)
		return false;

	/* An interrupt that fires this event now is a miss, which must fall on a known side of the stamp. */
	struct ring_buffer_per_cpu *ring = find_ring(bpf_get_smp_processor_id());
	__u64 misses = read_misses(slot, cpu);
	__u64 stamp = last_stamp(ring);
	__u64 later_misses = read_misses(slot, cpu);

	if (later_misses != misses) {
		misses = later_misses;
		stamp = last_stamp(ring);
		__sync_fetch_and_add(&cpu->doubt, read_misses(slot, cpu) - misses);
	}
	take_misses(tally, cpu, misses);

	/* The task's earlier records may be in other CPUs' rings. */
	struct last_switch *last = bpf_map_lookup_elem(&last_switches, &key.pid);

	if (last && last->stamp > stamp)
		stamp = last->stamp;
	crossing->stamp = stamp > edge_floor ? stamp : edge_floor;
	crossing->late = edge_phase == EDGE_CLOSING;
	crossing->crossed = true;
	return true;
}

struct slice {
	__u32 cpu, pid;
	bool preempted;
};

/* A miss names no task, but all misses since the last switch on this CPU are the current task's. */
static long settle_misses(__u32 slot_index, struct slice *slice)
{
	struct crossing_key key = { .pid = slice->pid, .slot = slot_index };
	struct tally *tally = element(&tallies, slice->cpu * slot_count + slot_index);
	struct slot *slot = element(&slots, slot_index);
	struct cpu_state *cpu = element(&cpus, slice->cpu);

	if (!tally || !slot || !cpu || slot_index < FIRST_EVENT_SLOT)
		return 0;

	__u64 fresh = take_misses(tally, cpu, read_misses(slot, cpu));

	if (!fresh || edge_phase < EDGE_OPEN)
		return 0;

	struct crossing *crossing = bpf_map_lookup_elem(&crossings, &key);

	if (crossing && crossing->crossed) {
		tally->ahead[MISSED] += fresh;
		tally->ahead[MISSED_WITHIN] += cpu->in_scope ? fresh : 0;
	} else if (slice->preempted) {
		crossing = find_or_add(&crossings, &key, cpu);
		if (crossing)
			crossing->exposed_at = bpf_ktime_get_ns();
	}
	return 0;
}

static __always_inline void end_slice(struct cpu_state *cpu, __u32 pid, bool preempted)
{
	struct slice slice = { .cpu = bpf_get_smp_processor_id(), .pid = pid, .preempted = preempted };

	bpf_loop(slot_count, settle_misses, &slice, 0);
	if (!pid || edge_phase == EDGE_OFF)
		return;

	struct last_switch *last = find_or_add(&last_switches, &pid, cpu);

	if (!last)
		return;
	__u64 stamp = last_stamp(find_ring(slice.cpu));

	if (stamp > last->stamp)
		last->stamp = stamp;
	if (!preempted && edge_phase == EDGE_OPEN)
		last->slept_at = bpf_ktime_get_ns();
}

static long export_crossing(void *hash, struct crossing_key *key, struct crossing *crossing, void *unused)
{
	struct last_switch *last = bpf_map_lookup_elem(&last_switches, &key->pid);
	struct task_cut *cut = element(&cuts, cut_count);
	bool landed =
		(crossing->crossed && !crossing->late) || (last && last->slept_at > crossing->exposed_at);

	if (crossing->exposed_at && !landed)
		exposed_count++;
	if (crossing->crossed && cut) {
		*cut = (struct task_cut){ .pid = key->pid, .slot = key->slot, .stamp = crossing->stamp };
		cut_count++;
	}
	return 0;
}

static long forget(void *hash, void *key, void *value, void *unused)
{
	bpf_map_delete_elem(hash, key);
	return 0;
}

/* Reading a hash map through bpf() would make the kernel skip perf-attached programs meanwhile. */
SEC("raw_tp")
int export_cuts(void *context)
{
	cut_count = 0;
	exposed_count = 0;
	bpf_for_each_map_elem(&crossings, export_crossing, NULL, 0);
	bpf_for_each_map_elem(&last_switches, forget, NULL, 0);
	return 0;
}

/* A program that was still running when the last edge was exported may have added to it. */
SEC("raw_tp")
int forget_crossings(void *context)
{
	bpf_for_each_map_elem(&crossings, forget, NULL, 0);
	return 0;
}
