#include "unit/world.h"

#include <stdlib.h>

#include "render/json.h"

#define START 1000
#define SPAN 1000

void blank_evidence(struct evidence *evidence, int cpus, int events)
{
	struct manifest *manifest = &evidence->manifest;
	char **texts[] = { &manifest->recorder,           &manifest->kernel,
		           &manifest->kernel_build,       &manifest->machine,
		           &manifest->instance,           &manifest->tracer,
		           &manifest->cpu_mask,           &evidence->layout.header_page,
		           &evidence->layout.header_event };

	*evidence = (struct evidence){ .format = EVIDENCE_FORMAT, .finished = true };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		*texts[i] = g_strdup("");
	manifest->clock = g_strdup("mono");
	manifest->mode = g_strdup("stream");
	manifest->page_size = 4 * KB;
	for (int event = 0; event < events; event++)
		*APPEND(manifest->events, struct event_facts) =
			(struct event_facts){ g_strdup_printf("made:up%d", event), 100 + event, g_strdup(""),
			                      .shared_program = UNKNOWN };
	for (int cpu = 0; cpu < cpus; cpu++)
		APPEND(evidence->cpus, struct cpu_facts)->cpu = cpu;
}

struct checkpoint *add_checkpoint(struct cpu_facts *cpu, int64_t time)
{
	struct checkpoint *checkpoint = APPEND(cpu->checkpoints, struct checkpoint);

	*checkpoint = (struct checkpoint){ .cpu = cpu->cpu, .time = time, .ring = cpu->last_ring };
	for (int i = 0; i < SHARED_PROGRAMS; i++)
		APPEND(checkpoint->blind, int64_t);
	return checkpoint;
}

struct machine {
	struct world *world;
	GRand *random;
	struct firings counts[WORLD_CPUS][WORLD_EVENTS];
	enum cause weather[WORLD_CPUS]; /* what happens to records on each CPU just now */
	GArray *in_flight;              /* events that are counted, and not yet recorded */
};

static void offer(struct machine *machine, int64_t time, int cpu, int event)
{
	struct cpu_facts *facts = AT(machine->world->evidence.cpus, struct cpu_facts, cpu);
	struct ring_counts *ring = &facts->last_ring;
	enum cause fate = machine->weather[cpu];

	if (event == MARKER && (fate == CAUSE_PAUSED || fate == CAUSE_UNEXPLAINED))
		return; /* nothing could tell */
	*APPEND(machine->world->deeds, struct deed) = (struct deed){ time, cpu, event, fate };
	ring->dropped += fate == CAUSE_DROPPED;
	ring->commit_overrun += fate == CAUSE_COMMIT_OVERRUN;
	ring->overrun += fate == CAUSE_OVERRUN;
	ring->read += fate == KEPT || fate == CAUSE_FOREIGN_READ || fate == CAUSE_COLLECTOR;
	ring->committed = ring->overrun + ring->read;
	facts->drained += fate == KEPT || fate == CAUSE_COLLECTOR;
}

static void change_weather(struct machine *machine, int64_t time, int cpu)
{
	enum cause next = (enum cause)draw(machine->random, 0, CAUSES - 1);

	if (machine->weather[cpu] != KEPT || !(machine->world->options.faults >> next & 1))
		next = KEPT;
	if (next == CAUSE_PAUSED || machine->weather[cpu] == CAUSE_PAUSED)
		*APPEND(machine->world->evidence.changes, struct change) =
			(struct change){ time, g_strdup("tracing_on"), g_strdup("written") };
	machine->weather[cpu] = next;
}

