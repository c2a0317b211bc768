/* Applies the user's filter to a firing, without asking ftrace. */
#pragma once

#include "filter_program.h"
#include "kernel.bpf.h"

SHARED_ARRAY(filter_steps, struct filter_step);
SHARED_ARRAY(filter_tables, struct filter_table);

struct subject {
	__u64 record;
	__u64 known_offset, known_value; /* a field that needs no helper to read */
};

#define SEPARATE __noinline
#define step_at(subject, number) element(&filter_steps, number)
#define table_at(subject, number) element(&filter_tables, number)
#define record_address(subject) ((subject)->record)
#define unreadable_result(subject, step) ((step)->next[FILTER_UNDECIDED])
#define repeat(times, callback, context) bpf_loop(times, callback, context, 0)

static __always_inline bool read_memory(const struct subject *subject, void *to, __u64 size, __u64 address,
                                        bool user)
{
	return !(user ? bpf_probe_read_user(to, size, (void *)address)
	              : bpf_probe_read_kernel(to, size, (void *)address));
}

/* Some kernels give 0, not 1, for an empty string. */
static __always_inline bool read_string(const struct subject *subject, void *to, __u32 size, __u64 address,
                                        bool user)
{
	return (user ? bpf_probe_read_user_str(to, size, (void *)address)
	             : bpf_probe_read_kernel_str(to, size, (void *)address)) >= 0;
}

/* A narrower field brings other bytes along, which step->width masks. */
static __always_inline bool read_base(const struct subject *subject, const struct filter_step *step,
                                      __u64 *value)
{
	switch (step->source) {
	case FROM_RECORD:
		if (subject->known_offset && step->offset == subject->known_offset) {
			*value = subject->known_value;
			return true;
		}
		return read_memory(subject, value, sizeof(*value), subject->record + step->offset, false);
	case FROM_PID:
		*value = current_pid();
		return true;
	case FROM_CPU:
		*value = bpf_get_smp_processor_id();
		return true;
	case FROM_COMM:
		*value = (__u64) & ((struct task_struct *)bpf_get_current_task())->comm;
		return true;
	default:
		*value = step->constant;
		return true;
	}
}

#include "filter_machine.h"

#define SUBJECT(...) ((struct subject){ as_number(__VA_ARGS__) })

static __always_inline enum counter apply_filter(__u32 first_step, const struct subject subject)
{
	__u32 result = run_filter(&subject, first_step);

	return result == FILTER_ACCEPTS ? PASSED : result == FILTER_REJECTS ? REJECTED : SEEN;
}
