/* Times ftrace's probe and the witness in place, with a program on each side of them. */
#include "cost.h"
#include "kernel.bpf.h"

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 stripe_count = 1; /* CPUs share histograms where there are many of both */
const volatile bool stack_traces;

bool measuring;
__u16 syscall_slots[2][SYSCALL_LIMIT]; /* the witness's */

SHARED_ARRAY(cells, struct cost_cell);           /* by CPU, then slot */
SHARED_ARRAY(histograms, struct cost_histogram); /* by stripe, then slot */

static __always_inline __u32 own_place(void)
{
	__u32 place;

	asm volatile("%0 = %1" : "=r"(place) : "i"(PATCH_PLACE));
	return place;
}

static __always_inline __u32 stamp_of(__u32 place)
{
	return place >> PLACE_STAMP_SHIFT & PLACE_STAMP_MASK;
}

static __always_inline struct cost_cell *cell_here(__u32 slot)
{
	return element(&cells, bpf_get_smp_processor_id() * slot_count + slot);
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* Every stamp does the same after it has read the clock, so that the gaps between them are alike. */
static __always_inline struct cost_cell *take_stamp(__u32 place)
{
	__u64 now = bpf_ktime_get_ns(), stamp = stamp_of(place);
	struct cost_cell *cell = cell_here(place & PLACE_SLOT_MASK);

	if (!cell || stamp >= STAMPS)
		return NULL;
	if (cell->next_stamp != stamp) {
		cell->next_stamp = STAMPS;
		return NULL;
	}
	cell->next_stamp = stamp + 1;
	cell->times[stamp] = now;
	if (place & PLACE_SORTS)
		cell->offered[stamp] = ring_offered((void *)cell->ring);
	return cell;
}

SEC("raw_tp")
int open_bracket(void *arguments)
{
	__u32 place = own_place();
	struct task_struct *task = bpf_get_current_task_btf();
	struct cost_cell *cell = cell_here(place & PLACE_SLOT_MASK);

	if (!cell)
		return 0;
	if (place & PLACE_SORTS && !cell->ring && measuring)
		cell->ring = (__u64)find_ring(bpf_get_smp_processor_id());
	cell->task = as_number(task);
	cell->switches = switches_of(task);
	cell->next_stamp = measuring ? BEFORE_WITNESS : STAMPS;
	take_stamp(place);
	return 0;
}

SEC("raw_tp")
int mark_bracket(void *arguments)
{
	take_stamp(own_place());
	return 0;
}

static __always_inline void add_sample(struct cost_sums *sums, __s64 ns)
{
	sums->count++;
	sums->sum += ns;
	sums->squares += ns * ns;
}

static __always_inline __s64 gap_before(const struct cost_cell *bracket, enum stamp stamp)
{
	return (__s64)(bracket->times[stamp] - bracket->times[stamp - 1]);
}

static __always_inline void add_to_tail(struct cost_cell *cell, __u32 slot, __s64 ns)
{
	struct cost_histogram *histogram =
		element(&histograms, bpf_get_smp_processor_id() % stripe_count * slot_count + slot);
	__u64 bucket = cost_bucket(ns > 0 ? ns : 0);

	asm volatile("" : "+r"(bucket));
	if (histogram && bucket < COST_BUCKETS)
		__sync_fetch_and_add(&histogram->counts[bucket], 1);
	if (ns > cell->longest)
		cell->longest = ns;
}

/* Gives the gap that ends at `stamp` to an event. The first of a bracket's events gets the witness's too. */
static __always_inline void account(const struct cost_cell *bracket, __u32 place, enum stamp stamp,
                                    __u32 slot)
{
	struct cost_cell *cell = cell_here(slot);
	__s64 empty = gap_before(bracket, BEFORE_FTRACE), ns = gap_before(bracket, stamp) - empty;
	__u64 records = place & PLACE_SORTS ? bracket->offered[stamp] - bracket->offered[stamp - 1] : 1;
	bool stacked = stack_traces && records > 1;

	if (!cell)
		return;
	if (stacked)
		add_sample(&cell->sums[COST_STACKED], ns);
	else if (records)
		add_sample(&cell->sums[COST_RECORDED], ns);
	else
		add_sample(&cell->sums[COST_REJECTED], ns);
	/* Stack traces are switched off now and then, to price them apart. */
	if (!stack_traces || records != 1)
		add_to_tail(cell, slot, ns);
	if (stamp == AFTER_FTRACE) {
		add_sample(&cell->sums[COST_WITNESS], gap_before(bracket, AFTER_WITNESS) - empty);
		add_sample(&cell->sums[COST_STAMP], empty);
	}
}

/* The calls that are not recorded go to the slot of their side. */
static __always_inline __u32 slot_of_syscall(struct task_struct *task, bool leaving)
{
	__u64 number = (__u32)SYSCALL_NUMBER((struct pt_regs *)bpf_task_pt_regs(task));
	__u32 slot = 0;

	asm volatile("" : "+r"(number));
	if (number < SYSCALL_LIMIT && !in_compat_syscall())
		slot = (leaving ? syscall_slots[1][number] : syscall_slots[0][number]) & ~SYSCALL_FILTERED;
	return slot ?: leaving ? SLOT_SYS_EXIT : SLOT_SYS_ENTER;
}

/* A firing counts only if no other of its tracepoint came between, and its task kept the CPU throughout. */
SEC("raw_tp")
int close_bracket(void *arguments)
{
	__u32 place = own_place();
	struct cost_cell *bracket = take_stamp(place);
	struct task_struct *task = bpf_get_current_task_btf();
	bool two_probes = stamp_of(place) == AFTER_SECOND_PROBE;

	if (!bracket)
		return 0;

	__u64 end = two_probes ? bracket->times[AFTER_SECOND_PROBE] : bracket->times[AFTER_FTRACE];

	bracket->next_stamp = STAMPS;
	if (bracket->task != as_number(task) || bracket->switches != switches_of(task) ||
	    (end - bracket->times[BEFORE_WITNESS]) >> LONGEST_COST_BITS)
		return 0;

	__u32 slot = place & PLACE_SLOT_MASK;
	__u32 last_slot = place & PLACE_BY_NUMBER ? slot_of_syscall(task, place & PLACE_LEAVING) : slot;

	account(bracket, place, AFTER_FTRACE, two_probes ? slot : last_slot);
	if (two_probes)
		account(bracket, place, AFTER_SECOND_PROBE, last_slot);
	return 0;
}
