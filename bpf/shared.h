/* The layout that the BPF programs and the loader share. docs/architecture.md explains the protocol. */
#pragma once

#include <linux/types.h>

#define SYSCALL_LIMIT 1024
#define SYSCALL_FILTERED 0x8000 /* a flag on its slot */
#define NAME_SLOTS 65536
#define PID_LIMIT (4 * 1024 * 1024)

/* Constants that the loader replaces in each event's copy of a program. */
#define PATCH_SLOT 0x7ace5101
#define PATCH_SCOPE_RULE 0x7ace5102
#define PATCH_FIELD_OFFSET 0x7a8 /* in a load, which gets the offset and size of a field */

enum scope_rule {
	SCOPE_ELSEWHERE, /* another program applies it */
	SCOPE_CURRENT,
	SCOPE_SWITCH,
	SCOPE_WAKEUP,
	SCOPE_UNKNOWN /* for a function: it passes only if its record says so */
};

enum counter {
	SEEN,          /* the program ran */
	MISSED,        /* the kernel skipped the program, and counted that */
	PASSED,        /* within the filter and the PID scope */
	REJECTED,      /* outside them */
	MISSED_WITHIN, /* of those missed, the ones within the PID scope */
	PASSED_LATE,   /* decided once ftrace had faulted the user's string in */
	REJECTED_LATE,
	COUNTERS
};

/* One event on one CPU, on cache lines of its own. */
struct tally {
	__u64 total[COUNTERS];
	union {
		__u64 ahead[COUNTERS];  /* the part of total fired by tasks that have crossed the edge */
		__u64 paused[COUNTERS]; /* under `watch`: the part of it fired while tracing was off */
	};
	__u64 gate, settled_misses; /* under `watch`: as of the last firing */
} __attribute__((aligned(64)));

/* Programs that serve many events have slots of their own, before the events', for their misses. */
enum {
	SLOT_SYS_ENTER,
	SLOT_SYS_EXIT,
	SLOT_PREDICATE,
	SLOT_KPROBE,
	FIRST_EVENT_SLOT
};

struct slot {
	__u64 misses_address; /* per-CPU; 0 if the slot has no program of its own */
	__u64 preemptible;    /* seen to fire with preemption on; kept only under a CPU mask */

	/* For the programs that serve many events. */
	__u32 first_step;
	__u32 first_late_step; /* of the same filter, with unreadable strings failing; or 0 */
	__u16 scope_rule;
	__u16 other_pid_offset; /* the field with the next or the woken task */
	__u8 alone;             /* no raw program counts the event beside the predicate */
	__u8 on_syscall;

	/* Under `watch`. */
	__u8 after_ftrace; /* the event was enabled before the witness attached */
	__u64 file;        /* the instance's struct trace_event_file */
	__u64 setting;     /* as last seen: 0 if disabled, NO_FILTER, or the filter's address */
	__u64 compiled;    /* the filter that first_step stands for */
};

struct ring_reading {
	__u64 identity; /* changes when a snapshot swaps the ring; 0 if the CPU has none */
	__u64 committed, overrun, dropped, commit_overrun, read;
	__u64 bytes_unread;
	__u64 pages, on_reader_page;
	__u64 last_stamp; /* no record so far is later than this, in the trace's own clock */
	__u32 disabled;
	__u32 clock;
};

/* One CPU's ring in the instance that `watch` follows. */
struct watched_ring {
	__u64 buffer, ring;
	__u64 switches; /* as last seen: both of the counters that stop recording */
	__u64 expected; /* the ring's count of offers, once the last firing is in it */
	__u64 suspects; /* records that may be of firings which the witness took to be left out */
	__u64 wary;     /* the last firing may become such a record */
	__u64 reported; /* a sum of the counters in the last glimpse */
};

struct cpu_state {
	struct watched_ring watched;
	__u64 percpu_offset;
	__u32 masked;                                /* outside the user's CPU mask */
	__u32 in_scope;                              /* mirrors ftrace's cached PID verdict */
	__u64 incoming, outgoing, incoming_switches; /* the tasks of the last switch that was seen */
	__s64 parked;    /* tasks switched out here that may be between their count and their record */
	__u64 strays;    /* such tasks that resumed on another CPU */
	__u64 crossings; /* the strays that crossed the CPU mask */
	__u64 doubt;     /* firings that an edge could not place */

	/* Written by the fence. */
	struct ring_reading ring;
	__s64 parked_at_fence;
	__u64 fenced_by, fenced_at, suspects_at_fence;
	__s64 most_parked;
} __attribute__((aligned(64)));

enum edge_phase {
	EDGE_OFF,
	EDGE_PRIMING,
	EDGE_OPEN,
	EDGE_CLOSING
};

/* Records of this task and slot that are later than stamp lie beyond the edge. */
struct task_cut {
	__u32 pid, slot;
	__u64 stamp;
};

struct task_name {
	__u64 pid;
	char comm[16];
};

enum question {
	ASK_PERCPU_OFFSET, /* fd: the anchor map; index: a CPU */
	ASK_MISSES,        /* fd: a program; index: its slot */
	ASK_INSTANCE,      /* fd: a stats file */
	ASK_SYSCALL_NR,    /* fd: an enable file */
	ASK_RUNNING,       /* tracing is on from now */
	ASK_OWN_PID,
};

enum preemption_result {
	PREEMPTION_UNKNOWN,
	PREEMPTION_NEVER,
	PREEMPTION_SEEN
};
