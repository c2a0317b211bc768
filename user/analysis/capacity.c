#include "analysis/capacity.h"

#include "base/text.h"

#define PEAK_NS (10 * NS_PER_MS)
/* For the drainer's watermark, the ends of pages, and the next run's being a little different. */
#define MARGIN 1.5
#define SMALLEST_ADVICE_KB 128

double history_ns(const struct capacity *capacity, int64_t rate)
{
	return rate > 0 ? (double)capacity->ring_records * NS_PER_S / (double)rate : NAN;
}

static size_t bins_in(const struct cpu_traffic *cpu, int64_t ns)
{
	return (ns + cpu->bin_ns - 1) / cpu->bin_ns;
}

static int64_t busiest_stretch(const struct cpu_traffic *cpu, size_t bins)
{
	int64_t most = 0, sum = 0;

	for (size_t i = 0; i < length(cpu->bins); i++) {
		sum += *AT(cpu->bins, int64_t, i) - (i >= bins ? *AT(cpu->bins, int64_t, i - bins) : 0);
		most = MAX(most, sum);
	}
	return most;
}

/* The most that waits in a ring which is drained at a steady rate. */
static double largest_backlog(const struct cpu_traffic *cpu, int64_t drained_per_s)
{
	double backlog = 0, most = 0;

	EACH (int64_t, bytes, cpu->bins) {
		backlog = MAX(
			backlog + (double)*bytes - (double)drained_per_s * (double)cpu->bin_ns / NS_PER_S, 0);
		most = MAX(most, backlog);
	}
	return most;
}

static int64_t kb_for(double bytes)
{
	int64_t kb = SMALLEST_ADVICE_KB;

	while ((double)kb * KB < MARGIN * bytes)
		kb *= 2;
	return kb;
}

/* Returns the bytes that this CPU's ring must hold. */
static double add_demand(struct capacity *capacity, const struct cpu_traffic *cpu)
{
	const struct ladder *ladder = capacity->ladder;
	double all = (double)busiest_stretch(cpu, length(cpu->bins)),
	       per_s = all * NS_PER_S / (double)ladder->workload_ns;
	double size = cpu->kept.records ? mean_size(cpu->kept) : (double)ladder->record_bytes;
	size_t peak_bins = bins_in(cpu, PEAK_NS);
	bool sustained = ladder_streams(ladder) &&
	                 (per_s > (double)ladder->drain_bytes_per_s || cpu->lost > cpu->kept.records);
	/* A ring that lost records needed room for those too. */
	double waiting = largest_backlog(cpu, ladder->drain_bytes_per_s) +
	                 (double)busiest_stretch(cpu, bins_in(cpu, STALL_NS)) +
	                 (cpu->lost ? (double)ladder->workload_buffer_kb * KB + (double)cpu->lost * size : 0);
	double peak = (double)busiest_stretch(cpu, peak_bins) * NS_PER_S / (double)(cpu->bin_ns * peak_bins);

	*APPEND(capacity->demands, struct cpu_demand) = (struct cpu_demand){
		.cpu = cpu->cpu,
		.mean_rate = per_s / size,
		.peak_rate = MAX(peak, per_s) / size,
		.history_ns = all > 0 ? (double)ladder->buffer_kb * KB * NS_PER_S / per_s : NAN,
		.sustained = sustained,
	};
	return ladder_streams(ladder) && !sustained ? MIN(waiting, all) : all;
}

static int64_t budget_for_each(const struct ladder *ladder)
{
	return MAX(ladder->budget_kb / ladder->online_cpus, 1);
}

static double demand_of_workload(struct capacity *capacity)
{
	const struct ladder *ladder = capacity->ladder;
	double most = 0, sum = 0;
	bool holds_all = !ladder_streams(ladder);

	EACH (struct cpu_traffic, cpu, ladder->workload.cpus) {
		double bytes = add_demand(capacity, cpu);

		LAST(capacity->demands, struct cpu_demand)->advised_kb =
			MIN(kb_for(bytes), budget_for_each(ladder));
		most = MAX(most, bytes);
		sum += bytes;
		holds_all |= LAST(capacity->demands, struct cpu_demand)->sustained;
	}
	/* Next time, work that moved between CPUs may stay on one. */
	if (!ladder_streams(ladder) && ladder->command.argv)
		most = MAX(most,
		           sum / MAX(ceil((double)ladder->command_cpu_ns / (double)ladder->workload_ns - 0.1),
		                     1));
	capacity->advice_basis =
		!holds_all ? g_strdup_printf("the workload's peaks, with the drainer held up for %s",
	                                     duration_phrase(STALL_NS).text)
			   : g_strdup("all that the workload wrote");
	return most;
}

static double demand_of_generator(struct capacity *capacity)
{
	const struct ladder *ladder = capacity->ladder;
	int64_t span = ladder_streams(ladder) ? STALL_NS : ladder->step_ns;

	capacity->advice_basis =
		g_strdup_printf("%s of the generator's %s records a second, flat out",
	                        duration_phrase(span).text, grouped(ladder->flat_out_rate).text);
	return (double)ladder->flat_out_rate * (double)ladder->record_bytes * (double)span / NS_PER_S;
}

