/*
 * Reads somebody else's instance from the kernel's memory. Any open file in it would make the owner's rmdir
 * fail.
 */
#pragma once

#include "gate.bpf.h"

#define SIGIO 29
#define MOST_INSTANCES 4096
#define MOST_ANCESTORS 64
#define RING_OVERWRITES 1
#define USUAL_PAGE_BYTES 4080

const volatile __u32 cpu_count;

SHARED_ARRAY(slots_by_id, __u64);
SHARED_ARRAY(sightings, struct sighting);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} messages SEC(".maps");

__u64 top_level;
__u64 instance_name[(LONGEST_INSTANCE_NAME + 1) / 8]; /* empty for the top level */
__u32 watcher_pid, command_pid;
struct survey survey;
char copied[COPY_SIZE];

struct walk {
	struct list_head *at, *end;
	__u64 found;
	bool list_sightings;
};

static __always_inline bool step(struct walk *walk)
{
	walk->at = (void *)peek(&walk->at->next);
	return walk->at && walk->at != walk->end;
}

static long try_instance(__u32 index, struct walk *walk)
{
	__u64 name[sizeof(instance_name) / 8] = {}, difference = 0;

	if (!step(walk))
		return 1;

	struct trace_array *array =
		(void *)((__u64)walk->at - bpf_core_field_offset(struct trace_array, list));

	bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(array, name));
#pragma unroll
	for (unsigned i = 0; i < sizeof(name) / 8; i++)
		difference |= name[i] ^ instance_name[i];
	if (!difference)
		walk->found = (__u64)array;
	return !difference;
}

static __always_inline __u64 find_instance(void)
{
	struct list_head *top = &((struct trace_array *)top_level)->list;
	struct walk walk = { top, top };

	if (!instance_name[0])
		return top_level;
	bpf_loop(MOST_INSTANCES, try_instance, &walk, 0);
	return walk.found;
}

static long visit_event(__u32 index, struct walk *walk)
{
	if (!step(walk))
		return 1;

	struct trace_event_file *file =
		(void *)((__u64)walk->at - bpf_core_field_offset(struct trace_event_file, list));
	__u32 id = peek(&((struct trace_event_call *)peek(&file->event_call))->event.type);
	__u64 setting = event_setting(file, peek(&file->flags)), *slot_index = element(&slots_by_id, id);
	struct slot *slot = slot_index && *slot_index ? element(&slots, *slot_index) : NULL;

	if (slot) {
		slot->file = (__u64)file;
		note_turn(&slot->setting, setting);
	}

	struct sighting *sighting =
		setting && walk->list_sightings ? element(&sightings, survey.sightings) : NULL;

	if (sighting) {
		struct event_filter *filter = (void *)peek(&file->filter);

		*sighting = (struct sighting){ id, setting, filter ? peek(&filter->filter_string) : 0 };
		survey.sightings++;
	}
	return 0;
}

/* A reset or a removal may wipe the ring's counters before the loader gets to run. */
static long glimpse_ring(__u32 index, void *unused)
{
	struct glimpse glimpse = { MESSAGE_GLIMPSE, index, bpf_ktime_get_ns() };
	struct cpu_state *cpu = element(&cpus, index);
	struct ring_buffer_per_cpu *ring = find_ring(index);

	if (!cpu)
		return 1;
	cpu->watched.buffer = (__u64)find_buffer();
	cpu->watched.ring = (__u64)ring;
	if (ring) {
		note_turn(&cpu->watched.switches, read_switches(&cpu->watched));
		read_ring(ring, &glimpse.ring);
	}

	__u64 sum = glimpse.ring.identity + glimpse.ring.committed + glimpse.ring.dropped +
	            glimpse.ring.read + glimpse.ring.overrun + glimpse.ring.clock;

	if (sum != cpu->watched.reported &&
	    !bpf_ringbuf_output(&messages, &glimpse, sizeof(glimpse), BPF_RB_NO_WAKEUP))
		cpu->watched.reported = sum;
	return 0;
}

static long forget_file(__u32 index, void *unused)
{
	struct slot *slot = element(&slots, index);

	if (slot) {
		slot->file = 0;
		slot->after_ftrace = false;
		note_turn(&slot->setting, 0);
	}
	return 0;
}

