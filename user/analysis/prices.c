#include "analysis/prices.h"

#define ZERO ((struct estimate){ 0 })

const char prices_leave_out[] =
	"An event's cost is the time inside ftrace's probe, and for system calls their slow path. It leaves "
	"out the cache lines that the workload must fetch again, the way into the tracepoint, ftrace's own "
	"hooks on the scheduler, the witness and the drainer. Only --runs shows them all.";
const char sampling_assumes[] =
	"That assumes that each event is kept or dropped independently, with the same probability, and that "
	"none is lost. It does not hold for a sampler that keeps every Nth event or whole stretches of time.";

static struct estimate scale(struct estimate estimate, double factor)
{
	return add_weighted(ZERO, factor, estimate);
}

static double per_second(const struct measurement *measurement, int64_t count)
{
	return count == UNKNOWN ? NAN : (double)count * NS_PER_S / (double)measurement->elapsed_ns;
}

/* Within its bucket, as if the samples were spread evenly there. */
static int64_t tail(const struct cost_samples *samples, double fraction)
{
	int64_t total = 0;

	for (size_t i = 0; samples->histogram && i < COST_BUCKETS; i++)
		total += samples->histogram->counts[i];

	double rank = ceil(fraction * (double)total);

	for (size_t i = 0; total && i < COST_BUCKETS; i++) {
		double count = (double)samples->histogram->counts[i], from = (double)cost_bucket_start(i);

		if (rank <= count)
			return MIN((int64_t)(from + ((double)cost_bucket_start(i + 1) - from) * (rank - 0.5) /
			                                    count),
			           samples->longest);
		rank -= count;
	}
	return UNKNOWN;
}

static int64_t count_samples(const struct cost_samples *samples)
{
	return series_count(&samples->series[COST_RECORDED]) + series_count(&samples->series[COST_STACKED]) +
	       series_count(&samples->series[COST_REJECTED]);
}

static double rejected_part(const struct cost_samples *samples)
{
	return (double)series_count(&samples->series[COST_REJECTED]) / (double)count_samples(samples);
}

static struct estimate slow_path_of(const struct measurement *measurement, const struct cost_samples *samples)
{
	return samples->pays_slow_path && has_value(measurement->reference.slow_path)
	               ? measurement->reference.slow_path
	               : ZERO;
}

static struct estimate cost_of(const struct measurement *measurement, const struct cost_samples *samples,
                               enum cost_kind kind)
{
	struct estimate cost =
		add_weighted(series_mean(&samples->series[kind]), 1, slow_path_of(measurement, samples));

	if (cost.low < 0 && cost.value >= 0)
		cost.low = 0;
	return cost;
}

static struct estimate accepted_cost(const struct measurement *measurement,
                                     const struct cost_samples *samples)
{
	if (series_count(&samples->series[COST_STACKED]))
		return cost_of(measurement, samples, COST_STACKED);
	/* A rare event may have fired only while stack traces were off. */
	return add_weighted(cost_of(measurement, samples, COST_RECORDED), measurement->stack_traces,
	                    measurement->reference.stack_trace);
}

static struct estimate firing_cost(const struct measurement *measurement, const struct cost_samples *samples)
{
	return add_weighted(scale(accepted_cost(measurement, samples), 1 - rejected_part(samples)),
	                    rejected_part(samples), cost_of(measurement, samples, COST_REJECTED));
}

static struct priced_event price_event(const struct prices *prices, const struct measured_event *event)
{
	const struct measurement *measurement = prices->measurement;
	const struct cost_samples *samples = &event->samples;
	int64_t slow_path = llround(slow_path_of(measurement, samples).value);
	struct priced_event priced = {
		.measured = event,
		.fired = event->fired ? 0 : UNKNOWN,
		.samples = count_samples(samples),
		.bytes = mean_size(event->kept.own) +
		         (event->kept.stack_traces.records ? mean_size(event->kept.stack_traces) : 0),
		.cost = event->is_tracer ? measurement->reference.tracer_record
		                         : firing_cost(measurement, samples),
		.accepted = accepted_cost(measurement, samples),
		.rejected = cost_of(measurement, samples, COST_REJECTED),
		.stack_trace = add_weighted(series_mean(&samples->series[COST_STACKED]), -1,
		                            series_mean(&samples->series[COST_RECORDED])),
		.witness = series_mean(&samples->series[COST_WITNESS]),
		.median = add_known(tail(samples, 0.5), slow_path),
		.p99 = add_known(tail(samples, 0.99), slow_path),
	};