static void step(struct machine *machine, int64_t time)
{
	struct world *world = machine->world;
	int cpu = (int)draw(machine->random, 0, world->options.cpus - 1);
	int event = (int)draw(machine->random, 0, world->options.events - 1);
	int64_t chance = draw(machine->random, 0, 99);

	if (chance < 12) {
		change_weather(machine, time, cpu);
	} else if (chance < 17 && world->options.markers) {
		offer(machine, time, cpu, MARKER);
	} else if (chance < 30 && machine->in_flight->len) {
		offer(machine, time, cpu, *LAST(machine->in_flight, int));
		machine->in_flight->len--;
	} else {
		bool excluded = world->options.filtered && chance > 80;

		machine->counts[cpu][event].fired++;
		machine->counts[cpu][event].excluded += excluded;
		world->fired[event]++;
		world->excluded[event] += excluded;
		if (!excluded && chance < 40 && world->options.preemptible && event > 0)
			g_array_append_val(machine->in_flight, event);
		else if (!excluded)
			offer(machine, time, cpu, event);
	}
}

static void fence(struct machine *machine, int64_t time, bool settled)
{
	EACH (struct cpu_facts, cpu, machine->world->evidence.cpus) {
		struct checkpoint *checkpoint = add_checkpoint(cpu, time);

		checkpoint->settled = settled;
		checkpoint->ring_off = machine->weather[cpu->cpu] == CAUSE_PAUSED;
		for (int event = 0; event < machine->world->options.events; event++) {
			struct firings *counts = &machine->counts[cpu->cpu][event];

			counts->event = event;
			if (counts->fired)
				*APPEND(checkpoint->firings, struct firings) = *counts;
			*counts = (struct firings){ 0 };
		}
	}
}

struct world world_new(GRand *random, struct world_options options)
{
	struct world world = { .options = options };
	g_autoptr(GArray) in_flight = g_array_new(false, false, sizeof(int));
	struct machine machine = { &world, random, .in_flight = in_flight };

	blank_evidence(&world.evidence, options.cpus, options.events);
	for (int event = 1; event < options.events; event++)
		AT(world.evidence.manifest.events, struct event_facts, event)->preemptible =
			options.preemptible;
	for (int cpu = 0; cpu < options.cpus; cpu++)
		machine.weather[cpu] = KEPT;
	fence(&machine, START, true);
	for (int64_t span = 1; span <= options.checkpoints; span++) {
		int64_t time = START + (span - 1) * SPAN + 2, end = START + span * SPAN;

		for (; time < end - SPAN / 4; time += draw(random, 2, 30))
			step(&machine, time);
		for (; span == options.checkpoints && in_flight->len; in_flight->len--)
			offer(&machine, time++, (int)draw(random, 0, options.cpus - 1),
			      *LAST(in_flight, int));
		fence(&machine, end, span == options.checkpoints);
		world.evidence.end_edge.opened = end;
	}
	return world;
}

void world_clear(struct world *world)
{
	evidence_clear(&world->evidence);
	g_clear_pointer(&world->deeds, g_array_unref);
}

json_t *report_as_json(const struct report *report)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	render_report_json(stream, report, "made-up");
	fclose(stream);

	json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

	free(text);
	expect(json, "the report is no JSON");
	return json;
}

json_t *world_report(const struct world *world, struct range range)
{
	auto_report report = { 0 };
	struct census census;

	census_init(&census, &world->evidence, range);
	for (int cpu = 0; cpu < world->options.cpus; cpu++) {
		struct census_taker taker = census_begin(&census, &world->evidence, cpu);

		EACH (struct deed, deed, world->deeds) {
			taker.gap_pending |= deed->cpu == cpu && deed->fate == CAUSE_OVERRUN;
			if (deed->cpu == cpu && deed->fate == KEPT)
				census_add(&taker, deed->event, deed->time, 32);
		}
		AT(world->evidence.cpus, struct cpu_facts, cpu)->gap_at_end = taker.gap_pending;
		census_end(&taker);
	}
	judge(&world->evidence, &census, &report);
	census_clear(&census);

	json_t *json = report_as_json(&report);

	expect_sound(json);
	return json;
}

int64_t world_lost(const struct world *world, int cpu, int event, struct range range)
{
	int64_t lost = 0;

	EACH (struct deed, deed, world->deeds)
		lost += deed->fate != KEPT && (cpu == ANY_CPU || deed->cpu == cpu) && deed->event == event &&
		        deed->time >= range.from && deed->time <= range.to;
	return lost;
}
