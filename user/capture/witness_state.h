/* The loaded BPF programs and their maps, for the files that set them up and read them. */
#pragma once

#include "capture/bpf.h"
#include "capture/witness.h"
#include "filter_program.h"
#include "shared.h"
#include "witness.skel.h"

struct witness {
	struct witness_bpf *skeleton;
	struct preemption preemption;
	GArray *events;
	GArray *descriptors; /* programs and links, in the order of attachment */
	GPtrArray *uprobes;  /* struct bpf_link */
	GArray *first_steps, *first_late_steps, *profiles, *first_totals;
	size_t slot_count, cpu_count;
	bool scoped, defers;

	struct tally *tallies, *snapshots;
	struct slot *slots;
	struct cpu_state *cpus;
	struct task_cut *cuts;
	struct task_name *names;
	__u64 *scope_bits;
};

static inline int ask(const struct witness *witness, enum question question, int fd, size_t index)
{
	return run_program(witness->skeleton->progs.ask, question, fd, index);
}

/* How an event is counted. */
enum method {
	BY_TRACEPOINT,
	BY_SYSCALL_NUMBER,
	BY_KPROBE,
	BY_UPROBE,
	BY_NOTHING,
	METHODS
};

enum method method_of(const struct event_facts *event);
/* A raw program is attached by a tracepoint's name alone, and cannot see its fields. */
bool needs_perf(const struct event_facts *event);
bool is_on_syscall(const struct event_facts *event);
bool attach_witness(struct witness *witness, GError **error);
void attach_after_ftrace(struct witness *witness);
void visit_tasks(const struct witness *witness);