	EACH (int64_t, fired, event->fired)
		priced.fired += *fired;
	priced.longest = priced.median == UNKNOWN ? UNKNOWN : samples->longest + slow_path;
	priced.rate = per_second(measurement, priced.fired);
	priced.record_rate = priced.samples                  ? priced.rate * (1 - rejected_part(samples))
	                     : event->filter && priced.fired ? NAN
	                                                     : priced.rate;
	priced.share = scale(priced.cost, priced.rate / NS_PER_S);
	priced.chance_of_none = pow(1 - prices->sampling,
	                            round(priced.record_rate * (double)measurement->elapsed_ns / NS_PER_S));
	return priced;
}

/* What has no price comes after what has, and what never fired comes last. */
static double rank_of(const struct priced_event *event)
{
	return event->fired == 0 ? -INFINITY : has_value(event->share) ? event->share.value : -G_MAXDOUBLE;
}

static int dearest_first(const void *left, const void *right)
{
	return ORDER(rank_of(right), rank_of(left));
}

struct cpu_share share_on_cpu(const struct prices *prices, const struct priced_event *event, size_t index)
{
	const GArray *fired = event->measured->fired;
	double rate = per_second(prices->measurement, fired ? *AT(fired, int64_t, index) : UNKNOWN);

	return (struct cpu_share){ *AT(prices->measurement->cpus, int64_t, index), rate,
		                   rate == 0 ? 0 : rate * event->cost.value / NS_PER_S };
}

/* A single sample has no interval, and must not take the sum's away. */
static void add_share(struct estimate *sum, double rate, struct estimate ns)
{
	if (has_value(ns) && !isnan(rate))
		*sum = add_weighted(*sum, rate / NS_PER_S,
		                    isnan(ns.low) ? (struct estimate){ ns.value, ns.value, ns.value } : ns);
}

static void add_to_part(struct part *part, double rate, struct estimate ns)
{
	if (!has_value(ns) || !(rate > 0))
		return;
	part->rate += rate;
	add_share(&part->share, rate, ns);
	part->ns = scale(part->share, NS_PER_S / part->rate);
}

static void add_instruments(struct prices *prices, double rate, const struct cost_samples *samples)
{
	add_to_part(&prices->witness, rate, series_mean(&samples->series[COST_WITNESS]));
	add_to_part(&prices->brackets, rate,
	            scale(series_mean(&samples->series[COST_STAMP]), AFTER_FTRACE + 1));
}

static void sum_events(struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;

	EACH (int64_t, cpu, measurement->cpus)
		APPEND(prices->cpus, struct cpu_share)->cpu = *cpu;
	EACH (struct priced_event, event, prices->events) {
		if (!has_value(event->cost))
			continue;
		prices->priced_events++;
		add_share(&prices->share, event->rate, event->cost);
		add_instruments(prices, event->rate, &event->measured->samples);
		for (size_t i = 0; i < length(prices->cpus); i++) {
			AT(prices->cpus, struct cpu_share, i)->rate += share_on_cpu(prices, event, i).rate;
			AT(prices->cpus, struct cpu_share, i)->share += share_on_cpu(prices, event, i).share;
		}
	}
	if (!prices->priced_events)
		prices->share = NO_ESTIMATE;
}

