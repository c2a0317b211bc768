/* Frames of function_graph. */
#include <string.h>

#include "unit/script.h"

#define SAMPLE "../shared/samples/function-graph-latency.txt"

/* `read` takes 100: 10 of its own, 5 in `check`, and 85 in `wait`, which is switched out for 70 and moves. */
static void write_one_read(struct script *script)
{
	enters(script, 0, 0, 1, "read", 0);
	enters(script, 2, 0, 1, "check", 1);
	returns(script, 7, 0, 1, "check", 1, 2);
	enters(script, 10, 0, 1, "wait", 1);
	switches(script, 15, 0, 1, "S", 2);
	enters(script, 20, 0, 2, "check", 0);
	returns(script, 21, 0, 2, "check", 0, 20);
	switches(script, 85, 1, 0, "R", 1);
	returns(script, 95, 1, 1, "wait", 1, 10);
	returns(script, 100, 1, 1, "read", 0, 0);
}

static void expect_function(const json_t *report, const char *name, int calls, int total, int self, int away)
{
	json_t *function = named(report, "functions", name);

	expect(number(function, "calls") == calls && number(function, "total_ns") == US(total) &&
	               number(function, "self_ns") == US(self) &&
	               number(function, "switched_out_ns") == US(away),
	       "%s", json_dumps(function, 0));
}

TEST(frames_give_total_self_and_switched_out_time_across_a_migration)
{
	auto_script script = script_new();

	write_one_read(&script);

	json_t *report = analysed(&script);

	expect_function(report, "read", 1, 100, 10, 70);
	expect_function(report, "wait", 1, 85, 85, 70);
	expect_function(report, "check", 2, 6, 6, 0);
	expect_equal(json_array_size(member(report, "slowest_calls.0.path")), 2);
	assert_string_equal(text(report, "slowest_calls.0.path.1.name"), "wait");
	assert_string_equal(text(report, "slowest_calls.1.task"), "t2");
	assert_string_equal(script.folded,
	                    "t1;read 10000\nt1;read;check 5000\nt1;read;wait 85000\nt2;check 1000\n");

	script.choice.only_function = "check";
	expect_equal(number(analysed(&script), "slowest_calls.0.total_ns"), US(5));
	script.choice.only_function = "chekc";
	expect(!analysed(&script) && strstr(script.refusal, "nearest names are check"), "%s", script.refusal);
}

