/* Counts tracepoint firings per event and CPU. */
#include "fence.bpf.h"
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

/* Plain increments suffice: one program owns each counter, and the kernel never lets it nest. */
static __always_inline void add_firing(__u64 *counters, enum counter verdict)
{
	counters[SEEN]++;
	if (verdict == PASSED)
		counters[PASSED]++;
	else if (verdict == REJECTED)
		counters[REJECTED]++;
}

static __always_inline void note_preemptible(struct firing firing)
{
	struct slot *slot = element(&slots, firing.slot);
	struct cpu_state *cpu = this_cpu();

	if (slot && cpu && !slot->preemptible && preempt_count(cpu) <= (firing.attachment == PERF))
		slot->preemptible = true;
}

static __always_inline void count(struct firing firing)
{
	struct tally *tally = element(&tallies, bpf_get_smp_processor_id() * slot_count + firing.slot);
	bool divisible = preempting || (firing.syscall && syscalls_sleep);
	bool exposed = preempting && firing.attachment == RAW;

	if (!tally)
		return;
	if (watch_crossings)
		note_preemptible(firing);
	if (!divisible || *(volatile __u32 *)&edge_phase < EDGE_OPEN) {
		add_firing(tally->total, firing.verdict);
		return;
	}
	if (exposed)
		bpf_preempt_disable();
	if (*(volatile __u32 *)&edge_phase >= EDGE_OPEN && cross_edge(firing.slot, tally, firing.syscall))
		add_firing(tally->ahead, firing.verdict);
	add_firing(tally->total, firing.verdict);
	if (exposed)
		bpf_preempt_enable();
}

static __always_inline bool task_listed(__u64 task)
{
	return listed(BPF_CORE_READ((struct task_struct *)task, pid));
}

static __always_inline enum counter scope_verdict(__u64 *arguments, __u32 rule)
{
	if (!scoped)
		return SEEN;
	if (rule == SCOPE_SWITCH)
		return task_listed(arguments[1]) || task_listed(arguments[2]) ? PASSED : REJECTED;
	return current_in_scope() || (rule == SCOPE_WAKEUP && task_listed(arguments[0])) ? PASSED : REJECTED;
}

/* Each event gets a copy of its own: the kernel's recursion guard, and its count of misses, are per program.
 */
SEC("raw_tp")
int count_tracepoint(__u64 *arguments)
{
	count((struct firing){ .slot = PATCHED(PATCH_SLOT),
	                       .verdict = scope_verdict(arguments, PATCHED(PATCH_SCOPE_RULE)) });
	return 0;
}

SEC("raw_tp")
int count_raw_syscall(__u64 *arguments)
{
	count((struct firing){ .slot = PATCHED(PATCH_SLOT),
	                       .syscall = true,
	                       .verdict = scope_verdict(arguments, SCOPE_CURRENT) });
	return 0;
}

static __always_inline void count_syscall(bool leaving, __u64 number, enum attachment attachment)
{
	/* ftrace takes the number as an int. */
	number = (__u32)number;
	asm volatile("" : "+r"(number));
	if (number >= SYSCALL_LIMIT)
		return;

	__u32 slot = syscall_slots[leaving][number];

	if (slot && !in_compat_syscall())
		count((struct firing){ .slot = slot,
		                       .attachment = attachment,
		                       .syscall = true,
		                       .verdict = scope_verdict(NULL, SCOPE_CURRENT) });
}

SEC("tp_btf/sys_enter")
int raw_sys_enter(__u64 *arguments)
{
	count_syscall(false, arguments[1], RAW);
	return 0;
}

SEC("tp_btf/sys_exit")
int raw_sys_exit(__u64 *arguments)
{
	count_syscall(true, SYSCALL_NUMBER((struct pt_regs *)arguments[0]), RAW);
	return 0;
}

/*
 * A raw program that is preempted makes its CPU miss firings, and a miss has no system call number. These run
 * with preemption off. They return 1, because 0 would hide the event from other perf users.
 */
SEC("tracepoint")
int perf_sys_enter(__u64 *record)
{
	count_syscall(false, record[1], PERF);
	return 1;
}

SEC("tracepoint")
int perf_sys_exit(__u64 *record)
{
	count_syscall(true, record[1], PERF);
	return 1;
}
