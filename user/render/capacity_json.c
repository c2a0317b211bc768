#include "render/capacity.h"

#include "evidence/qualification.h"
#include "render/json.h"

#define T struct identities
static const struct shape identities_shape =
	SHAPE(T, FIELD(T, produced, COUNT), FIELD(T, retained, COUNT), FIELD(T, missing, COUNT),
              FIELD(T, repeated, COUNT), FIELD(T, reordered, COUNT));
#undef T

static json_t *joined(json_t *object, struct identities identities)
{
	json_object_update_new(object, to_json(&identities_shape, &identities));
	return object;
}

static json_t *ns_json(double ns)
{
	return isfinite(ns) ? json_integer(llround(ns)) : json_null();
}

static json_t *step_json(const struct capacity *capacity, const struct step *step)
{
	int64_t rate = step_rate(capacity->ladder, step);
	json_t *cpus = json_array();

	for (size_t i = 0; i < length(step->trials[STEADY]); i++) {
		const struct cpu_trial *steady = AT(step->trials[STEADY], struct cpu_trial, i);
		const struct cpu_trial *bursts = AT(step->trials[IN_BURSTS], struct cpu_trial, i);
		struct identities both = steady->identities;

		add_identities(&both, bursts->identities);

		json_array_append_new(cpus, joined(json_pack("{so}", "cpu", count_json(steady->cpu)), both));
	}
	return joined(json_pack("{so so so so so so so}", "rate_per_s", count_json(rate), "wanted_rate_per_s",
	                        count_json(step->wanted_rate), "history_ns",
	                        ns_json(history_ns(capacity, rate)), "other_records",
	                        count_json(step_other_records(step)), "steady",
	                        joined(json_object(), flow_identities(step, STEADY)), "bursts",
	                        joined(json_object(), flow_identities(step, IN_BURSTS)), "cpus", cpus),
	              step_identities(step));
}

static json_t *workload_json(const struct capacity *capacity)
{
	if (!capacity->demands)
		return json_null();

	json_t *cpus = json_array();

	EACH (struct cpu_demand, demand, capacity->demands)
		json_array_append_new(cpus, json_pack("{so so so so so sb}", "cpu", count_json(demand->cpu),
		                                      "rate_per_s", real_json(demand->mean_rate),
		                                      "peak_rate_per_s", real_json(demand->peak_rate),
		                                      "history_ns", ns_json(demand->history_ns),
		                                      "advised_buffer_kb", count_json(demand->advised_kb),
		                                      "sustained_overload", demand->sustained));
	return json_pack("{so so so}", "duration_ns", count_json(capacity->ladder->workload_ns), "records",
	                 count_json(traffic_kept(&capacity->ladder->workload).records +
	                            traffic_lost(&capacity->ladder->workload)),
	                 "cpus", cpus);
}

void render_capacity_json(FILE *out, const struct capacity *capacity)
{
	const struct ladder *ladder = capacity->ladder;
	const struct qualification qualification = {
		ladder->kernel,           ladder->clock,          ladder->mode,           ladder->cpus,
		ladder->buffer_kb,        ladder->record_bytes,   capacity->ring_records, ladder->step_ns,
		ladder->step_ns / BURSTS, capacity->lossless_rate
	};
	json_t *document = to_json(&qualification_shape, &qualification), *steps = json_array(),
	       *events = json_array();

	EACH (struct step, step, ladder->steps)
		json_array_append_new(steps, step_json(capacity, step));
	for (char **event = ladder->events; *event; event++)
		json_array_append_new(events, text_json(*event));
	json_object_update_new(
		document,
		json_pack("{so sb so so sb so so so so so so so so}", "steady_lossless_rate_per_s",
	                  count_json(capacity->steady_lossless_rate), "generator_limited",
	                  capacity->generator_limited, "history_ns",
	                  ns_json(history_ns(capacity, capacity->lossless_rate)), "advised_buffer_kb",
	                  count_json(capacity->advised_kb), "advice_suffices", capacity->advice_suffices,
	                  "advised_for", text_json(capacity->advice_basis), "budget_kb",
	                  count_json(ladder->budget_kb), "generator_rate_per_s",
	                  count_json(ladder->flat_out_rate), "drain_bytes_per_s",
	                  count_json(ladder->drain_bytes_per_s), "command", command_json(&ladder->command),
	                  "workload", workload_json(capacity), "steps", steps, "events", events));
	render_document_json(out, document, capacity->findings);
}
