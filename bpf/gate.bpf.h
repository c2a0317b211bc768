/*
 * Counting beside somebody else's capture. The owner may change anything at any moment, so each firing looks
 * at the switches that ftrace's probe obeys.
 */
#pragma once

#include "kernel.bpf.h"
#include "watching.h"

extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

#define RING_SWITCHED_OFF (1 << 20) /* by tracing_on; the bits below count other pauses */

const volatile bool direct_loads;
const volatile struct event_flags event_flags;

SHARED_ARRAY(pause_marks, struct pause_marks); /* by CPU, then slot */

__u64 turns; /* changes of any switch */
__u64 phase; /* odd while the capture runs; 0 until its first record */
__u64 started_at, stopped_at;

enum gate {
	GATE_CLOSED, /* the event is disabled, so it is no part of the capture */
	GATE_OPEN,
	GATE_MASKED,
	GATE_VAGUE, /* a PID list decides, or a ring is being cleared */
	GATE_KINDS = 3,
	GATE_PAUSED = 4,
	GATE_PHASE = 8, /* times the phase of a pause */
};

/* A helper call takes several times as long. Any type that begins with a word will do. */
static __always_inline __u64 peek(const void *address)
{
	if (!direct_loads)
		return read_word(address);
	return ((struct timespec64 *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64)))
	        ->tv_sec;
}

static __always_inline __u64 event_setting(struct trace_event_file *file, __u64 flags)
{
	if ((flags & (event_flags.enabled | event_flags.soft_disabled)) != event_flags.enabled)
		return 0;
	return (flags & event_flags.filtered ? peek(&file->filter) : 0) ?: NO_FILTER;
}

static __always_inline void note_turn(__u64 *last_seen, __u64 now)
{
	if (*last_seen == now)
		return;
	*last_seen = now;
	__sync_fetch_and_add(&turns, 1);
}

/* The low half stops the whole buffer, the high half this CPU's ring. */
static __always_inline __u64 read_switches(const struct watched_ring *watched)
{
	return (__u32)peek(&((struct trace_buffer *)watched->buffer)->record_disabled) |
	       peek(&((struct ring_buffer_per_cpu *)watched->ring)->record_disabled) << 32;
}

static __always_inline __u64 read_offers(const struct watched_ring *watched)
{
	struct ring_buffer_per_cpu *ring = (void *)watched->ring;

	return peek(&ring->entries) + peek(&ring->dropped_events);
}

static __always_inline __u64 cpu_mask_address(void)
{
	struct trace_array___offstack *offstack = (void *)instance;

	if (bpf_core_field_exists(offstack->tracing_cpumask))
		return read_word(&offstack->tracing_cpumask);
	return (__u64) & ((struct trace_array *)instance)->tracing_cpumask;
}

static __always_inline bool cpu_is_masked(__u32 cpu)
{
	return !(read_word((__u64 *)cpu_mask_address() + cpu / 64) >> (cpu % 64) & 1);
}

static __always_inline bool has_pid_list(__u64 flags)
{
	struct trace_array *array = (void *)instance;

	return flags & event_flags.pid_filter &&
	       (peek(&array->filtered_pids) || peek(&array->filtered_no_pids));
}

/* ftrace's own verdict: its first probe on the scheduler's events has already adapted it to them. */
static __always_inline bool pid_is_ignored(const struct cpu_state *cpu)
{
	struct trace_array_cpu *data =
		(void *)(peek(&((struct trace_array *)instance)->array_buffer.data) + cpu->percpu_offset);

	return (__u8)read_word(&data->ignore_pid);
}

/* `seen` was read before the switch was, so a stale look cannot undo a newer one. */
static __always_inline __u64 enter_phase(__u64 seen, bool running)
{
	if (seen % 2 == running)
		return seen;
	if (__sync_val_compare_and_swap(&phase, seen, seen + 1) == seen && (!seen || !running))
		*(running ? &started_at : &stopped_at) = bpf_ktime_get_ns();
	return seen + 1;
}

static __always_inline void add_at_gate(struct tally *tally, enum counter verdict, __u64 count)
{
	add_counts(tally->total, verdict, count);
	if (tally->gate & GATE_PAUSED)
		add_counts(tally->paused, verdict, count);
}

