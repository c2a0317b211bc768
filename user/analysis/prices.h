/* A measurement in, the report of `overhead` out. Shares are of one CPU, and what is not known is NAN. */
#pragma once

#include "analysis/measurement.h"

struct priced_event {
	const struct measured_event *measured;
	int64_t fired, samples;
	double rate, record_rate, bytes;
	struct estimate cost; /* of a firing, whether it is recorded or rejected */
	struct estimate share;
	struct estimate accepted, rejected, stack_trace, witness;
	int64_t median, p99, longest;
	double chance_of_none;
};

/* A cost that no one event has. */
struct part {
	double rate;
	struct estimate ns, share;
};

struct cpu_share {
	int64_t cpu;
	double rate, share;
};

/* Medians of the runs, and the ratio of traced to untraced. */
struct comparison {
	double untraced, traced;
	struct estimate ratio;
};

struct prices {
	const struct measurement *measurement;
	GArray *events; /* struct priced_event, the dearest first */
	GArray *cpus;   /* struct cpu_share */
	struct estimate share;
	int64_t priced_events;
	struct part witness, drainer, other_syscalls, brackets;

	struct comparison time, throughput, requests[REQUEST_RANKS];
	struct estimate predicted_slowdown;

	double sampling;
	int64_t events_needed; /* to see one with a chance of 95% */
	GArray *findings;
};

extern const char prices_leave_out[], sampling_assumes[];

/* `sampling` is the probability with which a sampler would keep each event. */
void work_out_prices(const struct measurement *measurement, double sampling, struct prices *prices);
/* Its last step. */
void state_price_findings(struct prices *prices);
void prices_clear(struct prices *prices);
#define auto_prices __attribute__((cleanup(prices_clear))) struct prices

/* The event's rate and share on measurement.cpus[index]. */
struct cpu_share share_on_cpu(const struct prices *prices, const struct priced_event *event, size_t index);
