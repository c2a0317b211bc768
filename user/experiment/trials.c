#include "experiment/trials.h"

#include <string.h>
#include <unistd.h>

#include "analysis/statistics.h"
#include "capture/catalog.h"
#include "capture/host.h"
#include "experiment/generator.h"
#include "filter/fields.h"

#define USUAL_STRING_BYTES 16
#define FUNCTION_RECORD_BYTES 28
#define STEADY_PORTION 16
#define SHORTEST_PAUSE_NS 100000
#define SPEED_TRIALS 3
#define USUAL_STEPS 10

/* As the ring stores it: a header, and whole words. */
static int64_t size_from_format(const struct event_facts *event)
{
	g_autoptr(GArray) fields = event_fields(event->format, NULL);
	int64_t size = 0, strings = 0;

	EACH (struct event_field, field, fields)
		if (!field->generic) {
			size = MAX(size, field->offset + field->size);
			strings += field->type == TYPE_LOCATED || field->type == TYPE_RELATIVE;
		}
	return 4 + (size + strings * USUAL_STRING_BYTES + 3) / 4 * 4;
}

/* The mean size of the workload's records, or else that of the events' formats. */
static bool choose_size(const struct plan *plan, struct ladder *ladder, GError **error)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	auto_evidence evidence = { 0 };
	struct volume formats = { 0 }, seen = { 0 };

	if (plan->selectors && !select_events(plan->selectors, &evidence.manifest.events, error))
		return false;
	EACH (struct event_facts, event, evidence.manifest.events) {
		formats = (struct volume){ formats.records + 1, formats.bytes + size_from_format(event) };
		g_strv_builder_add(names, event->name);
	}
	EACH (struct event_traffic, event, ladder->workload.events)
		seen = (struct volume){ seen.records + event->own.records,
			                seen.bytes + event->own.bytes + event->stack_traces.bytes };
	if (plan->tracer)
		seen = traffic_kept(&ladder->workload);
	ladder->events = g_strv_builder_end(names);
	ladder->record_bytes = seen.records || formats.records
	                               ? llround(mean_size(seen.records ? seen : formats) / 4) * 4
	                               : FUNCTION_RECORD_BYTES;
	return true;
}

/* With the user's events and scope, and the ring that is least likely to lose any of them. */
static bool observe_workload(struct lab *lab, const struct plan *plan, struct ladder *ladder, GError **error)
{
	struct plan roomy = *plan;
	auto_rig rig = { 0 };
	struct run_facts facts;

	roomy.mode = "stream";
	roomy.clock = "mono";
	roomy.buffer_kb = 0;
	if (!rig_start(&rig, lab, &roomy, true, error) || !rig_switch_on(&rig, error) ||
	    !rig_run(&rig, NULL, NULL, &facts, error) || !rig_switch_off(&rig, error))
		return false;
	workload_stop(&rig.workload, &facts.command);
	ladder->command = facts.command;
	ladder->command_cpu_ns = facts.command_cpu_ns;
	ladder->workload_ns = facts.elapsed_ns;
	ladder->workload_buffer_kb = AT(rig.evidence.cpus, struct cpu_facts, 0)->buffer_kb;
	return rig_traffic(&rig, &ladder->workload, error);
}

/* Fills half of each ring flat out, and then times the drainers. */
static bool time_speeds(struct rig *rig, struct generator *generator, struct ladder *ladder, GError **error)
{
	int64_t count =
		AT(rig->evidence.cpus, struct cpu_facts, 0)->buffer_kb * KB / 2 / ladder->record_bytes;
	g_autoptr(GArray) writing = NULL;
	g_autoptr(GArray) draining = NULL;

	for (int i = 0; i < SPEED_TRIALS; i++) {
		g_autoptr(GArray) trials = NULL;

		if (!rig_switch_on(rig, error))
			return false;
		generator_write(generator, count, 1, 0);

		int64_t began = monotonic_ns();

		if (!rig_switch_off(rig, error))
			return false;
		*APPEND(draining, int64_t) = monotonic_ns() - began;
		if (!generator_check(generator, &trials, error))
			return false;
		EACH (struct cpu_trial, trial, trials) {
			*APPEND(writing, int64_t) = trial->busy_ns;
			if (!i)
				*APPEND(ladder->cpus, int64_t) = trial->cpu;
		}
	}
	sort_counts(writing);
	sort_counts(draining);
	ladder->flat_out_rate = count * NS_PER_S / percentile(writing, 0);
	ladder->drain_bytes_per_s =
		count * generator_record_bytes(generator) * NS_PER_S / percentile(draining, 0.5);
	return generator_record_bytes(generator) ||
	       fail(error, "none of the generator's records came back; please report this kernel's version");
}