/* The kernel skips the program only while it runs, so a miss met the gate of the firing before. */
static __always_inline __u64 settle_at_gate(struct tally *tally, __u64 misses)
{
	__u64 fresh = misses - tally->settled_misses;
	__u32 kind = tally->gate & GATE_KINDS;

	tally->settled_misses = misses;
	if (!fresh || kind == GATE_CLOSED)
		return fresh;
	add_at_gate(tally, kind == GATE_OPEN ? PASSED : kind == GATE_MASKED ? REJECTED : SEEN, fresh);
	tally->total[MISSED_WITHIN] += fresh;
	return fresh;
}

static __always_inline void mark_pause(__u32 index, const struct tally *tally, __u64 gate)
{
	struct pause_marks *marks = element(&pause_marks, index);

	if (!marks || !(gate & GATE_PAUSED) || gate / GATE_PHASE == marks->phase)
		return;
	if (!marks->phase)
		__builtin_memcpy(marks->leading, tally->paused, sizeof(marks->leading));
	__builtin_memcpy(marks->at_stop, tally->paused, sizeof(marks->at_stop));
	marks->phase = gate / GATE_PHASE;
}

/*
 * A switch can turn between the witness's look and ftrace's. The judge allows for a record too few. One too
 * many could hide a loss, so it is counted here.
 */
static __always_inline void note_suspects(struct watched_ring *watched, bool after_ftrace, bool open,
                                          bool wanted)
{
	__u64 offers = read_offers(watched);

	if ((watched->wary || (after_ftrace && !open)) &&
	    (__s64)(offers - watched->expected) > (after_ftrace && wanted))
		watched->suspects++;
	watched->expected = offers + (!after_ftrace && wanted);
	watched->wary = !after_ftrace && !open;
}

/* `verdict` is that of the slot's compiled filter, or SEEN. */
static __always_inline void count_watched(__u32 slot_index, enum counter verdict)
{
	__u32 here = bpf_get_smp_processor_id(), index = here * slot_count + slot_index;
	struct tally *tally = element(&tallies, index);
	struct slot *slot = element(&slots, slot_index);
	struct cpu_state *cpu = element(&cpus, here);

	if (!tally || !slot || !cpu || !slot->file || !cpu->watched.ring)
		return;

	struct trace_event_file *file = (void *)slot->file;
	__u64 seen_phase = *(volatile __u64 *)&phase;
	__u64 flags = peek(&file->flags), setting = event_setting(file, flags);
	__u64 switches = read_switches(&cpu->watched), gate = GATE_OPEN;

	note_turn(&slot->setting, setting);
	note_turn(&cpu->watched.switches, switches);
	verdict = setting == NO_FILTER ? PASSED : setting == slot->compiled ? verdict : SEEN;
	if (!setting) {
		gate = GATE_CLOSED;
	} else if (switches >> 32) {
		gate = cpu_is_masked(here) ? GATE_MASKED : GATE_VAGUE;
		verdict = gate == GATE_MASKED || verdict == REJECTED ? REJECTED : SEEN;
	} else if (has_pid_list(flags)) {
		gate = GATE_VAGUE;
		verdict = pid_is_ignored(cpu) ? REJECTED : verdict;
	} else if (setting != NO_FILTER) {
		gate = GATE_VAGUE;
	}
	if (setting && switches & RING_SWITCHED_OFF)
		gate |= GATE_PAUSED | enter_phase(seen_phase, false) * GATE_PHASE;
	else if (setting && (__u32)switches)
		gate |= GATE_PAUSED | enter_phase(seen_phase, true) * GATE_PHASE;
	else if (setting && !switches)
		enter_phase(seen_phase, true);

	if (preempting || gate != tally->gate) {
		__u64 misses =
			slot->misses_address ? peek((void *)(slot->misses_address + cpu->percpu_offset)) : 0;
		__u64 fresh = settle_at_gate(tally, misses);

		if (gate != tally->gate) {
			cpu->watched.suspects += preempting ? fresh : 0;
			mark_pause(index, tally, gate);
			tally->gate = gate;
		}
	}
	if (setting)
		add_at_gate(tally, verdict, 1);
	note_suspects(&cpu->watched, slot->after_ftrace, setting && !switches,
	              setting && !switches && verdict != REJECTED);
	if (!(flags & event_flags.enabled) && slot->after_ftrace)
		slot->after_ftrace = false;
}