static void price_parts(struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;

	for (size_t side = 0; side < G_N_ELEMENTS(measurement->other_syscalls); side++) {
		const struct cost_samples *samples = &measurement->other_syscalls[side];
		double rate = per_second(measurement, count_samples(samples));

		add_to_part(&prices->other_syscalls, rate, firing_cost(measurement, samples));
		add_instruments(prices, rate, samples);
	}
	if (measurement->streamed && measurement->records) {
		double ns = (double)measurement->drain_cpu_ns / (double)measurement->records;

		add_to_part(&prices->drainer, per_second(measurement, measurement->records),
		            (struct estimate){ ns, ns, ns });
	}
}

typedef double run_figure(const struct timed_run *run, int rank);

static double known(int64_t value)
{
	return value == UNKNOWN ? NAN : (double)value;
}

static double run_time(const struct timed_run *run, int rank)
{
	return run->cut_short ? NAN : (double)run->elapsed_ns;
}

static double run_throughput(const struct timed_run *run, int rank)
{
	return known(run->operations) * NS_PER_S / (double)run->elapsed_ns;
}

static double run_request(const struct timed_run *run, int rank)
{
	return known(run->request_ns[rank]);
}

static double run_parallelism(const struct timed_run *run, int rank)
{
	return (double)run->cpu_ns / (double)run->elapsed_ns;
}

static struct comparison compare(const struct measurement *measurement, run_figure *figure, int rank)
{
	g_autoptr(GArray) traced = NULL;
	g_autoptr(GArray) untraced = NULL;

	EACH (struct timed_run, run, measurement->traced)
		*APPEND(traced, double) = figure(run, rank);
	EACH (struct timed_run, run, measurement->untraced)
		*APPEND(untraced, double) = figure(run, rank);

	struct estimate ratio = estimate_ratio(traced, untraced);

	return (struct comparison){ estimate_median(untraced).value, estimate_median(traced).value, ratio };
}

/* As if every firing held COMMAND up, and fell evenly on the CPUs that it keeps busy. */
static struct estimate predict_slowdown(const struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;
	double busy = MAX(compare(measurement, run_parallelism, 0).untraced, 1);
	struct estimate added = add_weighted(prices->share, 1, prices->other_syscalls.share);

	EACH (struct priced_event, event, prices->events)
		if (event->measured->unpriced && event->fired != 0)
			return NO_ESTIMATE;
	added = add_weighted(added, measurement->witness_in_runs, prices->witness.share);
	/* The drainer takes an idle CPU while there is one. */
	added = add_weighted(added, busy > (double)measurement->online_cpus - 0.5, prices->drainer.share);
	return add_weighted((struct estimate){ 1, 1, 1 },
	                    (double)measurement->elapsed_ns / busy / prices->time.untraced, added);
}

void work_out_prices(const struct measurement *measurement, double sampling, struct prices *prices)
{
	const struct part nothing = { .ns = NO_ESTIMATE };
	const struct measurement *runs =
		command_failed(&measurement->command) ? &(struct measurement){ 0 } : measurement;

	*prices = (struct prices){ measurement,
		                   .witness = nothing,
		                   .drainer = nothing,
		                   .other_syscalls = nothing,
		                   .brackets = nothing,
		                   .sampling = sampling,
		                   .events_needed = (int64_t)MAX(ceil(log(0.05) / log1p(-sampling)), 1) };
	EACH (struct measured_event, event, measurement->events)
		*APPEND(prices->events, struct priced_event) = price_event(prices, event);
	if (prices->events)
		g_array_sort(prices->events, dearest_first);
	sum_events(prices);
	price_parts(prices);
	prices->time = compare(runs, run_time, 0);
	prices->throughput = compare(runs, run_throughput, 0);
	for (int rank = 0; rank < REQUEST_RANKS; rank++)
		prices->requests[rank] = compare(runs, run_request, rank);
	prices->predicted_slowdown = predict_slowdown(prices);
	state_price_findings(prices);
}

void prices_clear(struct prices *prices)
{
	g_clear_pointer(&prices->events, g_array_unref);
	g_clear_pointer(&prices->cpus, g_array_unref);
	findings_clear(&prices->findings);
}
