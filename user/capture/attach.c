/* Chooses, for each event, the cheapest attachment that counts it exactly on this kernel. */
#include "capture/witness_state.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static bool keep(struct witness *witness, int descriptor)
{
	if (descriptor >= 0)
		*APPEND(witness->descriptors, int) = descriptor;
	return descriptor >= 0;
}

static bool attach_helper(struct witness *witness, const struct bpf_program *program)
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
		                         { PATCH_SCOPE_RULE, scope_rule(event->name) } };
	struct witness_bpf *skeleton = witness->skeleton;
	int program = clone_program(event->on_syscall ? skeleton->progs.count_raw_syscall
	                                              : skeleton->progs.count_tracepoint,
	                            patches, G_N_ELEMENTS(patches));

	return keep(witness, program) && ask(witness, ASK_MISSES, program, slot) == 0 &&
	       keep(witness, bpf_raw_tracepoint_open(strchr(event->name, ':') + 1, program));
}

static int64_t event_id(const char *name)
{
	g_autofree char *file = event_file(name, "id");
	long long id;

	return tracefs_instance_file_read_number(NULL, file, &id) == 0 ? id : -1;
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
	return keep(witness, attach_through_perf(program, event_id(leaving ? "raw_syscalls:sys_exit"
	                                                                   : "raw_syscalls:sys_enter")));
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
	witness->skeleton->bss->syscall_slots[leaving][number] = slot;
	event->shared_program = (int64_t)side;
	return true;
}

/* A dynamic event may have the name of a tracepoint that it has nothing to do with. */
static bool is_dynamic(const char *dynamic_events, const char *name)
{
	g_autofree char *path = g_strdelimit(g_strdup(name), ":", '/');
	g_autofree char *definition = g_strdup_printf(":%s ", path);

	return dynamic_events && strstr(dynamic_events, definition);
}

bool attach_witness(struct witness *witness, bool follow_children, GError **error)
{
	struct witness_bpf *skeleton = witness->skeleton;
	g_autofree char *dynamic_events = tracefs_read(NULL, "dynamic_events");

	if (!attach_helper(witness, skeleton->progs.follow_switch) ||
	    !attach_helper(witness, skeleton->progs.name_exiting) ||
	    !attach_helper(witness, skeleton->progs.follow_fork) ||
	    !attach_helper(witness, skeleton->progs.follow_free))
		return fail_bpf(error, "cannot attach to the scheduler's tracepoints");
	for (size_t i = 0; i < length(witness->events); i++) {
		struct event_facts *event = AT(witness->events, struct event_facts, i);
		size_t slot = FIRST_EVENT_SLOT + i;

		if (is_dynamic(dynamic_events, event->name))
			event->unwitnessed = g_strdup("it is no static tracepoint");
		else if (!(g_str_has_prefix(event->name, "syscalls:") ? attach_by_number(witness, event, slot)
		                                                      : attach_raw(witness, event, slot)))
			event->unwitnessed =
				g_strdup_printf("BPF cannot attach to it (%s)", g_strerror(errno));
	}
	return true;
}
