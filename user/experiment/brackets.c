#include "experiment/brackets.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "capture/setup.h"
#include "capture/witness_state.h"
#include "cost.skel.h"

#define HISTOGRAM_BUDGET (32 * MB)
#define MOST_BATCHES 32
#define FIRST_BATCH_NS (4 * NS_PER_MS)
/* So that reading the cells takes a small part of the time, however many there are. */
#define BATCH_NS_PER_CELL 1000

/* One tracepoint. All syscalls:* events of a side share one, with raw_syscalls' event if that is recorded. */
struct bracket {
	const char *tracepoint;
	uint32_t place;
	bool two_probes;
	int links[STAMPS];
	int failure;
};

struct brackets {
	struct rig *rig;
	struct measurement *measurement;
	struct cost_bpf *skeleton;
	size_t slot_count, cpu_count, stripe_count;
	struct bracket *by_slot;
	struct cost_cell *cells;
	struct cost_histogram *histograms;
	struct batch (*so_far)[COST_KINDS]; /* by slot */
	size_t batch_count;
	int64_t batch_ns;
};

static struct event_facts *event_at(const struct brackets *brackets, size_t slot)
{
	return AT(brackets->rig->evidence.manifest.events, struct event_facts, slot - FIRST_EVENT_SLOT);
}

static struct measured_event *measured_at(const struct brackets *brackets, size_t slot)
{
	return AT(brackets->measurement->events, struct measured_event, slot - FIRST_EVENT_SLOT);
}

/* NULL for the slots that only the witness uses. */
static struct cost_samples *samples_at(const struct brackets *brackets, size_t slot)
{
	if (slot >= FIRST_EVENT_SLOT)
		return &measured_at(brackets, slot)->samples;
	return slot <= SLOT_SYS_EXIT ? &brackets->measurement->other_syscalls[slot] : NULL;
}

static bool is_leaving(const struct event_facts *event)
{
	return g_str_has_prefix(strchr(event->name, ':'), ":sys_exit");
}

static struct bracket *bracket_of(const struct brackets *brackets, size_t slot)
{
	const struct event_facts *event = event_at(brackets, slot);

	return &brackets->by_slot[!is_on_syscall(event) ? slot
	                          : is_leaving(event)   ? SLOT_SYS_EXIT
	                                                : SLOT_SYS_ENTER];
}

static void plan_bracket(struct brackets *brackets, size_t slot, bool all_sort)
{
	const struct event_facts *event = event_at(brackets, slot);
	struct bracket *bracket = bracket_of(brackets, slot);
	bool first = !bracket->tracepoint;

	if (event->probe || event->has_namesake) {
		measured_at(brackets, slot)->unpriced =
			g_strdup(event->probe ? "it is no tracepoint"
		                              : "BPF cannot tell it from its namesake in another system");
		return;
	}
	bracket->place |= all_sort || event->filter ? PLACE_SORTS : 0;
	if (method_of(event) == BY_TRACEPOINT) {
		bracket->tracepoint = bare_name(event->name);
		bracket->place |= slot;
		return;
	}
	/* Events are sorted by name, so raw_syscalls came first if at all. */
	bracket->two_probes |= !first && !(bracket->place & PLACE_BY_NUMBER);
	bracket->tracepoint = is_leaving(event) ? "sys_exit" : "sys_enter";
	bracket->place |= PLACE_BY_NUMBER | (is_leaving(event) ? PLACE_LEAVING : 0);
	bracket->place |= first ? bracket - brackets->by_slot : 0;
}

/* It goes to the first of ftrace's probes that a system call meets. */
static void assign_slow_path(const struct brackets *brackets)
{
	size_t side = brackets->by_slot[SLOT_SYS_ENTER].tracepoint ? SLOT_SYS_ENTER : SLOT_SYS_EXIT;
	const struct bracket *bracket = &brackets->by_slot[side];
	size_t first = bracket->place & PLACE_SLOT_MASK;

	if (!bracket->tracepoint)
		return;
	brackets->measurement->on_syscalls = true;
	samples_at(brackets, first)->pays_slow_path = true;
	for (size_t slot = FIRST_EVENT_SLOT; first == side && slot < brackets->slot_count; slot++)
		samples_at(brackets, slot)->pays_slow_path = bracket_of(brackets, slot) == bracket;
}

static bool load(struct brackets *brackets, GError **error)
{
	struct cost_bpf *skeleton = brackets->skeleton = cost_bpf__open();
	size_t stripes = HISTOGRAM_BUDGET / sizeof(struct cost_histogram) / brackets->slot_count;

	if (!skeleton)
		return fail_bpf(error, "cannot open the BPF programs");
	brackets->stripe_count = CLAMP(stripes, 1, brackets->cpu_count);
	skeleton->rodata->slot_count = brackets->slot_count;
	skeleton->rodata->stripe_count = brackets->stripe_count;
	skeleton->rodata->stack_traces = brackets->measurement->stack_traces;
	bpf_map__set_max_entries(skeleton->maps.cells, brackets->slot_count * brackets->cpu_count);
	bpf_map__set_max_entries(skeleton->maps.histograms, brackets->slot_count * brackets->stripe_count);
	if (cost_bpf__load(skeleton) || !(brackets->cells = map_array(skeleton->maps.cells)) ||
	    !(brackets->histograms = map_array(skeleton->maps.histograms)))
		return fail_bpf(error, "cannot load the BPF programs");
	return true;
}

