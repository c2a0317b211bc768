/* Settings and maps of the witness. */
#pragma once

#include "shared.h"
#include "vmlinux.h"
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Fixed before loading, so the verifier removes what a capture does not use. */
const volatile __u32 slot_count = FIRST_EVENT_SLOT;
const volatile bool preempting;          /* any tracepoint can be preempted between its probes */
const volatile bool syscalls_sleep;      /* the system call tracepoints can be switched out there */
const volatile bool watch_crossings;     /* a preempted task could carry a firing over the CPU mask */
const volatile __u32 sole_filtered_slot; /* if one tracepoint has a filter; it saves a call for the cookie */
const volatile __u16 first_field_offset; /* of the field that its filter tests first, or 0 */
const volatile bool filtered_syscalls;
const volatile bool watch_uprobes;   /* a task can be switched out between a uprobe's consumers */
const volatile bool parks_preempted; /* any task that is preempted may hold a firing in flight */
const volatile bool until_stopped;   /* the window ends when tracing is first switched off */
const volatile bool watching;        /* the instance is somebody else's, and may change at any time */
const volatile bool scoped;          /* PID lists apply */

__u32 slots_in_use;   /* `watch` adds events as it goes */
__u64 running_buffer; /* with until_stopped: the ring, once tracing is on */
__u32 stopped;        /* a firing has found it off */
__u32 edge_phase;
__u64 edge_floor; /* no record from before the edge was primed is later than this */
__u64 instance;   /* struct trace_array */
__u64 preempt_count_address;

#define SHARED_ARRAY(name, value_type)             \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, 1);            \
		__type(key, __u32);                \
		__type(value, value_type);         \
	} name SEC(".maps")

#define HASH(name, key_type, value_type)         \
	struct {                                 \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(max_entries, 1);          \
		__type(key, key_type);           \
		__type(value, value_type);       \
	} name SEC(".maps")

/* The loader sizes them all. */
SHARED_ARRAY(tallies, struct tally);   /* by CPU, then slot */
SHARED_ARRAY(snapshots, struct tally); /* the fence's copy of them */
SHARED_ARRAY(slots, struct slot);
SHARED_ARRAY(cpus, struct cpu_state);

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

static __always_inline struct cpu_state *this_cpu(void)
{
	return element(&cpus, bpf_get_smp_processor_id());
}

static __always_inline __u32 current_pid(void)
{
	return (__u32)bpf_get_current_pid_tgid();
}

static __always_inline void add_verdict(__u64 *counters, enum counter verdict, __u64 count)
{
	if (verdict == PASSED)
		counters[PASSED] += count;
	else if (verdict == REJECTED)
		counters[REJECTED] += count;
}

/* Plain additions suffice: one program owns each counter, and the kernel never lets it nest. */
static __always_inline void add_counts(__u64 *counters, enum counter verdict, __u64 count)
{
	counters[SEEN] += count;
	add_verdict(counters, verdict, count);
}
