/* Counts tracepoint firings per event and CPU. */
#include "fence.bpf.h"
#include "predicate.bpf.h"
#include "survey.bpf.h"
#include "tasks.bpf.h"

char LICENSE[] SEC("license") = "GPL";

/* A slot for each system call number, or 0, on entry and on exit. */
__u16 syscall_slots[2][SYSCALL_LIMIT];

#define PATCHED(marker)                                              \
	({                                                           \
		__u32 value;                                         \
		asm volatile("%0 = %1" : "=r"(value) : "i"(marker)); \
		value;                                               \
	})

enum attachment {
	RAW,
	PERF
};

struct firing {
	__u32 slot;
	enum attachment attachment;
	bool syscall;
	enum counter verdict; /* PASSED, REJECTED, or SEEN if there is none */
};

static __always_inline struct tally *tally_here(__u32 slot)
{
	return element(&tallies, bpf_get_smp_processor_id() * slot_count + slot);
}

static __always_inline void note_preemptible(struct firing firing)
{
	struct slot *slot = element(&slots, firing.slot);
	struct cpu_state *cpu = this_cpu();

	if (slot && cpu && !slot->preemptible && preempt_count(cpu) <= (firing.attachment == PERF))
		slot->preemptible = true;
}

static __always_inline bool window_has_ended(void)
{
	if (!until_stopped || !running_buffer)
		return false;
	if (!stopped &&
	    read_word(&((struct trace_buffer *)running_buffer)->record_disabled) & RING_SWITCHED_OFF)
		stopped = true;
	return stopped;
}

/* Returns whether the firing lies beyond an open edge. */
static __always_inline bool count_own(struct firing firing)
{
	struct tally *tally = tally_here(firing.slot);
	bool divisible = preempting || (firing.syscall && syscalls_sleep);
	bool exposed = preempting && firing.attachment == RAW;

	if (!tally || window_has_ended())
		return false;
	if (watch_crossings)
		note_preemptible(firing);
	if (!divisible || *(volatile __u32 *)&edge_phase < EDGE_OPEN) {
		add_counts(tally->total, firing.verdict, 1);
		return false;
	}
	if (exposed)
		bpf_preempt_disable();

	bool ahead =
		*(volatile __u32 *)&edge_phase >= EDGE_OPEN && cross_edge(firing.slot, tally, firing.syscall);

	if (ahead)
		add_counts(tally->ahead, firing.verdict, 1);
	add_counts(tally->total, firing.verdict, 1);
	if (exposed)
		bpf_preempt_enable();
	return ahead;
}

static __always_inline bool count(struct firing firing)
{
	if (!watching)
		return count_own(firing);
	count_watched(firing.slot, firing.verdict);
	return false;
}

static __always_inline bool task_listed(__u64 task)
{
	return listed(BPF_CORE_READ((struct task_struct *)task, pid));
}

static __always_inline enum counter scope_verdict(__u64 *arguments, __u32 rule)
{
	if (!scoped || rule == SCOPE_ELSEWHERE)
		return SEEN;
	if (rule == SCOPE_SWITCH)
		return task_listed(arguments[1]) || task_listed(arguments[2]) ? PASSED : REJECTED;
	return current_in_scope() || (rule == SCOPE_WAKEUP && task_listed(arguments[0])) ? PASSED : REJECTED;
}

/*
 * Each event gets a copy of its own: the kernel's recursion guard, and its count of misses, are per program.
 */
SEC("raw_tp")
int count_tracepoint(__u64 *arguments)
{
	count_own((struct firing){ .slot = PATCHED(PATCH_SLOT),
	                           .verdict = scope_verdict(arguments, PATCHED(PATCH_SCOPE_RULE)) });
	return 0;
}

SEC("raw_tp")
int count_raw_syscall(__u64 *arguments)
{
	count_own((struct firing){ .slot = PATCHED(PATCH_SLOT),
	                           .syscall = true,
	                           .verdict = scope_verdict(arguments, PATCHED(PATCH_SCOPE_RULE)) });
	return 0;
}

/* Apart from those, since the verifier works through every copy's dead code too. */
SEC("raw_tp")
int watch_tracepoint(void *context)
{
	count_watched(PATCHED(PATCH_SLOT), SEEN);
	return 0;
}

