/*
 * A made-up machine that knows the truth: what fired, what the ring did with it, and what reached the file.
 * It writes the evidence and the census that a real capture of it would give.
 */
#pragma once

#include "judge/judge.h"
#include "support/reports.h"

#define WORLD_CPUS 4
#define WORLD_EVENTS 4
#define MARKER (-1)
#define KEPT CAUSES

struct world_options {
	int cpus, events, checkpoints;
	bool preemptible; /* tasks migrate and cross checkpoints between count and record */
	bool markers, filtered;
	unsigned faults; /* a bit for each cause */
};

struct deed {
	int64_t time;
	int cpu, event;
	enum cause fate; /* or KEPT */
};

struct world {
	struct world_options options;
	struct evidence evidence;
	GArray *deeds; /* every record that should be in the file, by time */
	int64_t fired[WORLD_EVENTS], excluded[WORLD_EVENTS];
};

#define auto_world __attribute__((cleanup(world_clear))) struct world

struct world world_new(GRand *random, struct world_options options);
void world_clear(struct world *world);
/* The judge's report, as JSON, checked for soundness. */
json_t *world_report(const struct world *world, struct range range);
int64_t world_lost(const struct world *world, int cpu, int event, struct range range);

/* Evidence of a capture in which nothing has happened yet. */
void blank_evidence(struct evidence *evidence, int cpus, int events);
struct checkpoint *add_checkpoint(struct cpu_facts *cpu, int64_t time);
json_t *report_as_json(const struct report *report);
