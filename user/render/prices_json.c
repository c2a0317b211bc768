#include "render/prices.h"

#include "render/json.h"

static json_t *share_json(struct cpu_share share)
{
	return json_pack("{so so so}", "cpu", count_json(share.cpu), "rate_per_s", real_json(share.rate),
	                 "cpu_fraction", real_json(share.share));
}

static json_t *event_json(const struct prices *prices, const struct priced_event *event)
{
	json_t *cpus = json_array();

	for (size_t i = 0; i < length(event->measured->fired); i++)
		if (*AT(event->measured->fired, int64_t, i))
			json_array_append_new(cpus, share_json(share_on_cpu(prices, event, i)));
	return json_pack("{so so so so so so so so so s{so so so} so so so so so so}", "event",
	                 text_json(event->measured->name), "filter", text_json(event->measured->filter),
	                 "fired", count_json(event->fired), "timed", count_json(event->samples), "rate_per_s",
	                 real_json(event->rate), "records_per_s", real_json(event->record_rate),
	                 "bytes_per_record", real_json(event->bytes), "cost_ns", estimate_json(event->cost),
	                 "cpu_fraction", real_json(event->share.value), "tail_ns", "median",
	                 count_json(event->median), "p99", count_json(event->p99), "max",
	                 count_json(event->longest), "accepted_ns", estimate_json(event->accepted),
	                 "rejected_ns", estimate_json(event->rejected), "stack_trace_ns",
	                 estimate_json(event->stack_trace), "witness_ns", estimate_json(event->witness),
	                 "chance_of_none", real_json(event->chance_of_none), "cpus", cpus);
}

static json_t *part_json(const struct part *part)
{
	if (!has_value(part->ns))
		return json_null();
	return json_pack("{so so so}", "rate_per_s", real_json(part->rate), "cost_ns",
	                 estimate_json(part->ns), "cpu_fraction", real_json(part->share.value));
}

static json_t *reference_json(const struct measurement *measurement)
{
	const struct reference *reference = &measurement->reference;
	json_t *clocks = json_array();

	EACH (struct surcharge, clock, reference->clocks)
		json_array_append_new(clocks, json_pack("{so so}", "clock", text_json(clock->name),
		                                        "extra_ns", estimate_json(clock->ns)));
	return json_pack("{so so so so so}", "clocks", clocks, "stack_trace_ns",
	                 estimate_json(reference->stack_trace), "filter_accepted_ns",
	                 estimate_json(reference->filter_accepted), "filter_rejected_ns",
	                 estimate_json(reference->filter_rejected), "syscall_slow_path_ns",
	                 estimate_json(reference->slow_path));
}

static json_t *comparison_json(const struct comparison *comparison)
{
	if (!has_value(comparison->ratio))
		return json_null();
	return json_pack("{so so so}", "untraced", real_json(comparison->untraced), "traced",
	                 real_json(comparison->traced), "ratio", estimate_json(comparison->ratio));
}

static json_t *times_json(const GArray *runs)
{
	json_t *times = json_array();

	EACH (struct timed_run, run, runs)
		json_array_append_new(times, count_json(run->elapsed_ns));
	return times;
}

static json_t *runs_json(const struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;

	if (!measurement->runs_wanted)
		return json_null();
	return json_pack("{sb so so so s{so so so}}", "witness", measurement->witness_in_runs, "untraced_ns",
	                 times_json(measurement->untraced), "traced_ns", times_json(measurement->traced),
	                 "operations_per_s", comparison_json(&prices->throughput), "request_ns", "median",
	                 comparison_json(&prices->requests[REQUEST_MEDIAN]), "p90",
	                 comparison_json(&prices->requests[REQUEST_P90]), "p99",
	                 comparison_json(&prices->requests[REQUEST_P99]));
}

void render_prices_json(FILE *out, const struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;
	json_t *events = json_array(), *cpus = json_array();

	EACH (struct priced_event, event, prices->events)
		json_array_append_new(events, event_json(prices, event));
	EACH (struct cpu_share, cpu, prices->cpus)
		json_array_append_new(cpus, share_json(*cpu));
	render_document_json(
		out,
		json_pack("{so so so so so so s{so so so so} so so so so s{sf so ss} ss}", "duration_ns",
	                  count_json(measurement->elapsed_ns), "clock", text_json(measurement->clock),
	                  "command", command_json(&measurement->command), "cpu_fraction",
	                  estimate_json(prices->share), "events", events, "cpus", cpus, "parts", "witness",
	                  part_json(&prices->witness), "drainer", part_json(&prices->drainer),
	                  "other_syscalls", part_json(&prices->other_syscalls), "measuring",
	                  part_json(&prices->brackets), "reference", reference_json(measurement), "slowdown",
	                  estimate_json(prices->time.ratio), "predicted_slowdown",
	                  estimate_json(prices->predicted_slowdown), "runs", runs_json(prices), "sampling",
	                  "probability", prices->sampling, "events_needed", count_json(prices->events_needed),
	                  "assumes", sampling_assumes, "leaves_out", prices_leave_out),
		prices->findings);
}
