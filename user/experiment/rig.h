/*
 * An instance set up as `record` would set it up, for an experiment. Its records are read back, and not kept.
 */
#pragma once

#include "analysis/traffic.h"
#include "capture/drain.h"
#include "capture/instance.h"
#include "capture/workload.h"

/* What the rigs of one command share. */
struct lab {
	const char *scratch; /* where records are spooled; NULL for the temporary folder */
	/* `total` is 0 for a stage of unknown length. */
	void (*progress)(const char *stage, int64_t done, int64_t total);

	int signals;
	sigset_t old_signals;
	struct preemption preemption;
	bool told_to_stop;
};

/* Refuses a plan that cannot work before anything is changed. */
bool lab_open(struct lab *lab, const struct plan *plan, GError **error);
void lab_close(struct lab *lab);
bool lab_should_stop(struct lab *lab);

struct rig {
	struct lab *lab;
	const struct plan *plan;
	struct evidence evidence;
	struct instance instance;
	struct workload workload;
	struct witness *witness;
	struct drains *drains;
	GArray *spools;
	int64_t switched_on; /* in the trace's clock */
	int dead_mans_switch;
	struct standing *standing;
};

/* In this order. The witness is optional, and a plan may have no events. Any failure needs rig_stop. */
bool rig_create(struct rig *rig, struct lab *lab, const struct plan *plan, GError **error);
bool rig_witness(struct rig *rig, GError **error);
bool rig_enable(struct rig *rig, GError **error);
bool rig_drain(struct rig *rig, GError **error);
/* All four, and the witness counts a tracer's functions too. */
bool rig_start(struct rig *rig, struct lab *lab, const struct plan *plan, bool witnessed, GError **error);

/* Takes ftrace's probes off, which must come before any probe that was attached ahead of them. */
void rig_remove_instance(struct rig *rig);
void rig_stop(struct rig *rig);
#define auto_rig __attribute__((cleanup(rig_stop))) struct rig

/* The second empties the rings. A rig can be switched on again afterwards. */
bool rig_switch_on(struct rig *rig, GError **error);
bool rig_switch_off(struct rig *rig, GError **error);

struct run_facts {
	int64_t elapsed_ns;
	int64_t command_cpu_ns, drain_cpu_ns;
	struct command_facts command; /* its argv is the plan's */
};

/* Returns the elapsed time at which it wants to be called next. */
typedef int64_t run_tick(void *context, int64_t elapsed_ns);

/* Lets COMMAND run, or waits for the plan's duration or a signal. `tick` may be NULL. */
bool rig_run(struct rig *rig, run_tick *tick, void *context, struct run_facts *facts, GError **error);

typedef void page_visitor(void *context, const uint8_t *page);

/* Gives the pages that were saved for evidence.cpus[index] since the last call, and frees their space. */
bool rig_read(struct rig *rig, size_t index, page_visitor *visit, void *context, GError **error);
/* Reads them all. */
bool rig_traffic(struct rig *rig, struct traffic *traffic, GError **error);
