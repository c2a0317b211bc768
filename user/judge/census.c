#include "judge/census.h"

void census_init(struct census *census, const struct evidence *evidence, struct range range)
{
	*census = (struct census){ .range = range };
	EACH (struct cpu_facts, facts, evidence->cpus) {
		struct cpu_census *cpu = APPEND(census->cpus, struct cpu_census);

		cpu->operations = UNKNOWN;
		cpu->last_time = -1;
		for (size_t i = 0; i <= length(facts->checkpoints); i++)
			APPEND(cpu->bins, struct bin);
	}
}

void census_clear(struct census *census)
{
	EACH (struct cpu_census, cpu, census->cpus) {
		EACH (struct bin, bin, cpu->bins)
			g_clear_pointer(&bin->retained, g_array_unref);
		g_array_unref(cpu->bins);
	}
	g_clear_pointer(&census->cpus, g_array_unref);
}

static void enter_bin(struct census_taker *taker, size_t index)
{
	GArray *checkpoints = taker->facts->checkpoints;

	taker->bin = AT(taker->census->bins, struct bin, index);
	taker->bin_end =
		index < length(checkpoints) ? AT(checkpoints, struct checkpoint, index)->time : INT64_MAX;
}

struct census_taker census_begin(struct census *census, const struct evidence *evidence, size_t cpu_index)
{
	struct census_taker taker = {
		.facts = AT(evidence->cpus, struct cpu_facts, cpu_index),
		.census = AT(census->cpus, struct cpu_census, cpu_index),
		.range = census->range,
		.counts = g_new0(struct retained, length(evidence->manifest.events)),
		.event_count = length(evidence->manifest.events),
	};

	enter_bin(&taker, 0);
	return taker;
}

static void leave_bin(struct census_taker *taker)
{
	if (!taker->bin->records)
		return;
	taker->census->records += taker->bin->records;
	taker->census->last_time = taker->bin->last_time;
	for (size_t event = 0; event < taker->event_count; event++) {
		if (!taker->counts[event].count)
			continue;
		taker->counts[event].event = (int64_t)event;
		*APPEND(taker->bin->retained, struct retained) = taker->counts[event];
		taker->counts[event] = (struct retained){ 0 };
	}
}

void census_advance(struct census_taker *taker, int64_t time)
{
	while (time > taker->bin_end) {
		leave_bin(taker);
		enter_bin(taker, taker->bin - AT(taker->census->bins, struct bin, 0) + 1);
	}
	if (!taker->gap_pending)
		return;
	if (!taker->bin->has_gap)
		taker->bin->gap_from = taker->bin->records ? taker->bin->last_time : taker->census->last_time;
	taker->bin->gap_to = time;
	taker->bin->has_gap = true;
	taker->gap_pending = false;
}

void census_end(struct census_taker *taker)
{
	leave_bin(taker);
	g_clear_pointer(&taker->counts, g_free);
}
