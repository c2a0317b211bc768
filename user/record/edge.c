#include "record/edge.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/instance.h"
#include "capture/witness_state.h"
#include "trace/clock.h"

#define PLAIN_TRIES 3
#define SETTLED_TRIES 6

static uint64_t strays(const struct witness *witness)
{
	uint64_t total = 0;

	for (size_t cpu = 0; cpu < witness->cpu_count; cpu++)
		total += witness->cpus[cpu].strays;
	return total;
}

static bool any_preemptible(const struct evidence *evidence)
{
	EACH (struct event_facts, event, evidence->manifest.events)
		if (event->preemptible)
			return true;
	return false;
}

static int64_t earliest(const struct reading *readings, size_t count)
{
	int64_t time = INT64_MAX;

	for (size_t i = 0; i < count; i++)
		time = MIN(time, readings[i].time);
	return time;
}

static int64_t newest_record(const struct reading *readings, size_t count)
{
	int64_t stamp = 0;

	for (size_t i = 0; i < count; i++)
		stamp = MAX(stamp, (int64_t)readings[i].ring.last_stamp);
	return stamp;
}

/* No firing may have come since the stop, and then only the ring shows it. */
static bool follows_stop(const struct witness *witness, const struct reading *readings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (witness->skeleton->rodata->until_stopped && readings[i].ring.disabled)
			return true;
	return witness_saw_stop(witness);
}

/* A round is an exact edge if it finds no task switched out inside a tracepoint. */
static struct reading *try_plain_edge(const struct edge_tools *tools, struct edge *edge)
{
	size_t count = length(tools->evidence->cpus);
	uint64_t strays_before = strays(tools->witness);
	struct reading *readings = fences_round(tools->fences, tools->before_slow_edge, tools->context);

	for (size_t i = 0; i < count; i++)
		if (readings[i].parked)
			return NULL;
	edge->opened = earliest(readings, count);
	return strays(tools->witness) == strays_before ? readings : NULL;
}

static void set_phase(struct witness *witness, enum edge_phase phase)
{
	__atomic_store_n(&witness->skeleton->bss->edge_phase, phase, __ATOMIC_SEQ_CST);
}

/* After this round no program still acts on an earlier edge, and every CPU has started a new time slice. */
static void prime(const struct edge_tools *tools, struct edge *edge)
{
	struct witness *witness = tools->witness;
	size_t count = length(tools->evidence->cpus);
	int64_t floor = 0;

	set_phase(witness, EDGE_PRIMING);

	const struct reading *readings = fences_round(tools->fences, NULL, NULL);

	for (size_t i = 0; i < count; i++)
		floor = MAX(floor, readings[i].time);
	edge->opened = earliest(readings, count);
	witness->skeleton->bss->edge_floor = floor;
	run_program(witness->skeleton->progs.forget_crossings, 0, 0, 0);
	for (size_t i = 0; i < witness->cpu_count * witness->slot_count; i++)
		memset(witness->tallies[i].ahead, 0, sizeof(witness->tallies[i].ahead));
	for (size_t cpu = 0; cpu < witness->cpu_count; cpu++)
		witness->cpus[cpu].doubt = 0;
}

/* Returns how many firings may still be on the wrong side. */
static int64_t collect_cuts(const struct edge_tools *tools, struct edge *edge)
{
	struct witness *witness = tools->witness;
	const struct manifest *manifest = &tools->evidence->manifest;
	int64_t doubt;

	run_program(witness->skeleton->progs.export_cuts, 0, 0, 0);
	doubt = (int64_t)witness->skeleton->bss->exposed_count;
	g_clear_pointer(&edge->cuts, g_array_unref);
	for (const struct task_cut *cut = witness->cuts;
	     cut < witness->cuts + witness->skeleton->bss->cut_count; cut++)
		*APPEND(edge->cuts, struct cut) = (struct cut){
			cut->pid, AT(manifest->events, struct event_facts, cut->slot - FIRST_EVENT_SLOT)->id,
			(int64_t)cut->stamp
		};
	for (size_t cpu = 0; cpu < witness->cpu_count; cpu++)
		doubt += (int64_t)witness->cpus[cpu].doubt;
	/* A cut is compared with stamps from every CPU. */
	if (edge->cuts && (manifest->coarse_clock || !clock_traits(manifest->clock).orders_cpus))
		return UNKNOWN;
	return doubt;
}

static struct reading *settle_edge(const struct edge_tools *tools, struct edge *edge, int64_t *doubt)
{
	prime(tools, edge);
	set_phase(tools->witness, EDGE_OPEN);

	/* After this, every firing in flight began while the edge was open. */
	bool waited = wait_for_tracepoints(NULL);

	set_phase(tools->witness, EDGE_CLOSING);

	struct reading *readings = fences_round(tools->fences, NULL, NULL);

	set_phase(tools->witness, EDGE_OFF);
	*doubt = collect_cuts(tools, edge);
	*doubt = waited ? *doubt : UNKNOWN;
	return readings;
}

void draw_edge(const struct edge_tools *tools, struct edge *edge)
{
	size_t count = length(tools->evidence->cpus);
	struct reading *readings = NULL;
	int64_t doubt = 1;

	for (int try = 0; try < PLAIN_TRIES && !readings && !any_preemptible(tools->evidence); try++)
		readings = try_plain_edge(tools, edge);
	if (!readings) {
		tools->before_slow_edge(tools->context);
		for (int try = 0; try < SETTLED_TRIES && doubt > 0; try++)
			readings = settle_edge(tools, edge, &doubt);
		/* The doubt belongs to no CPU in particular, so each bears all of it. */
		for (size_t i = 0; i < count; i++) {
			readings[i].settled = true;
			readings[i].doubt = add_known(readings[i].doubt, doubt);
			if (tools->witness->parks_for_good)
				readings[i].doubt = add_known(readings[i].doubt, readings[i].parked);
		}
	}
	/* What fired after the stop was not counted, so the window cannot reach there. */
	if (follows_stop(tools->witness, readings, count))
		edge->opened = MIN(edge->opened, newest_record(readings, count));
	for (size_t i = 0; i < count; i++)
		journal_add_edge(tools->journal, i, &readings[i]);
}