/*
 * From the tracepoint of a switch to the switch itself, the function tracers each have a rule of their own.
 */
static __always_inline enum counter function_verdict(__u32 rule)
{
	struct cpu_state *cpu = this_cpu();

	if (scoped && cpu && bpf_get_current_task() != cpu->incoming &&
	    bpf_get_current_task() == cpu->outgoing)
		return cpu->in_scope || listed(current_pid()) ? SEEN : REJECTED;
	return scoped && !current_in_scope() ? REJECTED : rule == SCOPE_UNKNOWN ? SEEN : PASSED;
}

/* Each function gets a copy, loaded as an fentry program. That runs just after the function tracers. */
SEC("raw_tp")
int count_function(void *context)
{
	struct tally *tally = tally_here(PATCHED(PATCH_SLOT));

	if (tally && !window_has_ended())
		add_counts(tally->total, function_verdict(PATCHED(PATCH_SCOPE_RULE)), 1);
	return 0;
}

/* 0 if the call is not traced. ftrace takes the number as an int. */
static __always_inline __u32 syscall_slot(bool leaving, __u64 number)
{
	number = (__u32)number;
	asm volatile("" : "+r"(number));

	__u32 slot = number < SYSCALL_LIMIT ? syscall_slots[leaving][number] : 0;

	return slot && !in_compat_syscall() ? slot : 0;
}

static __always_inline bool is_filtered(__u32 syscall_slot)
{
	return filtered_syscalls && syscall_slot & SYSCALL_FILTERED;
}

/* A firing whose filter needs a page that is not resident. */
struct deferral {
	__u32 slot, cpu, ahead;
};

HASH(deferrals, __u32, struct deferral);
__u64 deferral_count;

/* `record` has the layout of a syscalls:* record, and is read only if there is a filter. */
static __always_inline void count_syscall(__u32 entry, const void *record, enum attachment attachment)
{
	struct firing firing = { entry, attachment, true, scope_verdict(NULL, SCOPE_CURRENT) };
	struct slot *slot = NULL;

	if (is_filtered(entry)) {
		firing.slot &= ~SYSCALL_FILTERED;
		slot = element(&slots, firing.slot);
		if (slot && firing.verdict != REJECTED)
			firing.verdict = apply_filter(slot->first_step, SUBJECT(record));
	}

	bool ahead = count(firing);

	if (!slot || !slot->first_late_step || stopped)
		return;

	/* One that is still here is stale: the kernel skipped judge_late, and that firing stays undecided. */
	struct deferral deferral = { firing.slot, bpf_get_smp_processor_id(), ahead };
	__u32 pid = current_pid();

	if (deferral_count && !bpf_map_delete_elem(&deferrals, &pid))
		__sync_fetch_and_add(&deferral_count, -1);
	if (firing.verdict == SEEN && !bpf_map_update_elem(&deferrals, &pid, &deferral, BPF_NOEXIST))
		__sync_fetch_and_add(&deferral_count, 1);
}

/* Attached after ftrace's probe, so it finds the user's memory as ftrace's filter did. */
SEC("tp_btf/sys_enter")
int judge_late(__u64 *arguments)
{
	struct pt_regs *regs = (void *)arguments[0];

	if (!deferral_count)
		return 0;

	__u32 pid = current_pid();
	struct deferral *deferral = bpf_map_lookup_elem(&deferrals, &pid);

	if (!deferral)
		return 0;

	struct tally *tally = element(&tallies, deferral->cpu * slot_count + deferral->slot);
	struct slot *slot = element(&slots, deferral->slot);

	if (tally && slot && syscall_slot(false, arguments[1]) == (deferral->slot | SYSCALL_FILTERED)) {
		enum counter verdict =
			apply_filter(slot->first_late_step,
		                     SUBJECT((__u64[]){ 0, arguments[1], SYSCALL_ARGUMENTS(regs) }));

		__sync_fetch_and_add(&tally->total[PASSED_LATE], verdict == PASSED);
		__sync_fetch_and_add(&tally->total[REJECTED_LATE], verdict == REJECTED);
		__sync_fetch_and_add(&tally->ahead[PASSED_LATE], deferral->ahead && verdict == PASSED);
		__sync_fetch_and_add(&tally->ahead[REJECTED_LATE], deferral->ahead && verdict == REJECTED);
	}
	bpf_map_delete_elem(&deferrals, &pid);
	__sync_fetch_and_add(&deferral_count, -1);
	return 0;
}

