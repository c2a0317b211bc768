/* The facts that `qualify` gathers, and which rate it tries next. Every rate is for each CPU. */
#pragma once

#include "analysis/outcome.h"
#include "analysis/traffic.h"

#define BURSTS 4 /* in a step */

enum flow {
	STEADY,
	IN_BURSTS,
	FLOWS
};

/* The generator's own count, against the numbers that came back. */
struct identities {
	int64_t produced, retained, missing;
	int64_t repeated; /* or never produced */
	int64_t reordered;
};

struct cpu_trial {
	int64_t cpu;
	int64_t busy_ns; /* spent writing, so without the waits; a late wake-up only makes a larger burst */
	struct identities identities;
	int64_t other_records; /* of the named events */
};

struct step {
	int64_t wanted_rate;
	GArray *trials[FLOWS]; /* struct cpu_trial */
};

struct ladder {
	char *kernel, *clock, *mode;
	char **events;
	GArray *cpus; /* int64_t: those that the generator ran on */
	int64_t buffer_kb, page_size, record_bytes, step_ns;
	bool stack_traces;
	GArray *steps; /* by rate */
	int64_t flat_out_rate, drain_bytes_per_s;
	int64_t budget_kb, online_cpus;
	bool interrupted;

	/* Of COMMAND or the live system; workload_ns is 0 without either. */
	struct traffic workload;
	int64_t workload_ns, workload_buffer_kb, command_cpu_ns;
	struct command_facts command;
};

void ladder_clear(struct ladder *ladder);

/* Checks the numbers of one CPU's records, given in ring order. */
struct roll_call {
	struct identities identities;
	uint8_t *seen;
	int64_t highest;
};

struct roll_call roll_call_begin(int64_t produced);
void roll_call_answer(struct roll_call *roll_call, int64_t number);
struct identities roll_call_end(struct roll_call *roll_call);

void add_identities(struct identities *sum, struct identities more);
struct identities flow_identities(const struct step *step, enum flow flow);
struct identities step_identities(const struct step *step);
int64_t step_other_records(const struct step *step);
/* What the slowest CPU reached. It is the wanted rate unless the generator fell behind. */
int64_t step_rate(const struct ladder *ladder, const struct step *step);

bool ladder_streams(const struct ladder *ladder);
int64_t ring_records(const struct ladder *ladder);
/* The last step before the first that lost a record in any of the first `flows`, or NULL. */
const struct step *last_lossless(const struct ladder *ladder, size_t flows);
void add_step(struct ladder *ladder, struct step step);
/* 0 when the experiment is over. */
int64_t next_rate(const struct ladder *ladder);
