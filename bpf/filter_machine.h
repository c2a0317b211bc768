/*
 * Runs a compiled filter. BPF runs it on firings, and user space on stored records. Whoever includes this
 * defines struct subject, and these: step_at(subject, n), table_at(subject, n)   NULL if there is none
 *   read_base(subject, step, &value)            the value that step->source names
 *   record_address(subject)
 *   unreadable_result(subject, step)            what follows a text that cannot be read
 *   read_memory(subject, to, size, address, user), read_string(subject, to, size, address, user)
 *   SEPARATE                                    the linkage of the large functions, which BPF verifies apart
 *   repeat(times, callback, context)            until the callback returns nonzero
 */
#pragma once

#include "filter_program.h"

#define TEXT_PIECE 16

/* Written so that the verifier sees the bound on the very register that is passed on. */
static __always_inline __u64 at_most(__u64 size, __u64 most)
{
	asm volatile("" : "+r"(size));
	if (size > most)
		size = most;
	asm volatile("" : "+r"(size));
	return size;
}

struct text_match {
	const struct subject *subject;
	const struct filter_table *table;
	__u64 address, state[STATE_WORDS];
	__u32 length;
	bool pointed, user, past_nul, unreadable;
};

static long match_piece(__u32 index, struct text_match *match)
{
	__u8 bytes[TEXT_PIECE + 8] = { 0 };
	const struct filter_table *table = match->table;
	__u64 address = match->address + (__u64)index * TEXT_PIECE, left = match->length - index * TEXT_PIECE;
	__u64 a = match->state[0], b = match->state[1], c = match->state[2], d = match->state[3];
	__u64 size = left < TEXT_PIECE ? left : TEXT_PIECE;
	__u32 past_nul = match->past_nul, i;

	if (match->pointed ? !read_string(match->subject, bytes, TEXT_PIECE + 1, address, match->user)
	                   : !read_memory(match->subject, bytes, at_most(size, TEXT_PIECE), address, false)) {
		match->unreadable = true;
		return 1;
	}
	for (i = 0; i < TEXT_PIECE && i < size; i++) {
		__u32 goes_on = bytes[i] | past_nul;

		/* One branch, not two: the verifier follows every combination. */
		asm volatile("" : "+r"(goes_on));
		if (!goes_on)
			break;

		const __u64 *advance = table->advance[bytes[i]];

		d = ((d << 1 | c >> 63) & advance[3]) | (d & table->repeat[3]);
		c = ((c << 1 | b >> 63) & advance[2]) | (c & table->repeat[2]);
		b = ((b << 1 | a >> 63) & advance[1]) | (b & table->repeat[1]);
		a = (a << 1 & advance[0]) | (a & table->repeat[0]);
	}
	match->state[0] = a;
	match->state[1] = b;
	match->state[2] = c;
	match->state[3] = d;
	/* The kernel fails a pointed string with a fault anywhere in it, so that is read to its end. */
	return i < TEXT_PIECE || (!match->pointed && !(a | b | c | d));
}

static __always_inline int truth(bool holds)
{
	return holds ? FILTER_ACCEPTS : FILTER_REJECTS;
}

static __always_inline int check_text(const struct subject *subject, const struct filter_step *step,
                                      const struct filter_table *table, __u64 value)
{
	struct text_match match = {
		subject,      table,
		value,        { table->start[0], table->start[1], table->start[2], table->start[3] },
		step->length, .past_nul = step->past_nul
	};
	__u64 field = record_address(subject) + step->offset, accepted = 0, runs_on = 0;

	if (step->text_place == TEXT_IN_PLACE && step->source == FROM_RECORD) {
		match.address = field;
	} else if (step->text_place == TEXT_LOCATED || step->text_place == TEXT_RELATIVE) {
		match.address = (step->text_place == TEXT_LOCATED ? record_address(subject) : field + 4) +
		                (value & 0xffff);
		match.length = (__u32)value >> 16;
	} else if (step->text_place != TEXT_IN_PLACE) {
		match.pointed = true;
		match.user = step->text_place == TEXT_IN_USER;
	}
	match.length -= match.past_nul && match.length;
	repeat((match.length + TEXT_PIECE - 1) / TEXT_PIECE, match_piece, &match);
	for (int i = 0; i < STATE_WORDS; i++) {
		accepted |= match.state[i] & table->accept[i];
		runs_on |= match.state[i] & table->before_negation[i];
	}
	return match.unreadable || (!accepted && runs_on && step->class_takes_nul) ? FILTER_UNDECIDED
	                                                                           : truth(accepted);
}

