/* Seeded mixes of events, rates, rings, modes and faults, each held against the workload's own count. */
#include "live/harness.h"

#include <stdio.h>

struct fault {
	const char *begin, *end;
	bool hides_calls; /* exactly the calls between begin and end are lost */
	bool destroys;    /* it may lose records that the ring holds */
};

static const struct fault faults[] = {
	{ ":", ":" },
	{ ":", ":" },
	{ ":", ":" },
	{ "echo 0 >$I/tracing_on", "echo 1 >$I/tracing_on", true },
	{ "echo 0 >$E/enable", "echo 1 >$E/enable", true },
	{ "all=$(cat $I/tracing_cpumask); echo 0 >$I/tracing_cpumask", "echo $all >$I/tracing_cpumask",
	  true },
	{ "kill -STOP $PPID", "kill -CONT $PPID" },
	{ "cat $I/trace_pipe >/dev/null & reader=$!", "kill $reader", false, true },
	{ ":", "echo >$I/trace", false, true },
	{ ":", "echo 8 >$I/buffer_size_kb", false, true },
};

#define PICK(random, list) ((list)[draw(random, 0, G_N_ELEMENTS(list) - 1)])

static bool ring_reports_loss(void)
{
	return shell("grep -qE '(overrun|dropped events): [1-9]' bundle/evidence.json")->status == 0;
}

/* Returns whether the capture was complete. */
static bool soak_once(GRand *random)
{
	static const char *const modes[] = { "stream", "stream", "overwrite", "discard" };
	static const char *const extras[] = { "", "-e sched_switch", "-e raw_syscalls",
		                              "-e kmalloc -e sys_enter_pipe2", "-T" };
	static const char *const placements[] = { "", "-s", "-c 1", "-k mixed", "-r 100000" };
	static const int sizes[] = { 8, 64, 512, 4096, 8192 };
	const struct fault *fault = &PICK(random, faults);
	const char *mode = PICK(random, modes), *extra = PICK(random, extras),
		   *placement = PICK(random, placements);
	int size = PICK(random, sizes);
	int64_t threads = draw(random, 1, 3 * (int64_t)cpu_count()), calls = draw(random, 1, scaled(5000));
	int64_t during = draw(random, 1, 1 + 50 * draw(random, 0, 1)), total = 2 * threads * calls + during;
	json_t *report =
		record("--mode %s -b %d -e $G %s -- sh -c 'E=$I/events/syscalls/sys_enter_getsid; w() { load "
	               "-t %" PRId64 " %s %" PRId64 "; }; w; %s; load %" PRId64 "; %s; w'",
	               mode, size, extra, threads, placement, calls, fault->begin, during, fault->end);
	int64_t in_file = trace_cmd_count(" sys_enter_getsid: ");
	bool complete = strcmp(text(report, "verdict"), "complete") == 0;

	expect_equal(ledger(report, G, "fired"), total);
	expect_equal(ledger(report, G, "retained"), in_file);
	expect_equal(ledger(report, G, "missing"), total - in_file);
	expect_equal(ledger(report, "*", "uncertain"), 0);
	expect_equal(ledger(report, "*", "surplus"), 0);
	if (in_file < total)
		expect_verdict(report, "lossy");
	if (!fault->destroys && !ring_reports_loss()) {
		expect_equal(total - in_file, fault->hides_calls ? during : 0);
		expect_verdict(report, fault->hides_calls ? "lossy" : "complete");
	}
	return complete;
}

TEST(soak)
{
	int64_t first = setting("SOAK_SEED", 1), count = setting("SOAK_CAPTURES", in_guest() ? 4 : 40),
		complete = 0;

	for (int64_t seed = first; seed < first + count; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);

		printf("%" PRId64 "%s", seed, seed % 25 ? " " : "\n");
		fflush(stdout);
		complete += soak_once(random);
		forget_outcomes();
	}
	printf("\n%" PRId64 " captures, %" PRId64
	       " of them complete: no false verdict, no unbalanced ledger\n",
	       count, complete);
}