static void attach(const struct brackets *brackets, struct bracket *bracket, enum stamp stamp)
{
	enum stamp last = bracket->two_probes ? AFTER_SECOND_PROBE : AFTER_FTRACE;
	const struct patch patch = { PATCH_PLACE, (int32_t)(bracket->place | stamp << PLACE_STAMP_SHIFT) };

	if (!bracket->tracepoint || bracket->failure || stamp > last || bracket->links[stamp] >= 0)
		return;

	auto_fd program = clone_program(stamp == BEFORE_WITNESS ? brackets->skeleton->progs.open_bracket
	                                : stamp == last         ? brackets->skeleton->progs.close_bracket
	                                                        : brackets->skeleton->progs.mark_bracket,
	                                &patch, 1);

	bracket->links[stamp] = program < 0 ? -1 : bpf_raw_tracepoint_open(bracket->tracepoint, program);
	bracket->failure = bracket->links[stamp] < 0 ? errno : 0;
}

static void attach_all(const struct brackets *brackets, enum stamp stamp)
{
	for (size_t slot = 0; slot < brackets->slot_count; slot++)
		attach(brackets, &brackets->by_slot[slot], stamp);
}

/* Where two of ftrace's probes share a tracepoint, a stamp goes between them. */
static bool enable_first_probes(const struct brackets *brackets, GError **error)
{
	for (struct bracket *bracket = brackets->by_slot; bracket <= brackets->by_slot + SLOT_SYS_EXIT;
	     bracket++) {
		if (!bracket->two_probes)
			continue;

		g_autofree char *file =
			event_file(event_at(brackets, bracket->place & PLACE_SLOT_MASK)->name, "enable");

		if (!tracefs_write(brackets->rig->instance.tracefs, file, "1", error))
			return false;
		attach(brackets, bracket, AFTER_FTRACE);
	}
	return true;
}

static bool surround(struct brackets *brackets, GError **error)
{
	struct rig *rig = brackets->rig;

	attach_all(brackets, BEFORE_WITNESS);
	if (!rig_witness(rig, error))
		return false;
	brackets->skeleton->bss->instance = rig->witness->skeleton->bss->instance;
	memcpy(brackets->skeleton->bss->syscall_slots, rig->witness->skeleton->bss->syscall_slots,
	       sizeof(brackets->skeleton->bss->syscall_slots));
	attach_all(brackets, AFTER_WITNESS);
	attach_all(brackets, BEFORE_FTRACE);
	if (!enable_first_probes(brackets, error) || !rig_enable(rig, error))
		return false;
	attach_all(brackets, AFTER_FTRACE);
	attach_all(brackets, AFTER_SECOND_PROBE);
	for (size_t slot = FIRST_EVENT_SLOT; slot < brackets->slot_count; slot++) {
		char **unpriced = &measured_at(brackets, slot)->unpriced;
		int failure = bracket_of(brackets, slot)->failure;

		if (!*unpriced && event_at(brackets, slot)->unwitnessed)
			*unpriced = g_strdup(event_at(brackets, slot)->unwitnessed);
		else if (!*unpriced && failure)
			*unpriced = g_strdup_printf("BPF cannot attach to it (%s)", g_strerror(failure));
	}
	return true;
}

struct brackets *brackets_start(struct rig *rig, struct measurement *measurement, GError **error)
{
	struct brackets *brackets = g_new0(struct brackets, 1);
	bool all_sort = measurement->stack_traces || rig->plan->cpu_mask || rig->evidence.manifest.pids;

	brackets->rig = rig;
	brackets->measurement = measurement;
	brackets->slot_count = FIRST_EVENT_SLOT + length(rig->evidence.manifest.events);
	brackets->cpu_count = libbpf_num_possible_cpus();
	brackets->by_slot = g_new0(struct bracket, brackets->slot_count);
	brackets->so_far = g_malloc0_n(brackets->slot_count, sizeof(*brackets->so_far));
	brackets->batch_ns = MAX(FIRST_BATCH_NS,
	                         (int64_t)(brackets->slot_count * brackets->cpu_count) * BATCH_NS_PER_CELL);
	for (size_t slot = 0; slot < brackets->slot_count; slot++)
		memset(brackets->by_slot[slot].links, -1, sizeof(brackets->by_slot[slot].links));
	EACH (struct event_facts, event, rig->evidence.manifest.events) {
		*APPEND(measurement->events, struct measured_event) =
			(struct measured_event){ g_strdup(event->name), g_strdup(event->filter) };
		plan_bracket(brackets, FIRST_EVENT_SLOT + measurement->events->len - 1, all_sort);
	}
	assign_slow_path(brackets);
	if (!load(brackets, error) || !surround(brackets, error))
		g_clear_pointer(&brackets, brackets_stop);
	return brackets;
}

