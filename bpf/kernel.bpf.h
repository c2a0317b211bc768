/* Every read of kernel internals, and every difference between architectures. */
#pragma once

#include "state.bpf.h"

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;

#define TASK_RTLOCK_WAIT 0x1000
#define PAGE_ENTRIES_MASK 0xfffff

/* To the verifier a negated pointer is a plain number, which may be stored and added to. */
static __always_inline __u64 as_number(const void *pointer)
{
	__u64 number = (__u64)pointer;

	asm volatile("%0 = -%0\n%0 = -%0" : "+r"(number));
	return number;
}

static __always_inline __u64 read_word(const void *address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

/* The kernel counts skipped runs per CPU, but its API gives only their sum. */
static __always_inline __u64 read_misses(const struct slot *slot, const struct cpu_state *cpu)
{
	return slot->misses_address ? read_word((void *)(slot->misses_address + cpu->percpu_offset)) : 0;
}

static __always_inline struct trace_buffer *find_buffer(void)
{
	return BPF_CORE_READ((struct trace_array *)instance, array_buffer.buffer);
}

static __always_inline struct ring_buffer_per_cpu *find_ring(__u32 cpu)
{
	struct ring_buffer_per_cpu **rings = BPF_CORE_READ(find_buffer(), buffers);

	return (void *)read_word(rings + cpu);
}

/* A nested writer updates only one of the two stamps. */
static __always_inline __u64 last_stamp(struct ring_buffer_per_cpu *ring)
{
	__u64 written = read_word(&ring->write_stamp), begun = read_word(&ring->before_stamp);

	return written > begun ? written : begun;
}

static __always_inline __u64 ring_offered(struct ring_buffer_per_cpu *ring)
{
	return read_word(&ring->entries) + read_word(&ring->dropped_events) +
	       read_word(&ring->commit_overrun);
}

static __always_inline void read_ring(struct ring_buffer_per_cpu *ring, struct ring_reading *reading)
{
	struct trace_array *array = (void *)instance;

	reading->identity = (__u64)ring;
	reading->committed = read_word(&ring->entries);
	reading->overrun = read_word(&ring->overrun);
	reading->dropped = read_word(&ring->dropped_events);
	reading->commit_overrun = read_word(&ring->commit_overrun);
	reading->read = read_word(&ring->read);
	reading->bytes_unread = read_word(&ring->entries_bytes) - read_word(&ring->read_bytes);
	reading->pages = read_word(&ring->nr_pages);
	reading->on_reader_page = read_word(&BPF_CORE_READ(ring, reader_page)->entries) & PAGE_ENTRIES_MASK;
	reading->last_stamp = last_stamp(ring);
	reading->disabled = BPF_CORE_READ(ring, record_disabled.counter) ||
	                    BPF_CORE_READ(find_buffer(), record_disabled.counter);
	reading->clock = BPF_CORE_READ(array, clock_id);
}

static __always_inline bool inside_syscall_tracepoint(struct task_struct *task)
{
	return bpf_core_field_exists(task->trc_reader_nesting) && task->trc_reader_nesting > 0;
}

#if defined(__TARGET_ARCH_x86)

#define TS_COMPAT 0x0002
#define SYSCALL_ARGUMENTS(regs) (regs)->di, (regs)->si, (regs)->dx, (regs)->r10, (regs)->r8, (regs)->r9
#define SYSCALL_NUMBER(regs) ((regs)->orig_ax)

static __always_inline bool in_compat_syscall(void)
{
	return bpf_get_current_task_btf()->thread_info.status & TS_COMPAT;
}

/* The top bit is the inverted need-resched flag. 0 if the kernel hides the symbol. */
static __always_inline __u32 read_preempt_count(const struct cpu_state *cpu)
{
	if (!preempt_count_address)
		return 0;
	return read_word((void *)(preempt_count_address + cpu->percpu_offset)) & 0x7fffffff;
}

#elif defined(__TARGET_ARCH_arm64)

#define TIF_32BIT 22
#define SYSCALL_ARGUMENTS(regs_)                                                                  \
	(regs_)->orig_x0, (regs_)->regs[1], (regs_)->regs[2], (regs_)->regs[3], (regs_)->regs[4], \
		(regs_)->regs[5]
#define SYSCALL_NUMBER(regs) ((regs)->syscallno)

static __always_inline bool in_compat_syscall(void)
{
	return bpf_get_current_task_btf()->thread_info.flags & (1UL << TIF_32BIT);
}

static __always_inline __u32 read_preempt_count(const struct cpu_state *cpu)
{
	return (__u32)bpf_get_current_task_btf()->thread_info.preempt_count;
}

#else
#error "tracewitness supports x86-64 and arm64"
#endif

/* Leaves out the RCU lock around this program, which disables preemption unless CONFIG_PREEMPT_RCU is set. */
static __always_inline __u32 preempt_count(const struct cpu_state *cpu)
{
	__u32 count = read_preempt_count(cpu);

	return count - (count && !bpf_core_field_exists(struct task_struct, rcu_read_lock_nesting));
}

/* It has hit a uprobe at some time, and is in the kernel for no system call. */
static __always_inline bool may_be_in_uprobe(struct task_struct *task)
{
	return bpf_core_field_exists(task->utask) && BPF_CORE_READ(task, utask) &&
	       (int)SYSCALL_NUMBER((struct pt_regs *)bpf_task_pt_regs(task)) == -1;
}
