/* What the cost brackets share with their loader and with the analysis. docs/overhead.md has the method. */
#pragma once

#include <linux/types.h>

/* A tracepoint's probes run in this order, and a program reads the clock at each of these places. */
enum stamp {
	BEFORE_WITNESS,
	AFTER_WITNESS,
	BEFORE_FTRACE, /* nothing runs since the stamp before, so that gap is the stamps' own cost */
	AFTER_FTRACE,
	AFTER_SECOND_PROBE, /* of syscalls:*, where raw_syscalls:* is recorded too */
	STAMPS
};

/* One constant tells each copy of a program its place. The low bits are the bracket's slot. */
#define PATCH_PLACE 0x7ace5201
#define PLACE_SLOT_MASK 0xfffff
#define PLACE_STAMP_SHIFT 20
#define PLACE_STAMP_MASK 7
#define PLACE_SORTS (1 << 23)     /* a firing may write no record, or a stack trace too */
#define PLACE_BY_NUMBER (1 << 24) /* the last gap belongs to the event of the current system call */
#define PLACE_LEAVING (1 << 25)

enum cost_kind {
	COST_RECORDED,
	COST_REJECTED,
	COST_STACKED, /* recorded, with a stack trace */
	COST_WITNESS,
	COST_STAMP,
	COST_KINDS
};

struct cost_sums {
	__s64 count, sum;
	__u64 squares;
};

/* One event on one CPU. */
struct cost_cell {
	struct cost_sums sums[COST_KINDS];
	__s64 longest;

	/* The firing that is passing through. */
	__u64 task, switches, next_stamp, ring;
	__u64 times[STAMPS], offered[STAMPS];
} __attribute__((aligned(64)));

/* Sixteen buckets to each power of two, up to a second. */
#define COST_STEP_BITS 4
#define COST_STEPS (1 << COST_STEP_BITS)
#define LONGEST_COST_BITS 30
#define COST_BUCKETS ((LONGEST_COST_BITS - COST_STEP_BITS + 1) * COST_STEPS)

struct cost_histogram {
	__s64 counts[COST_BUCKETS];
};

/* Without a branch: the verifier follows every path, once for each event. */
static inline __attribute__((always_inline)) __u64 cost_bucket(__u64 ns)
{
	__u64 shift = 0;

	for (__u64 bits = 16; bits; bits /= 2) {
		__u64 room = COST_STEPS - 1 - (ns >> (shift + bits));

		__asm__("" : "+r"(room));
		shift += (room >> 63) * bits;
	}
	return shift * COST_STEPS + (ns >> shift);
}

static inline __u64 cost_bucket_start(__u64 bucket)
{
	return bucket < COST_STEPS ? bucket : (COST_STEPS + bucket % COST_STEPS) << (bucket / COST_STEPS - 1);
}
