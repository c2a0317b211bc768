/* A made-up scheduler that knows, for every microsecond, each task's state and each CPU's occupant. */
#include <string.h>

#include "analysis/statistics.h"
#include "unit/script.h"

#define CPUS 3
#define TASKS 6 /* and the idle task, 0 */
#define TICKS 600
#define DEEPEST 3
#define IN_INTERRUPT (TASKS + 1)

struct truth {
	int64_t start, end, time[STATES], interrupted;
	int64_t held_by[IN_INTERRUPT + 1], woken_by[IN_INTERRUPT + 1];
};

struct machine {
	GRand *random;
	struct script *script;
	int64_t now;
	int current[CPUS];
	bool interrupted[CPUS];
	struct {
		enum task_state state;
		int cpu, depth, open[DEEPEST];
		int64_t slept_at;
	} tasks[TASKS + 1];
	struct truth requests[TICKS];
	int request_count;
};

/* 0 if the draw finds none. */
static int some_task(struct machine *machine, enum task_state state, int cpu)
{
	int first = (int)draw(machine->random, 0, TASKS);

	for (int i = 0; i < TASKS; i++) {
		int pid = (first + i) % TASKS + 1;

		if (machine->tasks[pid].state == state && (cpu < 0 || machine->tasks[pid].cpu == cpu))
			return pid;
	}
	return 0;
}

static void migrate(struct machine *machine, int cpu, int pid)
{
	int target = (int)draw(machine->random, 0, CPUS - 1);

	if (pid && target != machine->tasks[pid].cpu)
		line(machine->script, machine->now, cpu, machine->current[cpu],
		     "sched_migrate_task: comm=t%d pid=%d prio=120 orig_cpu=%d dest_cpu=%d", pid, pid,
		     machine->tasks[pid].cpu, target);
	machine->tasks[pid].cpu = target;
}

static void wake(struct machine *machine, int cpu)
{
	int pid = some_task(machine, STATE_BLOCKED, -1), waker = machine->current[cpu];

	if (!pid)
		return;
	wakes(machine->script, "waking", machine->now, cpu, waker, pid, machine->tasks[pid].cpu);
	migrate(machine, cpu, pid);
	wakes(machine->script, "wakeup", machine->now, cpu, waker, pid, machine->tasks[pid].cpu);
	machine->tasks[pid].state = STATE_RUNNABLE;
	for (int i = 0; i < machine->tasks[pid].depth; i++)
		machine->requests[machine->tasks[pid].open[i]]
			.woken_by[machine->interrupted[cpu] ? IN_INTERRUPT : waker] +=
			machine->now - machine->tasks[pid].slept_at;
}

static void reschedule(struct machine *machine, int cpu)
{
	int from = machine->current[cpu], to = some_task(machine, STATE_RUNNABLE, cpu);
	bool sleeps = from && (!to || g_rand_boolean(machine->random));

	if (!from && !to)
		return;
	switches(machine->script, machine->now, cpu, from, sleeps ? "S" : "R", to);
	machine->tasks[from].state = sleeps ? STATE_BLOCKED : STATE_RUNNABLE;
	machine->tasks[from].slept_at = machine->now;
	machine->tasks[to].state = STATE_RUNNING;
	machine->current[cpu] = to;
}

static void mark(struct machine *machine, int cpu)
{
	int pid = machine->current[cpu], *depth = &machine->tasks[pid].depth;
	g_autofree char *name = g_strdup_printf("%d", machine->request_count);

	if (!pid)
		return;
	if (*depth == DEEPEST || (*depth && g_rand_boolean(machine->random))) {
		marks(machine->script, machine->now, cpu, pid, NULL);
		machine->requests[machine->tasks[pid].open[--*depth]].end = machine->now;
	} else {
		marks(machine->script, machine->now, cpu, pid, name);
		machine->requests[machine->request_count].start = machine->now;
		machine->tasks[pid].open[(*depth)++] = machine->request_count++;
	}
}

static void act(struct machine *machine)
{
	int cpu = (int)draw(machine->random, 0, CPUS - 1), choice = (int)draw(machine->random, 0, 9);
	bool *interrupted = &machine->interrupted[cpu];

	machine->script->in_interrupt = *interrupted;
	if (choice < 2) {
		wake(machine, cpu);
	} else if (*interrupted || choice == 2) {
		line(machine->script, machine->now, cpu, machine->current[cpu], "irq_handler_%s: irq=9 %s",
		     *interrupted ? "exit" : "entry", *interrupted ? "ret=handled" : "name=t7");
		*interrupted = !*interrupted;
	} else if (choice == 3) {
		migrate(machine, cpu, some_task(machine, STATE_RUNNABLE, -1));
	} else if (choice < 7) {
		reschedule(machine, cpu);
	} else {
		mark(machine, cpu);
	}
}

static void let_time_pass(struct machine *machine)
{
	for (int pid = 1; pid <= TASKS; pid++)
		for (int i = 0; i < machine->tasks[pid].depth; i++) {
			struct truth *truth = &machine->requests[machine->tasks[pid].open[i]];
			enum task_state state = machine->tasks[pid].state;
			int cpu = machine->tasks[pid].cpu;

			truth->time[state]++;
			truth->interrupted += state == STATE_RUNNING && machine->interrupted[cpu];
			truth->held_by[machine->interrupted[cpu] ? IN_INTERRUPT : machine->current[cpu]] +=
				state == STATE_RUNNABLE;
		}
	machine->now++;
}

static struct machine *run_machine(struct script *script, GRand *random)
{
	struct machine *machine = g_new0(struct machine, 1);

