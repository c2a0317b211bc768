/* The facts that `overhead` gathers. */
#pragma once

#include "analysis/outcome.h"
#include "analysis/statistics.h"
#include "analysis/traffic.h"
#include "cost.h"

struct cost_samples {
	struct series series[COST_KINDS];
	struct cost_histogram *histogram; /* NULL without a sample */
	int64_t longest;
	bool pays_slow_path; /* of the events that one system call fires, only one does */
};

struct measured_event {
	char *name, *filter;
	bool is_tracer; /* it stands for all the records of -p, and has no samples */
	char *unpriced; /* why it has no bracket */
	GArray *fired;  /* int64_t, in the order of measurement.cpus; NULL if it could not be counted */
	struct event_traffic kept;
	struct cost_samples samples;
};

/* What a choice adds to a plain record of one system call. */
struct surcharge {
	char *name;
	struct estimate ns;
};

struct reference {
	GArray *clocks; /* struct surcharge */
	struct estimate stack_trace, filter_accepted, filter_rejected;
	/*
	 * What the first probe on a system call costs beyond a further one. It is measured only if one is
	 * recorded.
	 */
	struct estimate slow_path;
	struct estimate tracer_record; /* with -p; all of it, not what it adds */
};

enum request_rank {
	REQUEST_MEDIAN,
	REQUEST_P90,
	REQUEST_P99,
	REQUEST_RANKS
};

/* One run of COMMAND. What its markers did not tell is UNKNOWN. */
struct timed_run {
	int64_t elapsed_ns, cpu_ns;
	int64_t operations, request_ns[REQUEST_RANKS];
	int64_t records, lost;
	bool marked, cut_short;
};

struct measurement {
	char *clock;
	bool stack_traces, streamed, on_syscalls;
	bool witness_in_runs;
	int64_t elapsed_ns, online_cpus;
	GArray *cpus;                          /* int64_t */
	GArray *events;                        /* struct measured_event */
	struct cost_samples other_syscalls[2]; /* those that are not recorded, on entry and on exit */
	int64_t records, lost, drain_cpu_ns;
	struct reference reference;

	struct command_facts command; /* of its last run */
	int64_t runs_wanted;
	GArray *traced, *untraced; /* struct timed_run, in pairs */
};

void measurement_clear(struct measurement *measurement);
#define auto_measurement __attribute__((cleanup(measurement_clear))) struct measurement
