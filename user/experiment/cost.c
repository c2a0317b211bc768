#include "experiment/cost.h"

#include <string.h>

#include "capture/host.h"
#include "experiment/brackets.h"
#include "experiment/reference.h"
#include "trace/clock.h"

/* One batch in this many goes without stack traces, which prices them apart. */
#define PLAIN_EVERY 4

struct in_place {
	struct rig rig;
	struct measurement *measurement;
	struct brackets *brackets;
	int64_t ticks;
};

static int64_t tick(void *context, int64_t elapsed_ns)
{
	struct in_place *run = context;
	const struct plan *plan = run->rig.plan;

	if (run->measurement->stack_traces)
		tracefs_write(run->rig.instance.tracefs, "trace_options",
		              run->ticks++ % PLAIN_EVERY == 1 ? "nostacktrace" : "stacktrace", NULL);
	if (!run->measurement->runs_wanted && !plan->command)
		run->rig.lab->progress("measuring", elapsed_ns, plan->duration_ns);
	return brackets_end_batch(run->brackets, elapsed_ns);
}

/* Nothing counts its firings, so what the ring lost is shared out as what it kept. */
static void add_tracer(struct measurement *measurement, const char *tracer, const struct traffic *traffic)
{
	struct measured_event *event = APPEND(measurement->events, struct measured_event);

	*event = (struct measured_event){ g_strconcat("ftrace:", tracer, NULL), .is_tracer = true };
	EACH (struct cpu_traffic, cpu, traffic->cpus) {
		event->kept.own.records += cpu->others.records;
		event->kept.own.bytes += cpu->others.bytes;
		*APPEND(event->fired, int64_t) =
			cpu->others.records + llround((double)cpu->lost * (double)cpu->others.records /
		                                      (double)MAX(cpu->kept.records, 1));
	}
}

static bool sample(struct in_place *run, GError **error)
{
	struct measurement *measurement = run->measurement;
	auto_traffic traffic = { 0 };
	struct run_facts facts;

	if (!rig_drain(&run->rig, error) || !rig_switch_on(&run->rig, error))
		return false;
	brackets_open(run->brackets);
	if (!rig_run(&run->rig, tick, run, &facts, error))
		return false;
	brackets_close(run->brackets);
	if (!rig_switch_off(&run->rig, error))
		return false;
	workload_stop(&run->rig.workload, &facts.command);
	if (!rig_traffic(&run->rig, &traffic, error))
		return false;
	measurement->elapsed_ns = facts.elapsed_ns;
	measurement->drain_cpu_ns = facts.drain_cpu_ns;
	measurement->command = facts.command;
	measurement->records = traffic_kept(&traffic).records;
	measurement->lost = traffic_lost(&traffic);
	for (size_t i = 0; i < length(traffic.events); i++)
		AT(measurement->events, struct measured_event, i)->kept =
			*AT(traffic.events, struct event_traffic, i);
	if (run->rig.plan->tracer)
		add_tracer(measurement, run->rig.plan->tracer, &traffic);
	return true;
}

static bool measure_in_place(struct lab *lab, const struct plan *plan, struct measurement *measurement,
                             GError **error)
{
	struct in_place run = { .measurement = measurement };
	bool done = rig_create(&run.rig, lab, plan, error);

	if (done) {
		measurement->stack_traces =
			g_strv_contains((const char *const *)run.rig.evidence.manifest.options, "stacktrace");
		EACH (struct cpu_facts, cpu, run.rig.evidence.cpus)
			*APPEND(measurement->cpus, int64_t) = cpu->cpu;
		run.brackets = brackets_start(&run.rig, measurement, error);
		done = run.brackets && sample(&run, error);
	}
	g_clear_pointer(&run.brackets, brackets_stop);
	rig_stop(&run.rig);
	return done;
}

