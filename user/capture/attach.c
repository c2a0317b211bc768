/* Chooses, for each event, the cheapest attachment that counts it exactly on this kernel. */
#include "capture/witness_state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "capture/catalog.h"
#include "filter/probe.h"

bool is_on_syscall(const struct event_facts *event)
{
	return !event->probe &&
	       (g_str_has_prefix(event->name, "syscalls:") || g_str_has_prefix(event->name, "raw_syscalls:"));
}

enum method method_of(const struct event_facts *event)
{
	if (event->by_tracer)
		return event->function_size ? BY_FENTRY : BY_NOTHING;
	if (!event->probe)
		return g_str_has_prefix(event->name, "syscalls:") ? BY_SYSCALL_NUMBER : BY_TRACEPOINT;

	enum probe_kind kind = probe_site(event->probe).kind;

	return kind == PROBE_KERNEL ? BY_KPROBE : kind == PROBE_USER ? BY_UPROBE : BY_NOTHING;
}

bool needs_perf(const struct event_facts *event)
{
	return method_of(event) == BY_TRACEPOINT && (event->filter || event->has_namesake);
}

static bool keep(struct witness *witness, int descriptor)
{
	if (descriptor >= 0)
		*APPEND(witness->descriptors, int) = descriptor;
	return descriptor >= 0;
}

bool attach_helper(struct witness *witness, const struct bpf_program *program)
{
	return !bpf_program__autoload(program) ||
	       keep(witness, bpf_raw_tracepoint_open(NULL, bpf_program__fd(program)));
}

static enum scope_rule scope_rule(const char *name)
{
	static const char *const wakeups[] = { "sched:sched_waking", "sched:sched_wakeup",
		                               "sched:sched_wakeup_new", NULL };

	return strcmp(name, "sched:sched_switch") == 0 ? SCOPE_SWITCH
	       : g_strv_contains(wakeups, name)        ? SCOPE_WAKEUP
	                                               : SCOPE_CURRENT;
}

static bool attach_raw(struct witness *witness, const struct event_facts *event, size_t slot)
{
	const struct patch patches[] = { { PATCH_SLOT, (int32_t)slot },
		                         { PATCH_SCOPE_RULE,
		                           event->filter ? SCOPE_ELSEWHERE : scope_rule(event->name) } };
	struct witness_bpf *skeleton = witness->skeleton;
	int program = clone_program(skeleton->rodata->watching ? skeleton->progs.watch_tracepoint
	                            : is_on_syscall(event)     ? skeleton->progs.count_raw_syscall
	                                                       : skeleton->progs.count_tracepoint,
	                            patches, G_N_ELEMENTS(patches));

	if (!keep(witness, program) || ask(witness, ASK_MISSES, program, slot) ||
	    !keep(witness, bpf_raw_tracepoint_open(bare_name(event->name), program)))
		return false;
	*LAST(witness->raw_links, size_t) = witness->descriptors->len - 1;
	return true;
}

static bool attach_fentry(struct witness *witness, const struct event_facts *event, size_t slot)
{
	const struct patch patches[] = { { PATCH_SLOT, (int32_t)slot },
		                         { PATCH_SCOPE_RULE,
		                           event->conditional ? SCOPE_UNKNOWN : SCOPE_CURRENT } };
	int program = clone_for_function(witness->skeleton->progs.count_function, bare_name(event->name),
	                                 patches, G_N_ELEMENTS(patches));

	return keep(witness, program) && ask(witness, ASK_MISSES, program, slot) == 0 &&
	       keep(witness, bpf_raw_tracepoint_open(NULL, program));
}

static bool attach_shared(struct witness *witness, const struct bpf_program *program, size_t own_slot,
                          int64_t id, size_t slot)
{
	return ask(witness, ASK_MISSES, bpf_program__fd(program), own_slot) == 0 &&
	       keep(witness, attach_through_perf(bpf_program__fd(program), id, slot));
}

/*
 * The raw counter shows the firings that the predicate missed. Where a task can be switched out between the
 * two, they would disagree at the edges, so there the predicate counts alone, and the kernel counts its
 * misses.
 */
static bool attach_tracepoint(struct witness *witness, struct event_facts *event, size_t slot)
{
	bool divisible =
		witness->preemption.anywhere || (is_on_syscall(event) && witness->preemption.in_syscalls);
	bool alone =
		event->has_namesake || (event->filter && (divisible || witness->skeleton->rodata->watching));

	witness->slots[slot].alone = alone;
	event->shared_program = alone ? SLOT_PREDICATE : UNKNOWN;
	return (alone || attach_raw(witness, event, slot)) &&
	       (!needs_perf(event) || attach_shared(witness, witness->skeleton->progs.judge_tracepoint,
	                                            SLOT_PREDICATE, event->id, slot));
}

/*
 * One uprobe event cannot serve ftrace and perf together, so the witness sets a probe of its own at the same
 * place.
 */
static bool attach_uprobe(struct witness *witness, const struct event_facts *event, size_t slot)
{
	struct probe_site site = probe_site(event->probe);
	g_autofree char *path = g_strndup(site.path, site.path_size);
	LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = site.semaphore, .bpf_cookie = slot,
	            .retprobe = site.on_return);
	struct bpf_link *link = bpf_program__attach_uprobe_opts(witness->skeleton->progs.count_uprobe, -1,
	                                                        path, site.offset, &options);

	if (link)
		g_ptr_array_add(witness->uprobes, link);
	return link != NULL;
}

