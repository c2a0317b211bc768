/* The loaded BPF programs and their maps. Only witness.c, attach.c and the fence see inside. */
#pragma once

#include "capture/bpf.h"
#include "capture/witness.h"
#include "shared.h"
#include "witness.skel.h"

struct witness {
	struct witness_bpf *skeleton;
	struct preemption preemption;
	GArray *events;
	GArray *descriptors; /* programs and links, in the order of attachment */
	size_t slot_count, cpu_count;
	bool scoped;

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

bool attach_witness(struct witness *witness, bool follow_children, GError **error);
