#include "analysis/ladder.h"

#include <math.h>

#include "trace/page.h"

#define USUAL_FIRST_RATE 10000
#define FINER_FROM_RATE 500000
#define RESOLUTION 1.2

void ladder_clear(struct ladder *ladder)
{
	EACH (struct step, step, ladder->steps)
		for (int flow = 0; flow < FLOWS; flow++)
			g_clear_pointer(&step->trials[flow], g_array_unref);
	g_clear_pointer(&ladder->steps, g_array_unref);
	g_clear_pointer(&ladder->cpus, g_array_unref);
	g_clear_pointer(&ladder->events, g_strfreev);
	g_clear_pointer(&ladder->kernel, g_free);
	g_clear_pointer(&ladder->clock, g_free);
	g_clear_pointer(&ladder->mode, g_free);
	traffic_clear(&ladder->workload);
}

struct roll_call roll_call_begin(int64_t produced)
{
	return (struct roll_call){ { produced }, g_malloc0(produced / 8 + 1), -1 };
}

void roll_call_answer(struct roll_call *roll_call, int64_t number)
{
	if (number < 0 || number >= roll_call->identities.produced ||
	    roll_call->seen[number / 8] >> number % 8 & 1) {
		roll_call->identities.repeated++;
		return;
	}
	roll_call->seen[number / 8] |= 1U << number % 8;
	roll_call->identities.retained++;
	roll_call->identities.reordered += number < roll_call->highest;
	roll_call->highest = MAX(roll_call->highest, number);
}

struct identities roll_call_end(struct roll_call *roll_call)
{
	g_clear_pointer(&roll_call->seen, g_free);
	roll_call->identities.missing = roll_call->identities.produced - roll_call->identities.retained;
	return roll_call->identities;
}

void add_identities(struct identities *sum, struct identities more)
{
	*sum = (struct identities){ sum->produced + more.produced, sum->retained + more.retained,
		                    sum->missing + more.missing, sum->repeated + more.repeated,
		                    sum->reordered + more.reordered };
}

struct identities flow_identities(const struct step *step, enum flow flow)
{
	struct identities sum = { 0 };

	EACH (struct cpu_trial, trial, step->trials[flow])
		add_identities(&sum, trial->identities);
	return sum;
}

struct identities step_identities(const struct step *step)
{
	struct identities sum = flow_identities(step, STEADY);

	add_identities(&sum, flow_identities(step, IN_BURSTS));
	return sum;
}

int64_t step_other_records(const struct step *step)
{
	int64_t sum = 0;

	for (int flow = 0; flow < FLOWS; flow++)
		EACH (struct cpu_trial, trial, step->trials[flow])
			sum += trial->other_records;
	return sum;
}

/* The better of the two flows, so that one hiccup is not taken for the generator's limit. */
int64_t step_rate(const struct ladder *ladder, const struct step *step)
{
	double best = 0;

	for (int flow = 0; flow < FLOWS; flow++) {
		double slowest = (double)step->wanted_rate;

		EACH (struct cpu_trial, trial, step->trials[flow])
			if (trial->busy_ns > ladder->step_ns)
				slowest = MIN(slowest, (double)trial->identities.produced * NS_PER_S /
				                               (double)trial->busy_ns);
		best = MAX(best, slowest);
	}
	return llround(best);
}

bool ladder_streams(const struct ladder *ladder)
{
	return strcmp(ladder->mode, "stream") == 0;
}

int64_t ring_records(const struct ladder *ladder)
{
	int64_t room = ladder->page_size - PAGE_HEADER_SIZE;

	return llround((double)(ladder->buffer_kb * KB) / (double)room) * (room / ladder->record_bytes);
}

static bool loses(const struct step *step, size_t flows)
{
	return flow_identities(step, STEADY).missing ||
	       (flows > IN_BURSTS && flow_identities(step, IN_BURSTS).missing);
}

const struct step *last_lossless(const struct ladder *ladder, size_t flows)
{
	const struct step *last = NULL;

	EACH (struct step, step, ladder->steps) {
		if (loses(step, flows))
			break;
		last = step;
	}
	return last;
}

void add_step(struct ladder *ladder, struct step step)
{
	*APPEND(ladder->steps, struct step) = step;
	for (struct step *at = LAST(ladder->steps, struct step);
	     at > AT(ladder->steps, struct step, 0) && at[-1].wanted_rate > step.wanted_rate; at--) {
		at[0] = at[-1];
		at[-1] = step;
	}
}

/* It climbs until the steady flow loses or the generator lags, and then narrows down where loss begins. */
int64_t next_rate(const struct ladder *ladder)
{
	int64_t one_record = (NS_PER_S + ladder->step_ns - 1) / ladder->step_ns;

	if (!ladder->steps)
		return MAX(MIN(USUAL_FIRST_RATE, ring_records(ladder) / 4 * NS_PER_S / ladder->step_ns),
		           one_record);

	const struct step *top = LAST(ladder->steps, struct step), *good = last_lossless(ladder, FLOWS);

	if (!loses(top, 1) && step_rate(ladder, top) == top->wanted_rate)
		return top->wanted_rate * (top->wanted_rate < FINER_FROM_RATE ? 4 : 2);
	if (!good) {
		int64_t lower = AT(ladder->steps, struct step, 0)->wanted_rate / 4;

		return lower >= one_record ? lower : 0;
	}
	if (good == top || step_rate(ladder, good) < good->wanted_rate)
		return 0;

	int64_t between = llround(sqrt((double)good->wanted_rate * (double)good[1].wanted_rate));

	return (double)good[1].wanted_rate > RESOLUTION * (double)good->wanted_rate &&
	                       between > good->wanted_rate
	               ? between
	               : 0;
}