/* `record_bytes` gets the size that the kernel makes of the wanted one. */
static bool measure_speeds(struct lab *lab, const struct plan *plan, struct ladder *ladder,
                           int64_t *record_bytes, GError **error)
{
	g_autoptr(GPtrArray) no_options = g_ptr_array_new();
	const struct plan bare = {
		.mode = "overwrite", .clock = plan->clock, .cpu_mask = plan->cpu_mask, .options = no_options
	};
	auto_rig rig = { 0 };
	struct generator *generator = rig_start(&rig, lab, &bare, false, error)
	                                      ? generator_start(&rig, ladder->record_bytes, error)
	                                      : NULL;
	bool done = generator && time_speeds(&rig, generator, ladder, error);

	*record_bytes = done ? generator_record_bytes(generator) : 0;
	g_clear_pointer(&generator, generator_stop);
	return done;
}

static bool take_step(struct rig *rig, struct generator *generator, struct ladder *ladder, int64_t rate,
                      GError **error)
{
	int64_t count = MAX(rate * ladder->step_ns / NS_PER_S, 1);
	struct step step = { rate };
	bool done = true;

	for (int flow = 0; done && flow < FLOWS; flow++) {
		done = rig_switch_on(rig, error);
		if (done)
			generator_write(generator, count,
			                flow == IN_BURSTS ? BURSTS
			                                  : CLAMP(count / STEADY_PORTION, BURSTS,
			                                          ladder->step_ns / SHORTEST_PAUSE_NS),
			                ladder->step_ns);
		done = done && rig_switch_off(rig, error) &&
		       generator_check(generator, &step.trials[flow], error);
	}
	add_step(ladder, step);
	return done;
}

static bool climb(struct rig *rig, struct generator *generator, struct ladder *ladder, GError **error)
{
	const struct manifest *manifest = &rig->evidence.manifest;

	ladder->kernel = g_strdup(manifest->kernel);
	ladder->clock = g_strdup(manifest->clock);
	ladder->mode = g_strdup(manifest->mode);
	ladder->page_size = manifest->page_size;
	ladder->buffer_kb = evidence_cpu(&rig->evidence, *AT(ladder->cpus, int64_t, 0))->buffer_kb;
	ladder->stack_traces = manifest_has_option(manifest, "stacktrace");
	for (int64_t rate; (rate = next_rate(ladder));) {
		g_autofree char *stage = g_strdup_printf("%s a second", grouped(rate).text);
		int64_t taken = (int64_t)length(ladder->steps);

		ladder->interrupted = lab_should_stop(rig->lab);
		if (ladder->interrupted)
			break;
		rig->lab->progress(stage, taken, MAX(USUAL_STEPS, taken + 1));
		if (!take_step(rig, generator, ladder, rate, error))
			return false;
	}
	return true;
}

bool run_trials(struct lab *lab, const struct plan *plan, struct ladder *ladder, GError **error)
{
	g_autofree struct cpu_set *online = host_cpus("online");
	g_autoptr(GArray) pids = plan->pids ? g_array_copy(plan->pids) : NULL;
	struct plan without_command = *plan;
	auto_rig rig = { 0 };
	int64_t record_bytes;

	/* With COMMAND gone, -F would otherwise take in the whole system. */
	if (plan->follow_command)
		*APPEND(pids, int64_t) = getpid();
	without_command.pids = pids;
	without_command.command = NULL;
	without_command.tracer = NULL; /* it would trace the generator */
	ladder->online_cpus = count_cpus(online, NULL);
	if (((plan->command || plan->duration_ns) && !observe_workload(lab, plan, ladder, error)) ||
	    !choose_size(plan, ladder, error) || !measure_speeds(lab, plan, ladder, &record_bytes, error) ||
	    !rig_start(&rig, lab, &without_command, true, error))
		return false;

	struct generator *generator = generator_start(&rig, ladder->record_bytes, error);

	ladder->record_bytes = record_bytes;

	bool done = generator && climb(&rig, generator, ladder, error);

	g_clear_pointer(&generator, generator_stop);
	return done;
}
