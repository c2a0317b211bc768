/* What there is to say beside the figures of `overhead`. */
#include "analysis/prices.h"

#include "base/text.h"

#define FEW_SAMPLES 30
#define INTRUSIVE_SHARE 0.1
#define PREDICTION_TOLERANCE 0.25

static void state_events(struct prices *prices)
{
	bool any_fired = false;

	EACH (struct priced_event, event, prices->events)
		any_fired |= event->fired != 0;
	EACH (struct priced_event, event, prices->events) {
		const char *name = event->measured->name;
		struct finding *finding = NULL;

		if (event->fired == 0)
			finding = advise(add_finding(&prices->findings, "event-never-fired",
			                             any_fired ? SEVERITY_NOTE : SEVERITY_WARNING,
			                             "%s never fired, so it has no price.", name),
			                 "%s",
			                 any_fired ? ""
			                           : "Give a COMMAND that fires it, or measure for longer.");
		else if (!has_value(event->cost))
			finding = advise(add_finding(&prices->findings, "event-not-priced", SEVERITY_WARNING,
			                             "%s is in no figure but the slowdown: %s.", name,
			                             event->measured->unpriced
			                                     ?: "none of its firings could be timed"),
			                 "%s",
			                 prices->measurement->runs_wanted
			                         ? ""
			                         : "Give it alone, with --runs and a COMMAND.");
		else if (event->measured->is_tracer)
			finding = advise(add_finding(&prices->findings, "priced-by-reference", SEVERITY_NOTE,
			                             "No bracket fits around a tracer, so the cost of %s is "
			                             "that of one function in a loop. It leaves out the "
			                             "witness, and calls that are hooked and not recorded.",
			                             name),
			                 "%s",
			                 prices->measurement->runs_wanted
			                         ? ""
			                         : "Give --runs to measure the whole slowdown.");
		else if (event->samples < FEW_SAMPLES)
			finding = add_finding(&prices->findings, "few-samples", SEVERITY_NOTE,
			                      "%s was timed only %s time%s, too few to trust its interval.",
			                      name, grouped(event->samples).text, plural(event->samples));
		if (finding)
			finding->event = g_strdup(name);
	}
}

/* The busiest CPU tells how far the brackets can have held a workload back. */
static void state_intrusion(struct prices *prices)
{
	double busiest = 0, all = 0;

	EACH (struct cpu_share, cpu, prices->cpus) {
		busiest = MAX(busiest, cpu->rate);
		all += cpu->rate;
	}

	double taken = prices->brackets.share.value * busiest / all;

	if (taken >= INTRUSIVE_SHARE)
		add_finding(
			&prices->findings, "measurement-intrusive", SEVERITY_NOTE,
			"Measuring took %.0f%% of the busiest CPU. The costs allow for that, but a workload "
			"that runs flat out fires faster under `record`, and its rates and shares are then "
			"higher.",
			100 * taken);
}

static void state_slowdown(struct prices *prices)
{
	struct estimate measured = prices->time.ratio, predicted = prices->predicted_slowdown;
	double slack = PREDICTION_TOLERANCE * fabs(predicted.value - 1);

	if (has_value(measured) && !excludes(measured, 1))
		advise(add_finding(&prices->findings, "noise-exceeds-effect", SEVERITY_NOTE,
		                   "The noise between the runs is larger than the effect, so they neither "
		                   "show a slowdown nor rule out one within the interval."),
		       "For a narrower interval, give more --runs, a longer COMMAND or a quieter machine.");
	else if (measured.low > predicted.high + slack || measured.high < predicted.low - slack)
		add_finding(&prices->findings, "prediction-differs", SEVERITY_NOTE,
		            "The measured slowdown is %s than the events' costs predict: %s.",
		            measured.value > predicted.value ? "larger" : "smaller",
		            measured.value > predicted.value
		                    ? "the rest is caches, the drainer, or a chain of tasks that wait for "
		                      "each other"
		                    : "some events fire while COMMAND waits, or in other tasks");
}

static void state_runs(struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;
	bool marked = false, lossy = false, cut_short = false;

	for (size_t i = 0; i < length(measurement->traced); i++) {
		const struct timed_run *traced = AT(measurement->traced, struct timed_run, i);
		const struct timed_run *untraced = AT(measurement->untraced, struct timed_run, i);

		marked |= untraced->marked;
		lossy |= traced->operations == UNKNOWN || untraced->operations == UNKNOWN;
		cut_short |= traced->cut_short || untraced->cut_short;
	}
	if ((int64_t)length(measurement->traced) < measurement->runs_wanted &&
	    !command_failed(&measurement->command))
		add_finding(&prices->findings, "interrupted", SEVERITY_WARNING,
		            "Only %zu of %" PRId64 " pairs of runs were made.", length(measurement->traced),
		            measurement->runs_wanted);
	if (cut_short)
		advise(add_finding(&prices->findings, "command-stopped", SEVERITY_WARNING,
		                   "--duration ended COMMAND, so its time says nothing of a slowdown."),
		       "Let it finish, or have it mark its requests.");
	if (marked && lossy)
		advise(add_finding(
			       &prices->findings, "markers-lost", SEVERITY_WARNING,
			       "Some of COMMAND's markers may be missing, so its requests are not compared."),
		       "Use --mode stream with a larger -b, no -M, and under %s requests a run.",
		       grouped(MOST_MARKS / 2).text);
	state_slowdown(prices);
}

void state_price_findings(struct prices *prices)
{
	const struct measurement *measurement = prices->measurement;
	g_autofree char *failure = describe_failure(&measurement->command);

	if (failure)
		advise(add_finding(&prices->findings, "command-failed", SEVERITY_WARNING, "%s, so %s.",
		                   failure,
		                   measurement->runs_wanted ? "no runs are compared"
		                                            : "the rates may not be those of its real work"),
		       "Make it succeed, and measure again.");
	if (measurement->lost && measurement->streamed)
		advise(add_finding(&prices->findings, "records-lost", SEVERITY_WARNING,
		                   "This set-up lost %s records, even while measuring slowed the workload.",
		                   grouped(measurement->lost).text),
		       "`tracewitness qualify` advises a buffer size.");
	state_events(prices);
	state_runs(prices);
	state_intrusion(prices);
	sort_findings(prices->findings);
}
