/* Finds out whether a task can be preempted inside a tracepoint, by having it happen. */
#include "shared.h"
#include "vmlinux.h"
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

#define LOOKS_UNTIL_SURE 500
#define MOST_LOOKS (1 << 21)

__u64 prober, ticker; /* tasks on one CPU; the ticker has the higher priority */
volatile __u64 ticks;
__u64 ticks_on_entry;
__u32 result;

SEC("raw_tp")
int introduce(__u64 *arguments)
{
	if (arguments[0])
		ticker = bpf_get_current_task();
	else
		prober = bpf_get_current_task();
	return 0;
}

static long look(__u32 index, __u32 *looks_while_runnable)
{
	if (BPF_CORE_READ((struct task_struct *)ticker, __state) == 0)
		++*looks_while_runnable;
	if (ticks != ticks_on_entry)
		result = PREEMPTION_SEEN;
	else if (*looks_while_runnable > LOOKS_UNTIL_SURE)
		result = PREEMPTION_NEVER;
	return result != PREEMPTION_UNKNOWN;
}

/* wait4() reaches this tracepoint holding no lock. */
SEC("raw_tp/sched_process_wait")
int linger(void *context)
{
	__u32 looks_while_runnable = 0;

	if (bpf_get_current_task() != prober || result != PREEMPTION_UNKNOWN)
		return 0;
	ticks_on_entry = ticks;
	bpf_loop(MOST_LOOKS, look, &looks_while_runnable, 0);
	return 0;
}

/* Attached second. Without CONFIG_PREEMPT_RCU no program is preempted, but the gap between two can be. */
SEC("raw_tp/sched_process_wait")
int look_back(void *context)
{
	if (bpf_get_current_task() == prober && ticks != ticks_on_entry)
		result = PREEMPTION_SEEN;
	return 0;
}