/* The first probe goes last: taking it from before another makes the kernel wait, for each event. */
void brackets_stop(struct brackets *brackets)
{
	rig_remove_instance(brackets->rig);
	g_clear_pointer(&brackets->rig->witness, witness_stop);
	for (size_t slot = 0; slot < brackets->slot_count; slot++)
		for (int stamp = STAMPS; stamp-- > 0;)
			close_fd(&brackets->by_slot[slot].links[stamp]);
	if (brackets->skeleton) {
		unmap_array(brackets->skeleton->maps.cells, brackets->cells);
		unmap_array(brackets->skeleton->maps.histograms, brackets->histograms);
	}
	cost_bpf__destroy(brackets->skeleton);
	g_free(brackets->by_slot);
	g_free(brackets->so_far);
	g_free(brackets);
}

/* Adds the witness's counts so far to each event's, or takes them away. */
static void count_firings(const struct brackets *brackets, int sign)
{
	const struct witness *witness = brackets->rig->witness;
	const GArray *cpus = brackets->measurement->cpus;

	witness_snapshot(witness);
	for (size_t slot = FIRST_EVENT_SLOT; slot < brackets->slot_count; slot++)
		for (size_t i = 0; i < length(cpus) && !event_at(brackets, slot)->unwitnessed; i++) {
			GArray **fired = &measured_at(brackets, slot)->fired;
			const __u64 *counts =
				witness->snapshots[*AT(cpus, int64_t, i) * witness->slot_count + slot].total;

			*(i < length(*fired) ? AT(*fired, int64_t, i) : APPEND(*fired, int64_t)) +=
				sign * (int64_t)(counts[SEEN] + counts[MISSED]);
		}
}

void brackets_open(struct brackets *brackets)
{
	count_firings(brackets, -1);
	brackets->skeleton->bss->measuring = true;
}

static struct cost_sums sum_over_cpus(const struct brackets *brackets, size_t slot, enum cost_kind kind)
{
	struct cost_sums total = { 0 };

	for (size_t cpu = 0; cpu < brackets->cpu_count; cpu++) {
		const struct cost_sums *sums = &brackets->cells[cpu * brackets->slot_count + slot].sums[kind];

		total = (struct cost_sums){ total.count + sums->count, total.sum + sums->sum,
			                    total.squares + sums->squares };
	}
	return total;
}

static void merge_batches(GArray *batches)
{
	for (size_t i = 0; i < MOST_BATCHES / 2; i++) {
		const struct batch *pair = AT(batches, struct batch, 2 * i);

		*AT(batches, struct batch, i) =
			(struct batch){ pair[0].count + pair[1].count, pair[0].sum + pair[1].sum };
	}
	g_array_set_size(batches, MOST_BATCHES / 2);
}

/* Batches double in length as time goes on, so that there are 16 to 32 however long it runs. */
int64_t brackets_end_batch(struct brackets *brackets, int64_t elapsed_ns)
{
	bool full = ++brackets->batch_count == MOST_BATCHES;

	for (size_t slot = 0; slot < brackets->slot_count; slot++)
		for (int kind = 0; kind < COST_KINDS && samples_at(brackets, slot); kind++) {
			struct series *series = &samples_at(brackets, slot)->series[kind];
			struct cost_sums now = sum_over_cpus(brackets, slot, kind);
			struct batch *before = &brackets->so_far[slot][kind];

			if (!now.count)
				continue;
			while (length(series->batches) < brackets->batch_count)
				APPEND(series->batches, struct batch);
			*LAST(series->batches, struct batch) =
				(struct batch){ now.count - before->count, now.sum - before->sum };
			*before = (struct batch){ now.count, now.sum };
			series->squares = (double)now.squares;
			if (full)
				merge_batches(series->batches);
		}
	if (full) {
		brackets->batch_count /= 2;
		brackets->batch_ns *= 2;
	}
	return elapsed_ns + brackets->batch_ns;
}

void brackets_close(struct brackets *brackets)
{
	brackets->skeleton->bss->measuring = false;
	count_firings(brackets, 1);
	brackets_end_batch(brackets, 0);
	for (size_t slot = FIRST_EVENT_SLOT; slot < brackets->slot_count; slot++) {
		struct cost_samples *samples = samples_at(brackets, slot);
		const struct batch *sums = brackets->so_far[slot];

		if (!sums[COST_RECORDED].count && !sums[COST_REJECTED].count && !sums[COST_STACKED].count)
			continue;
		samples->histogram = g_new0(struct cost_histogram, 1);
		for (size_t stripe = 0; stripe < brackets->stripe_count; stripe++)
			for (size_t bucket = 0; bucket < COST_BUCKETS; bucket++)
				samples->histogram->counts[bucket] +=
					brackets->histograms[stripe * brackets->slot_count + slot]
						.counts[bucket];
		for (size_t cpu = 0; cpu < brackets->cpu_count; cpu++)
			samples->longest = MAX(samples->longest,
			                       brackets->cells[cpu * brackets->slot_count + slot].longest);
	}
}