SEC("tp_btf/sys_enter")
int raw_sys_enter(__u64 *arguments)
{
	struct pt_regs *regs = (void *)arguments[0];
	__u32 slot = syscall_slot(false, arguments[1]);

	if (is_filtered(slot))
		count_syscall(slot, (__u64[]){ 0, arguments[1], SYSCALL_ARGUMENTS(regs) }, RAW);
	else if (slot)
		count_syscall(slot, NULL, RAW);
	return 0;
}

SEC("tp_btf/sys_exit")
int raw_sys_exit(__u64 *arguments)
{
	__u64 number = SYSCALL_NUMBER((struct pt_regs *)arguments[0]);
	__u32 slot = syscall_slot(true, number);

	if (is_filtered(slot))
		count_syscall(slot, (__u64[]){ 0, number, arguments[1] }, RAW);
	else if (slot)
		count_syscall(slot, NULL, RAW);
	return 0;
}

/*
 * A raw program that is preempted makes its CPU miss firings, and a miss has no system call number. These run
 * with preemption off. They return 1, because 0 would hide the event from other perf users.
 */
SEC("tracepoint")
int perf_sys_enter(__u64 *record)
{
	__u32 slot = syscall_slot(false, record[1]);

	if (slot)
		count_syscall(slot, record, PERF);
	return 1;
}

SEC("tracepoint")
int perf_sys_exit(__u64 *record)
{
	__u32 slot = syscall_slot(true, record[1]);

	if (slot)
		count_syscall(slot, record, PERF);
	return 1;
}

static __always_inline enum counter judge_record(const struct slot *slot, const struct subject subject)
{
	if (scoped) {
		bool within = slot->scope_rule == SCOPE_SWITCH ? listed(current_pid()) : current_in_scope();

		if (!within && slot->scope_rule != SCOPE_CURRENT)
			within = listed(read_word((void *)(subject.record + slot->other_pid_offset)));
		if (!within)
			return REJECTED;
	}
	return apply_filter(slot->first_step, subject);
}

/* Only a perf-attached program sees an event's fields as a filter does. */
SEC("tracepoint")
int judge_tracepoint(void *record)
{
	__u32 slot_index = sole_filtered_slot ?: bpf_get_attach_cookie(record);
	struct slot *slot = element(&slots, slot_index);
	struct tally *tally = tally_here(slot_index);

	if (!slot || !tally || window_has_ended())
		return 1;

	struct subject subject = { as_number(record), first_field_offset };

	if (first_field_offset)
		subject.known_value = *(volatile __u64 *)(record + PATCH_FIELD_OFFSET);

	enum counter verdict = judge_record(slot, subject);

	if (slot->alone)
		count((struct firing){ .slot = slot_index,
		                       .attachment = PERF,
		                       .syscall = slot->on_syscall,
		                       .verdict = verdict });
	else
		add_verdict(tally->total, verdict, 1);
	return 1;
}

/* It runs in the same handler as ftrace's probe, with preemption off. */
SEC("kprobe")
int count_kprobe(struct pt_regs *regs)
{
	__u32 slot_index = bpf_get_attach_cookie(regs);
	struct slot *slot = element(&slots, slot_index);
	struct tally *tally = tally_here(slot_index);

	if (slot && tally && !window_has_ended())
		add_counts(tally->total, judge_record(slot, SUBJECT(regs)), 1);
	return 1;
}

/* Nothing keeps it from being preempted by itself. */
SEC("uprobe")
int count_uprobe(struct pt_regs *regs)
{
	__u32 slot_index = bpf_get_attach_cookie(regs);
	struct slot *slot = element(&slots, slot_index);
	struct tally *tally = tally_here(slot_index);

	if (!slot || !tally || window_has_ended())
		return 0;

	enum counter verdict = judge_record(slot, SUBJECT(regs));

	__sync_fetch_and_add(&tally->total[SEEN], 1);
	__sync_fetch_and_add(&tally->total[PASSED], verdict == PASSED);
	__sync_fetch_and_add(&tally->total[REJECTED], verdict == REJECTED);
	return 0;
}