/*
 * An instance leaves the kernel's list before its events stop, and keeps its rings until its files are gone.
 */
static __always_inline void look(bool list_sightings)
{
	__u64 found = find_instance();
	bool is_new = found != instance;

	if (is_new) {
		bpf_loop(cpu_count, glimpse_ring, NULL, 0);
		bpf_loop(slots_in_use, forget_file, NULL, 0);
		instance = found;
	}
	bpf_loop(cpu_count, glimpse_ring, NULL, 0);

	struct list_head *events = &((struct trace_array *)found)->events;
	struct walk walk = { events, events, .list_sightings = list_sightings };

	if (found && (is_new || list_sightings))
		bpf_loop(EVENT_IDS, visit_event, &walk, 0);
}

static __always_inline bool is_switched_off(void)
{
	return BPF_CORE_READ(find_buffer(), record_disabled.counter) & RING_SWITCHED_OFF;
}

static __always_inline __u64 pid_list_address(struct trace_pid_list *list)
{
	return list ? read_word(&list->upper) : 0;
}

SEC("raw_tp")
int take_survey(void *context)
{
	survey.sightings = 0;
	look(true);

	struct trace_array *array = (void *)instance;
	struct trace_buffer *buffer = find_buffer();

	__u64 boot = bpf_ktime_get_boot_ns();

	survey.at = bpf_ktime_get_ns();
	survey.boot_offset = boot > survey.at ? boot - survey.at : 0;
	survey.top_level_clock = BPF_CORE_READ((struct trace_array *)top_level, clock_id);
	survey.instance = instance;
	survey.tracer_name = (__u64)BPF_CORE_READ(array, current_trace, name);
	survey.cpu_mask = cpu_mask_address();
	survey.pid_lists[0] = pid_list_address(BPF_CORE_READ(array, filtered_pids));
	survey.pid_lists[1] = pid_list_address(BPF_CORE_READ(array, filtered_no_pids));
	survey.options = BPF_CORE_READ_BITFIELD_PROBED(array, trace_flags);
	survey.clock = BPF_CORE_READ(array, clock_id);
	survey.overwrite = BPF_CORE_READ(buffer, flags) & RING_OVERWRITES;
	survey.off = is_switched_off();
	survey.page_bytes = bpf_core_field_exists(buffer->subbuf_size) ? BPF_CORE_READ(buffer, subbuf_size)
	                                                               : USUAL_PAGE_BYTES;
	return 0;
}

/* Arguments: an address, and a size or 0 for a string. */
SEC("raw_tp")
int copy_out(__u64 *arguments)
{
	const void *address = (void *)arguments[0];
	__u64 size = arguments[1];

	if (size > COPY_SIZE)
		return -1;
	return (size ? bpf_probe_read_kernel(copied, size, address)
	             : bpf_probe_read_kernel_str(copied, COPY_SIZE, address)) < 0;
}

struct lineage {
	struct task_struct *task;
	bool in_command;
};

static long try_ancestor(__u32 index, struct lineage *lineage)
{
	struct task_struct *task = lineage->task;
	__u32 pid = BPF_CORE_READ(task, tgid);

	lineage->in_command = pid && pid == command_pid;
	lineage->task = BPF_CORE_READ(task, real_parent);
	return !pid || lineage->in_command;
}

/* The watcher's inotify raises SIGIO, which the kernel sends from the very task that touched the file. */
SEC("tp_btf/signal_generate")
int note_actor(__u64 *arguments)
{
	struct task_struct *task = (void *)bpf_get_current_task(), *target = (void *)arguments[2];

	if ((int)arguments[0] != SIGIO || (__u32)BPF_CORE_READ(target, tgid) != watcher_pid)
		return 0;

	struct lineage lineage = { task };

	look(false);
	bpf_loop(MOST_ANCESTORS, try_ancestor, &lineage, 0);

	struct actor actor = { MESSAGE_ACTOR,      bpf_get_current_pid_tgid() >> 32,
		               lineage.in_command, instance != 0,
		               is_switched_off(),  bpf_ktime_get_ns() };

	BPF_CORE_READ_STR_INTO(&actor.comm, task, group_leader, comm);
	bpf_ringbuf_output(&messages, &actor, sizeof(actor), BPF_RB_NO_WAKEUP);
	return 0;
}