	machine->random = random;
	machine->script = script;
	for (int pid = 1; pid <= TASKS; pid++)
		machine->tasks[pid].state = STATE_BLOCKED;
	line(script, 0, 0, 0, "irq_handler_exit: irq=9 ret=handled");
	for (; machine->now < TICKS; let_time_pass(machine))
		act(machine);
	return machine;
}

static void compare(const json_t *request, const struct truth *truth, bool gapless)
{
	static const char *const keys[] = { "running_ns", "runnable_ns", "blocked_ns" };

	expect_equal(number(request, "start_ns"), EPOCH + US(truth->start));
	expect_equal(number(request, "total_ns"), US(truth->end - truth->start));
	expect_equal(number(request, "unknown_ns"), 0);
	for (int state = 0; state < STATE_UNKNOWN; state++)
		expect_equal(number(request, keys[state]), US(truth->time[state]));
	expect_equal(number(request, "interrupt_ns"), US(truth->interrupted));
	for (int party = 0; party <= IN_INTERRUPT; party++) {
		g_autofree char *name = party ? g_strdup_printf("t%d", party) : g_strdup("idle");
		int64_t held = time_of(request, "held_by", name), woken = time_of(request, "woken_by", name);

		/* An interrupt whose entry was lost before the request has no name. */
		expect(gapless ? held == US(truth->held_by[party]) && woken == US(truth->woken_by[party])
		               : held <= US(truth->held_by[party]) && woken <= US(truth->woken_by[party]),
		       "%s held for %" PRId64 " and woke after %" PRId64 " in %s", name,
		       truth->held_by[party], truth->woken_by[party], json_dumps(request, 0));
	}
}

TEST(every_whole_request_is_split_as_it_truly_was)
{
	int64_t whole = 0, broken = 0;

	for (int seed = 0; seed < setting("LATENCY_SEEDS", 60); seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		auto_script script = script_new();
		json_t *request;
		size_t i;

		for (int64_t gaps = seed % 4, from = 0; gaps > 0; gaps--) {
			int64_t start = from + draw(random, 1, 150);

			from = start + draw(random, 1, 40);
			script_gap(&script, (int)draw(random, 0, CPUS - 1), start, from, LABEL_LOSSY);
		}

		g_autofree struct machine *machine = run_machine(&script, random);

		expect(!find_finding(analysed(&script), "records-contradict"), "seed %d cries wolf", seed);
		if (!script.gaps)
			expect_equal(number(script.report, "counts.requests"), machine->request_count);
		json_array_foreach (member(script.report, "requests"), i, request) {
			const struct truth *truth =
				&machine->requests[g_ascii_strtoll(text(request, "name"), NULL, 10)];
			bool is_whole = strcmp(text(request, "status"), "whole") == 0;

			expect(is_whole || script.gaps || !truth->end, "seed %d: %s", seed,
			       json_dumps(request, 0));
			if (is_whole)
				compare(request, truth, !script.gaps);
			whole += is_whole;
			broken += strcmp(text(request, "status"), "broken") == 0;
		}
	}
	expect(whole > 1000 && broken > 100, "%" PRId64 " whole and %" PRId64 " broken", whole, broken);
}

/* Lines lost with no mark, repeated or out of order: the sums must hold, whatever they are of. */
TEST(a_scrambled_trace_still_adds_up)
{
	for (int seed = 0; seed < setting("LATENCY_SEEDS", 30); seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		auto_script script = script_new();

		g_free(run_machine(&script, random));

		g_auto(GStrv) lines = g_strsplit(script.text->str, "\n", 0);
		int64_t count = g_strv_length(lines) - 1;

		g_string_truncate(script.text, 0);
		for (int64_t i = 0; i < count; i++)
			g_string_append_printf(
				script.text, "%s\n",
				lines[draw(random, 0, 5) ? i : draw(random, MAX(i - 9, 0), i)]);
		script.witnessed = seed % 2;
		expect(find_finding(analysed(&script), "records-contradict"), "seed %d goes unnoticed", seed);
	}
}

TEST(percentiles_are_exact_for_few_values_and_close_for_many)
{
	static const int counts[] = { 1, 100, MOST_EXACT_VALUES, MOST_EXACT_VALUES + 1, 30000 };
	static const double fractions[] = { 0.001, 0.5, 0.9, 0.99, 0.999, 1 };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
		struct distribution distribution = { 0 };
		g_autoptr(GArray) values = NULL;

		while (distribution.count < counts[i]) {
			*APPEND(values, int64_t) = (int64_t)exp(g_rand_double_range(random, -1, 43));
			distribution_add(&distribution, *LAST(values, int64_t));
		}
		sort_counts(values);
		for (size_t j = 0; j < G_N_ELEMENTS(fractions); j++) {
			int64_t truth = percentile(values, fractions[j]);
			int64_t error = ABS(distribution_percentile(&distribution, fractions[j]) - truth);

			expect(error <= (counts[i] <= MOST_EXACT_VALUES || fractions[j] == 1 ? 0
			                                                                     : truth / 250),
			       "%g of %d is off by %" PRId64, fractions[j], counts[i], error);
		}
		distribution_clear(&distribution);
	}
}

TEST(a_large_share_survives_any_number_of_small_ones)
{
	static struct party parties[1000];
	struct shares shares = { 0 };

	for (unsigned i = 0; i < G_N_ELEMENTS(parties); i++) {
		parties[i].serial = i;
		shares_add(&shares, (struct share){ &parties[i], 10 });
		if (i >= 500)
			shares_add(&shares, (struct share){ &parties[500], 100 });
	}

	g_autoptr(GArray) sorted = shares_sorted(&shares);

	expect_equal(sorted->len, MOST_SHARES);
	expect_equal(AT(sorted, struct share, 0)->time, 10 + 500 * 100);
	shares_clear(&shares);
}
