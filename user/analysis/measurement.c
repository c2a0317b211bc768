#include "analysis/measurement.h"

static void clear_samples(struct cost_samples *samples)
{
	for (int kind = 0; kind < COST_KINDS; kind++)
		g_clear_pointer(&samples->series[kind].batches, g_array_unref);
	g_clear_pointer(&samples->histogram, g_free);
}

void measurement_clear(struct measurement *measurement)
{
	EACH (struct measured_event, event, measurement->events) {
		g_free(event->name);
		g_free(event->filter);
		g_free(event->unpriced);
		g_clear_pointer(&event->fired, g_array_unref);
		clear_samples(&event->samples);
	}
	EACH (struct surcharge, clock, measurement->reference.clocks)
		g_free(clock->name);
	for (size_t side = 0; side < G_N_ELEMENTS(measurement->other_syscalls); side++)
		clear_samples(&measurement->other_syscalls[side]);
	g_clear_pointer(&measurement->reference.clocks, g_array_unref);
	g_clear_pointer(&measurement->events, g_array_unref);
	g_clear_pointer(&measurement->cpus, g_array_unref);
	g_clear_pointer(&measurement->traced, g_array_unref);
	g_clear_pointer(&measurement->untraced, g_array_unref);
	g_clear_pointer(&measurement->clock, g_free);
}