static bool attach_syscall_side(struct witness *witness, bool leaving)
{
	struct witness_bpf *skeleton = witness->skeleton;
	const struct bpf_program *raw =
		leaving ? skeleton->progs.raw_sys_exit : skeleton->progs.raw_sys_enter;
	const struct bpf_program *perf =
		leaving ? skeleton->progs.perf_sys_exit : skeleton->progs.perf_sys_enter;
	bool through_perf = bpf_program__autoload(perf);
	int program = bpf_program__fd(through_perf ? perf : raw);

	if (ask(witness, ASK_MISSES, program, leaving ? SLOT_SYS_EXIT : SLOT_SYS_ENTER))
		return false;
	if (!through_perf)
		return attach_helper(witness, raw);
	return keep(
		witness,
		attach_through_perf(
			program, event_id(leaving ? "raw_syscalls:sys_exit" : "raw_syscalls:sys_enter"), 0));
}

/* syscalls:* are no tracepoints of their own. No file gives their numbers, so BPF reads them. */
static bool attach_by_number(struct witness *witness, struct event_facts *event, size_t slot)
{
	g_autofree char *file = event_file(event->name, "enable");
	auto_fd handle = tracefs_open(NULL, file, O_RDONLY);
	bool leaving = g_str_has_prefix(event->name, "syscalls:sys_exit_");
	int number = handle < 0 ? -1 : ask(witness, ASK_SYSCALL_NR, handle, 0);
	size_t side = leaving ? SLOT_SYS_EXIT : SLOT_SYS_ENTER;

	errno = ENOSYS;
	if (number < 0 || number >= SYSCALL_LIMIT || witness->skeleton->bss->syscall_slots[leaving][number])
		return false;
	if (!witness->slots[side].misses_address && !attach_syscall_side(witness, leaving)) {
		witness->slots[side].misses_address = 0;
		return false;
	}
	witness->skeleton->bss->syscall_slots[leaving][number] =
		slot | (event->filter ? SYSCALL_FILTERED : 0);
	event->shared_program = (int64_t)side;
	return true;
}

static void describe_slot(struct slot *slot, const struct event_facts *event, uint32_t first_step)
{
	slot->first_step = first_step;
	slot->scope_rule = scope_rule(event->name);
	slot->on_syscall = is_on_syscall(event);
	if (slot->scope_rule == SCOPE_CURRENT)
		return;

	g_autoptr(GArray) fields = event_fields(event->format, NULL);
	const char *name = slot->scope_rule == SCOPE_SWITCH ? "next_pid" : "pid";
	const struct event_field *field = find_field(fields, name, strlen(name));

	slot->other_pid_offset = field ? field->offset : 0;
}

static bool attach_by_method(struct witness *witness, struct event_facts *event, size_t slot)
{
	switch (method_of(event)) {
	case BY_SYSCALL_NUMBER:
		return attach_by_number(witness, event, slot);
	case BY_KPROBE:
		event->shared_program = SLOT_KPROBE;
		return attach_shared(witness, witness->skeleton->progs.count_kprobe, SLOT_KPROBE, event->id,
		                     slot);
	case BY_FENTRY:
		return attach_fentry(witness, event, slot);
	case BY_UPROBE:
		return attach_uprobe(witness, event, slot);
	default:
		return attach_tracepoint(witness, event, slot);
	}
}

void attach_event(struct witness *witness, size_t index, uint32_t first_step)
{
	struct event_facts *event = AT(witness->events, struct event_facts, index);
	size_t slot = FIRST_EVENT_SLOT + index;

	APPEND(witness->raw_links, size_t);
	describe_slot(&witness->slots[slot], event, first_step);
	if (event->unwitnessed)
		return;
	if (method_of(event) == BY_NOTHING)
		event->unwitnessed =
			g_strdup("of dynamic events, only a kprobe or uprobe with one site can be counted");
	else if (!attach_by_method(witness, event, slot))
		event->unwitnessed = g_strdup_printf("BPF cannot attach to it (%s)", g_strerror(errno));
}

bool attach_predicate(struct witness *witness, size_t index)
{
	struct event_facts *event = AT(witness->events, struct event_facts, index);
	size_t slot = FIRST_EVENT_SLOT + index, raw_link = *AT(witness->raw_links, size_t, index);
	__u16 *numbers =
		witness->skeleton->bss->syscall_slots[g_str_has_prefix(event->name, "syscalls:sys_exit_")];

	for (size_t number = 0; number < SYSCALL_LIMIT; number++)
		numbers[number] |= numbers[number] == slot ? SYSCALL_FILTERED : 0;
	if (!raw_link || witness->slots[slot].alone)
		return true;
	witness->slots[slot].alone = true;
	event->shared_program = SLOT_PREDICATE;

	bool attached = attach_shared(witness, witness->skeleton->progs.judge_tracepoint, SLOT_PREDICATE,
	                              event->id, slot);

	close_fd(AT(witness->descriptors, int, raw_link));
	return attached;
}

bool attach_witness(struct witness *witness, GError **error)
{
	struct witness_bpf *skeleton = witness->skeleton;
	bool attached = attach_helper(witness, skeleton->progs.follow_switch) &&
	                attach_helper(witness, skeleton->progs.name_exiting) &&
	                attach_helper(witness, skeleton->progs.follow_fork) &&
	                attach_helper(witness, skeleton->progs.follow_free);

	for (size_t i = 0; attached && i < length(witness->events); i++) {
		witness->slots[FIRST_EVENT_SLOT + i].first_late_step =
			*AT(witness->first_late_steps, uint32_t, i);
		attach_event(witness, i, *AT(witness->first_steps, uint32_t, i));
	}
	/* Last, as ftrace's own is. */
	return (attached && attach_helper(witness, skeleton->progs.follow_waking)) ||
	       fail_bpf(error, "cannot attach to the scheduler's tracepoints");
}

/* If it fails, the firings that wait for it stay undecided. */
void attach_after_ftrace(struct witness *witness)
{
	attach_helper(witness, witness->skeleton->progs.judge_late);
}