struct mask_match {
	const struct subject *subject;
	const struct filter_table *table;
	__u64 address, common, different;
	bool unreadable;
};

static long match_mask_word(__u32 index, struct mask_match *match)
{
	__u64 word = 0, wanted = match->table->cpus[index % (256 * STATE_WORDS)];

	match->unreadable |= !read_memory(match->subject, &word, sizeof(word),
	                                  match->address + index * sizeof(word), false);
	match->common |= word & wanted;
	match->different |= word ^ wanted;
	return 0;
}

static __always_inline int check_cpus(const struct subject *subject, const struct filter_step *step,
                                      const struct filter_table *table, __u64 value)
{
	struct mask_match match = { subject, table, record_address(subject) + (value & 0xffff) };
	__u32 cpu = value;

	if (step->check == CHECK_IN_CPUS)
		return truth(cpu / 64 < step->length &&
		             table->cpus[cpu / 64 % (256 * STATE_WORDS)] >> cpu % 64 & 1);
	repeat(step->length, match_mask_word, &match);
	return match.unreadable ? FILTER_UNDECIDED
	                        : truth(step->check == CHECK_ANY_CPU ? match.common != 0 : !match.different);
}

static __always_inline bool follow_hops(const struct subject *subject, const struct filter_step *step,
                                        __u64 *value)
{
	for (int i = 0; i < MOST_HOPS && i < step->hop_count; i++) {
		bool last = i == step->hop_count - 1;
		__u64 address = *value + step->hops[i], size = last ? step->size : sizeof(*value);

		*value = last && step->check == CHECK_TEXT ? address : 0;
		if (!(last && step->check == CHECK_TEXT) &&
		    !read_memory(subject, value, at_most(size, sizeof(*value)), address,
		                 step->user_hops >> i & 1))
			return false;
	}
	return true;
}

SEPARATE int check_with_table(const struct subject *subject, __u32 number, __u64 value)
{
	const struct filter_step *step = subject ? step_at(subject, number) : NULL;
	const struct filter_table *table = step ? table_at(subject, step->table) : NULL;

	if (!table)
		return FILTER_UNDECIDED;
	return step->check == CHECK_TEXT ? check_text(subject, step, table, value)
	                                 : check_cpus(subject, step, table, value & step->width);
}

/* Returns the next step, or the result. */
static __always_inline __u32 take_step(const struct subject *subject, __u32 number)
{
	const struct filter_step *step = step_at(subject, number);
	__u64 value = 0;
	int outcome;

	if (!step || !read_base(subject, step, &value) ||
	    (step->hop_count && !follow_hops(subject, step, &value)))
		return FILTER_UNDECIDED;
	if (step->check == CHECK_RANGE)
		outcome = truth(((value - step->low) & step->width) <= step->span);
	else if (step->check == CHECK_BITS)
		outcome = truth(value & step->low);
	else
		outcome = check_with_table(subject, number, value);
	if (outcome == FILTER_UNDECIDED)
		return unreadable_result(subject, step);
	return outcome == FILTER_ACCEPTS ? step->next[FILTER_ACCEPTS] : step->next[FILTER_REJECTS];
}

struct filter_run {
	const struct subject *subject;
	__u32 number;
};

static long take_next_step(__u32 index, struct filter_run *run)
{
	run->number = take_step(run->subject, run->number);
	return run->number < FIRST_STEP;
}

#define MOST_STEPS_IN_A_RUN 4096

SEPARATE int take_later_steps(const struct subject *subject, __u32 number)
{
	struct filter_run run = { subject, number };

	if (!subject)
		return FILTER_UNDECIDED;
	repeat(MOST_STEPS_IN_A_RUN, take_next_step, &run);
	return (int)run.number;
}

/* Most filters end at their first step, which therefore costs no call. */
static __always_inline __u32 run_filter(const struct subject *subject, __u32 first)
{
	__u32 number = first < FIRST_STEP ? first : take_step(subject, first);

	return number < FIRST_STEP ? number : (__u32)take_later_steps(subject, number);
}