TEST(a_frame_with_a_gap_inside_is_counted_apart)
{
	static const struct {
		struct script_gap gap;
		int broken, checks;
	} cases[] = {
		{ { 1, 1, 9, LABEL_LOSSY }, 0, 2 },   /* the task stays on its own CPU meanwhile */
		{ { 2, 30, 40, LABEL_LOSSY }, 2, 2 }, /* it could have run there */
		{ { 0, 1, 9, LABEL_LOSSY }, 1, 1 },   /* or `read` would get the time of `check` */
		{ { 0, 1, 5, LABEL_LOSSY }, 2, 1 },       { { 0, 5, 9, LABEL_LOSSY }, 2, 1 },
		{ { 0, 1, 9, LABEL_UNQUALIFIED }, 0, 2 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_script script = script_new();

		*APPEND(script.gaps, struct script_gap) = cases[i].gap;
		script.witnessed = true;
		write_one_read(&script);

		json_t *report = analysed(&script);

		expect_equal(number(report, "counts.broken_frames"), cases[i].broken);
		expect_equal(number(named(report, "functions", "check"), "calls"), cases[i].checks);
		expect_equal(number(named(report, "functions", "read"), "total_ns"),
		             cases[i].broken ? UNKNOWN : US(100));
		expect_equal(!!find_finding(report, "frames-unproven"),
		             cases[i].gap.label == LABEL_UNQUALIFIED);
	}
}

TEST(an_interrupt_between_a_change_of_depth_and_its_record_breaks_nothing)
{
	for (int variant = 0; variant < 4; variant++) {
		bool at_exit = variant & 1, within_duration = variant & 2;
		int irq = at_exit ? 40 : 10, entry = at_exit ? 10 : 60, exit = 90;
		auto_script script = script_new();

		enters(&script, 0, 0, 1, "outer", 0);
		if (at_exit)
			enters(&script, entry, 0, 1, "inner", 1);
		enters(&script, irq, 0, 1, "irq", at_exit ? 1 : 2);
		returns(&script, irq + 50, 0, 1, "irq", at_exit ? 1 : 2, irq);
		if (!at_exit)
			enters(&script, entry, 0, 1, "inner", 1);
		returns(&script, exit, 0, 1, "inner", 1, exit - (within_duration ? 80 : 30));
		returns(&script, 100, 0, 1, "outer", 0, 0);
		analysed(&script);
		assert_string_equal(script.folded,
		                    "t1;outer 20000\nt1;outer;inner 30000\nt1;outer;irq 50000\n");
	}
}

TEST(an_exit_that_is_lost_with_no_mark_breaks_its_frame_and_its_callers)
{
	auto_script script = script_new();

	enters(&script, 0, 0, 1, "outer", 0);
	enters(&script, 10, 0, 1, "lost", 1);
	enters(&script, 30, 0, 1, "next", 1);
	returns(&script, 40, 0, 1, "next", 1, 30);
	returns(&script, 50, 0, 1, "outer", 0, 0);
	enters(&script, 60, 0, 1, "lost", 0);
	enters(&script, 70, 0, 1, "next", 0);
	returns(&script, 75, 0, 1, "next", 0, 70);
	expect_equal(number(analysed(&script), "counts.broken_frames"), 3);
	assert_string_equal(script.folded, "t1;next 5000\nt1;outer;next 10000\n");
}

TEST(recursion_counts_once_and_the_traces_ends_break_nothing)
{
	auto_script script = script_new();

	returns(&script, 1, 0, 1, "before", 0, 0);
	enters(&script, 10, 0, 1, "after", 0);
	enters(&script, 10, 0, 1, "walk", 1);
	enters(&script, 20, 0, 1, "walk", 2);
	returns(&script, 50, 0, 1, "walk", 2, 20);
	returns(&script, 60, 0, 1, "walk", 1, 10);

	json_t *report = analysed(&script), *walk = named(report, "functions", "walk");

	expect_equal(number(walk, "calls"), 2);
	expect_equal(number(walk, "total_ns"), US(50));
	expect_equal(number(walk, "switched_out_ns"), UNKNOWN);
	expect_equal(number(report, "counts.partial_frames"), 2);
	expect_equal(number(report, "counts.broken_frames"), 0);
	expect_equal(number(report, "slowest_calls.0.total_ns"), US(50));
}

TEST(graph_text_with_no_times_and_no_tasks_is_read_by_its_marks)
{
	auto_script script = script_new();

	g_string_append(script.text, "# tracer: function_graph\n#\n"
	                             " 0)               |  outer() {\n"
	                             " 1)               |  outer() {\n"
	                             " 0)   1.500 us    |    leaf();\n"
	                             "CPU:1 [LOST 4 EVENTS]\n"
	                             " 0)   4.000 us    |  }\n"
	                             " 1) + 90.000 us   |  }\n");

	json_t *outer = named(analysed(&script), "functions", "outer");

	expect_equal(number(outer, "total_ns"), 4000);
	expect_equal(number(outer, "self_ns"), 2500);
	expect_equal(number(outer, "broken"), 1);
	expect_equal(number(outer, "slowest.start_ns"), UNKNOWN);
}

TEST(the_function_tracer_gives_calls_and_no_times)
{
	auto_script script = script_new();

	for (int i = 0; i < 3; i++)
		line(&script, i, 0, 1, "vfs_read <-ksys_read");
	expect_equal(number(analysed(&script), "functions.0.calls"), 3);
	expect_equal(number(script.report, "functions.0.total_ns"), UNKNOWN);
}

#define THREADS 3
#define CALLS 300
#define DEEPEST 5

struct true_call {
	int64_t start, total, children, away;
};

struct graph {
	struct script *script;
	struct true_call calls[CALLS];
	int count;
	int stacks[THREADS + 1][DEEPEST], depths[THREADS + 1];
};

static void call_or_return(struct graph *graph, int64_t now, int cpu, int pid, bool deeper)
{
	int *depth = &graph->depths[pid], *stack = graph->stacks[pid];

	deeper = !*depth || (deeper && *depth < DEEPEST);

	int id = deeper ? graph->count++ : stack[--*depth];
	g_autofree char *name = g_strdup_printf("f%d", id);

	if (deeper) {
		graph->calls[id].start = now;
		enters(graph->script, now, cpu, pid, name, *depth);
		stack[(*depth)++] = id;
		return;
	}
	graph->calls[id].total = now - graph->calls[id].start;
	returns(graph->script, now, cpu, pid, name, *depth, graph->calls[id].start);
	if (*depth)
		graph->calls[stack[*depth - 1]].children += graph->calls[id].total;
}

/* Three threads take turns on two CPUs, and every call is of a function of its own. */
TEST(every_whole_frame_has_its_true_times)
{
	int64_t whole = 0, broken = 0;

	for (int seed = 0; seed < setting("LATENCY_SEEDS", 40); seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		auto_script script = script_new();
		struct graph graph = { &script };
		int running[2] = { 1, 2 }, resting = 3;
		json_t *function;
		size_t i;

		for (int64_t gap = 0; gap < seed % 4; gap++)
			script_gap(&script, (int)draw(random, 0, 1), 150 * gap + 50,
			           150 * gap + draw(random, 51, 90), LABEL_LOSSY);
		for (int64_t now = 0; graph.count < CALLS; now++) {
			int cpu = (int)draw(random, 0, 1), pid = running[cpu];

			if (draw(random, 0, 9)) {
				call_or_return(&graph, now, cpu, pid, g_rand_boolean(random));
			} else {
				switches(&script, now, cpu, pid, "R", resting);
				running[cpu] = resting;
				resting = pid;
			}
			for (int level = 0; level < graph.depths[resting]; level++)
				graph.calls[graph.stacks[resting][level]].away++;
		}
		analysed(&script);
		json_array_foreach (member(script.report, "functions"), i, function) {
			const struct true_call *call =
				&graph.calls[g_ascii_strtoll(text(function, "name") + 1, NULL, 10)];

			expect(number(function, "calls") || script.gaps || !call->total, "seed %d: %s", seed,
			       json_dumps(function, 0));
			if (number(function, "calls"))
				expect_function(script.report, text(function, "name"), 1, (int)call->total,
				                (int)(call->total - call->children), (int)call->away);
		}
		whole += number(script.report, "counts.whole_frames");
		broken += number(script.report, "counts.broken_frames");
	}
	expect(whole > 5000 && broken > 100, "%" PRId64 " whole and %" PRId64 " broken", whole, broken);
}

/* The figures are from grep and awk. The task is preempted just before net_enable_timestamp's exit record. */
TEST(a_public_graph_has_the_frames_that_its_lines_show)
{
	skip_unless(g_file_test(SAMPLE, G_FILE_TEST_EXISTS), "the public samples are not beside the project");

	auto_script script = script_new();
	json_t *report = analysed_file(&script, SAMPLE);

	expect_equal(number(named(report, "functions", "_raw_read_lock"), "calls"), 18);
	expect_equal(number(named(report, "functions", "_raw_read_lock"), "total_ns"), 14550);
	expect_equal(number(named(report, "functions", "net_enable_timestamp"), "total_ns"), 20243);
	expect_equal(number(report, "counts.whole_frames"), 1028 + 958);
	expect_equal(number(report, "counts.broken_frames"), 0);
	expect_equal(number(named(report, "functions", "do_task_dead"), "partial"), 1);
	expect(json_is_null(member(report, "worst_window")), "a latency header alone is no window");
}