static void state_overload(struct capacity *capacity, double bytes)
{
	const struct ladder *ladder = capacity->ladder;
	bool sustained = false;

	EACH (struct cpu_demand, demand, capacity->demands)
		if (demand->sustained) {
			advise(add_finding(&capacity->findings, "sustained-overload", SEVERITY_WARNING,
			                   "CPU %" PRId64
			                   " writes %s records a second, which the drainer cannot keep up "
			                   "with. No buffer can help: a larger one only puts the loss off.",
			                   demand->cpu, grouped(llround(demand->mean_rate)).text),
			       "Record fewer events, filter them, or leave the drainer a CPU and a fast "
			       "disk.")
				->cpu = demand->cpu;
			sustained = true;
		}
	capacity->advice_suffices = !sustained && MARGIN * bytes <= (double)capacity->advised_kb * KB;
	if (!sustained && !capacity->advice_suffices)
		advise(add_finding(&capacity->findings, "over-budget", SEVERITY_WARNING,
		                   "It would take %s for each CPU to be safe, and the budget allows %s.",
		                   size_phrase((int64_t)(MARGIN * bytes)).text,
		                   size_phrase(capacity->advised_kb * KB).text),
		       "Give a larger --memory, or %s.",
		       ladder_streams(ladder) ? "record fewer events" : "use --mode stream");
}

static bool workload_counts(struct capacity *capacity)
{
	const struct ladder *ladder = capacity->ladder;
	g_autofree char *failure = describe_failure(&ladder->command);
	int64_t records = 0;

	EACH (struct event_traffic, event, ladder->workload.events)
		records += event->own.records;
	if (failure)
		advise(add_finding(&capacity->findings, "command-failed", SEVERITY_WARNING,
		                   "%s, so the advice does not rest on its rates.", failure),
		       "Make it succeed, and qualify again.");
	else if (ladder->workload_ns && !records)
		advise(add_finding(&capacity->findings, "event-never-fired", SEVERITY_WARNING,
		                   "None of the events fired and passed its filter, so the advice does not "
		                   "rest on the workload."),
		       "Give a COMMAND that fires them.");
	return !failure && records;
}

static void state_steps(struct capacity *capacity)
{
	const struct ladder *ladder = capacity->ladder;
	struct identities all = { 0 };

	EACH (struct step, step, ladder->steps)
		add_identities(&all, step_identities(step));
	if (all.repeated || all.reordered)
		advise(add_finding(&capacity->findings, "records-garbled", SEVERITY_ERROR,
		                   "Of the generator's records, %s came back twice or with a wrong number, "
		                   "and %s out of order.",
		                   grouped(all.repeated).text, grouped(all.reordered).text),
		       "Make sure that nothing else writes to the instance, then report this kernel's "
		       "version.");
	if (ladder->interrupted)
		add_finding(&capacity->findings, "interrupted", SEVERITY_WARNING,
		            "The experiment was stopped early, so the set-up may take more than it shows, "
		            "and the workload may need more.");
	if (ladder->steps && capacity->lossless_rate == UNKNOWN)
		advise(add_finding(&capacity->findings, "no-lossless-rate", SEVERITY_WARNING,
		                   "Even the lowest rate lost records: the named events may fill the ring by "
		                   "themselves."),
		       "Give a larger -b, or fewer events.");
	if (capacity->generator_limited)
		add_finding(&capacity->findings, "generator-limit", SEVERITY_NOTE,
		            "The generator reached its own limit at %s records a second on each CPU, before "
		            "the set-up lost any.",
		            grouped(capacity->lossless_rate).text);
	if (ladder->stack_traces && !capacity->demands)
		advise(add_finding(&capacity->findings, "size-guessed", SEVERITY_NOTE,
		                   "The generator's records leave out the size of stack traces."),
		       "Give COMMAND or --duration, to measure it.");
}

/* A later step at the generator's limit can come out a little slower than the one before. */
static int64_t rate_up_to(const struct ladder *ladder, const struct step *last)
{
	int64_t rate = UNKNOWN;

	EACH (struct step, step, ladder->steps)
		if (last && step <= last)
			rate = MAX(rate, step_rate(ladder, step));
	return rate;
}

void work_out_capacity(const struct ladder *ladder, struct capacity *capacity)
{
	const struct step *good = last_lossless(ladder, FLOWS);

	*capacity = (struct capacity){
		.ladder = ladder,
		.lossless_rate = rate_up_to(ladder, good),
		.steady_lossless_rate = rate_up_to(ladder, last_lossless(ladder, 1)),
		.generator_limited = good && good == LAST(ladder->steps, struct step) &&
		                     step_rate(ladder, good) < good->wanted_rate,
		.ring_records = ring_records(ladder),
	};

	double bytes =
		workload_counts(capacity) ? demand_of_workload(capacity) : demand_of_generator(capacity);

	capacity->advised_kb = MIN(kb_for(bytes), budget_for_each(ladder));
	state_overload(capacity, bytes);
	state_steps(capacity);
	sort_findings(capacity->findings);
}

void capacity_clear(struct capacity *capacity)
{
	g_clear_pointer(&capacity->demands, g_array_unref);
	g_clear_pointer(&capacity->advice_basis, g_free);
	findings_clear(&capacity->findings);
}