static struct timed_run describe_run(const struct run_facts *facts, struct traffic *traffic, bool timed_in_ns)
{
	static const double ranks[REQUEST_RANKS] = { 0.5, 0.9, 0.99 };
	g_autoptr(GArray) requests = traffic_requests(traffic);
	bool whole = !traffic_lost(traffic) && length(traffic->marks) < MOST_MARKS;
	int64_t operations = traffic->operations == UNKNOWN && requests ? requests->len : traffic->operations;
	struct timed_run run = { .elapsed_ns = facts->elapsed_ns,
		                 .cpu_ns = facts->command_cpu_ns,
		                 .operations = whole ? operations : UNKNOWN,
		                 .records = traffic_kept(traffic).records,
		                 .lost = traffic_lost(traffic),
		                 .marked = operations != UNKNOWN,
		                 .cut_short = facts->command.stopped_by_recorder };

	for (int rank = 0; rank < REQUEST_RANKS; rank++)
		run.request_ns[rank] = whole && timed_in_ns ? percentile(requests, ranks[rank]) : UNKNOWN;
	return run;
}

static bool time_run(struct lab *lab, const struct plan *plan, bool witnessed, struct timed_run *run,
                     struct command_facts *command, GError **error)
{
	auto_rig rig = { 0 };
	auto_traffic traffic = { 0 };
	struct run_facts facts;

	if (!rig_start(&rig, lab, plan, witnessed, error) || !rig_switch_on(&rig, error) ||
	    !rig_run(&rig, NULL, NULL, &facts, error))
		return false;
	/* A COMMAND that is stopped may declare its operations as it goes. */
	workload_stop(&rig.workload, &facts.command);
	if (!rig_switch_off(&rig, error) || !rig_traffic(&rig, &traffic, error))
		return false;
	*run = describe_run(&facts, &traffic, clock_traits(plan->clock).nanoseconds);
	*command = facts.command;
	return true;
}

/* Each pair runs in the other order than the one before, so that a steady drift cancels. */
static bool compare_runs(struct lab *lab, const struct plan *plan, struct measurement *measurement,
                         GError **error)
{
	g_autoptr(GPtrArray) no_options = g_ptr_array_new();
	struct plan markers_only = { .instance = plan->instance,
		                     .mode = "stream",
		                     .clock = plan->clock,
		                     .top_level = plan->top_level,
		                     .user = plan->user,
		                     .duration_ns = plan->duration_ns,
		                     .options = no_options,
		                     .command = plan->command,
		                     .json = plan->json };
	struct timed_run pair[2];

	for (int64_t run = 0; run < 2 * measurement->runs_wanted; run++) {
		bool traced = (run + 1) / 2 % 2;

		if (command_failed(&measurement->command) || lab_should_stop(lab))
			break;
		lab->progress(traced ? "traced" : "untraced", run + 1, 2 * measurement->runs_wanted + 1);
		if (!time_run(lab, traced ? plan : &markers_only, traced && measurement->witness_in_runs,
		              &pair[traced], &measurement->command, error))
			return false;
		if (run % 2 && !command_failed(&measurement->command) && !lab->told_to_stop) {
			*APPEND(measurement->untraced, struct timed_run) = pair[false];
			*APPEND(measurement->traced, struct timed_run) = pair[true];
		}
	}
	return true;
}

bool measure_overhead(struct lab *lab, const struct plan *plan, struct measurement *measurement,
                      GError **error)
{
	g_autofree struct cpu_set *online = host_cpus("online");

	measurement->clock = g_strdup(plan->clock);
	measurement->streamed = strcmp(plan->mode, "stream") == 0;
	measurement->online_cpus = count_cpus(online, NULL);
	if (measurement->runs_wanted)
		lab->progress("warm-up", 0, 2 * measurement->runs_wanted + 1);
	return measure_in_place(lab, plan, measurement, error) &&
	       compare_runs(lab, plan, measurement, error) && measure_reference(lab, measurement, error) &&
	       (!plan->tracer || measure_tracer(lab, plan, &measurement->reference, error));
}
