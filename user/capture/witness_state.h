/* The loaded BPF programs and their maps, for the files that set them up and read them. */
#pragma once

#include "capture/bpf.h"
#include "capture/witness.h"
#include "filter_program.h"
#include "shared.h"
#include "watching.h"
#include "witness.skel.h"

#define MOST_PARKED 4096

struct witness {
	struct witness_bpf *skeleton;
	struct preemption preemption;
	GArray *events;
	GArray *descriptors; /* programs and links, in the order of attachment */
	GArray *raw_links;   /* by event: its place among those, or 0 */
	GPtrArray *uprobes;  /* struct bpf_link */
	GArray *first_steps, *first_late_steps, *profiles, *first_totals;
	size_t slot_count, cpu_count;
	bool scoped, defers;
	bool parks_for_good; /* uprobes and functions are no tracepoints, so an edge cannot wait for them */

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

/* Changes the programs' settings just before they are loaded. */
typedef void witness_fitter(struct witness *witness);
/* Loads the programs, with room for `capacity` events, and attaches none. `fit` may be NULL. */
struct witness *witness_load(struct tracefs_instance *instance, struct preemption preemption,
                             struct evidence *evidence, size_t capacity, witness_fitter *fit, GError **error);

/* How an event is counted. */
enum method {
	BY_TRACEPOINT,
	BY_SYSCALL_NUMBER,
	BY_KPROBE,
	BY_UPROBE,
	BY_FENTRY,
	BY_NOTHING,
	METHODS
};

enum method method_of(const struct event_facts *event);
/* A raw program is attached by a tracepoint's name alone, and cannot see its fields. */
bool needs_perf(const struct event_facts *event);
bool is_on_syscall(const struct event_facts *event);
bool attach_helper(struct witness *witness, const struct bpf_program *program);
/* Notes in the event why not, if it cannot. */
void attach_event(struct witness *witness, size_t index, uint32_t first_step);
/* Makes the program of an attached event apply its slot's filter. Only under `watch`. */
bool attach_predicate(struct witness *witness, size_t index);
bool attach_witness(struct witness *witness, GError **error);
void attach_after_ftrace(struct witness *witness);
void visit_tasks(const struct witness *witness);
