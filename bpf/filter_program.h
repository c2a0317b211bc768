/*
 * A filter, compiled to steps that each test one field and name the next step. user/filter/compile.c makes
 * it.
 */
#pragma once

#include <linux/types.h>

#define MOST_HOPS 4
#define STATE_WORDS 4
#define LONGEST_POINTED_STRING 1023 /* as the kernel cuts them */

/* Step numbers below FIRST_STEP are results. */
enum {
	FILTER_UNDECIDED,
	FILTER_REJECTS,
	FILTER_ACCEPTS,
	FIRST_STEP
};

enum source {
	FROM_RECORD, /* at `offset` of the record, or of the registers for a probe */
	FROM_CONSTANT,
	FROM_PID,
	FROM_CPU,
	FROM_COMM,
};

enum check {
	CHECK_RANGE, /* low <= value <= low + span, wrapping at the field's width: every comparison is one of
	                these */
	CHECK_BITS,
	CHECK_IN_CPUS,
	CHECK_SAME_CPUS,
	CHECK_ANY_CPU,
	CHECK_TEXT,
};

enum text_place {
	TEXT_IN_PLACE,
	TEXT_LOCATED,
	TEXT_RELATIVE,
	TEXT_IN_KERNEL,
	TEXT_IN_USER
};

struct filter_step {
	__u64 low, span, constant;
	__u64 width;   /* a mask of the field's bits */
	__u32 next[3]; /* if it cannot be told, if not, if so */
	__u32 table;
	__u32 length;          /* of a text in place; in words, of a CPU mask */
	__s32 hops[MOST_HOPS]; /* a probe's value is an address: add this, and read */
	__u16 offset;
	__u8 size, source, check, text_place;
	__u8 hop_count, user_hops; /* a bit for each hop that reads user memory */
	__u8 class_takes_nul;
	__u8 past_nul; /* the kernel matches a suffix against all but the text's last byte */
};

/*
 * A glob as a bit-parallel automaton, which takes one step for each byte and never goes back: bit n of its
 * state says that the first n items have matched. Or a CPU mask.
 */
struct filter_table {
	union {
		__u64 advance[256][STATE_WORDS];
		__u64 cpus[256 * STATE_WORDS];
	};
	__u64 start[STATE_WORDS]; /* always 1; as a constant it would have the verifier follow every state */
	__u64 repeat[STATE_WORDS];
	__u64 accept[STATE_WORDS];
	__u64 before_negation[STATE_WORDS]; /* the states that a [!x] follows */
};
