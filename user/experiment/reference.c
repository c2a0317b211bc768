#include "experiment/reference.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/bpf.h"
#include "capture/host.h"

#define CALLS 100
#define REPEATS 5
#define ROUNDS 9 /* the fewest whose 95% interval leaves out the highest and the lowest */
#define TARIFF_PHASE_NS (2 * NS_PER_MS)
#define INSTANCES 3
#define RING_KB 256

/*
 * Two calls that do the same work, each recorded by an instance of its own. Their loops alternate within
 * microseconds, so the machine's changes of speed cancel.
 */
#define PLAIN_EVENT "syscalls:sys_enter_getgid"
#define VARIED_EVENT "syscalls:sys_enter_getegid"
#define VARIED_FUNCTION "*_sys_getegid"
/* An ordinary tracepoint, which a thread fires by giving itself the name that it has. */
#define TARIFF_EVENT "task:task_rename"

static int64_t time_calls(long number, long option)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);

	int64_t began = monotonic_ns();

	for (int call = 0; call < CALLS; call++)
		syscall(number, option, name); /* only prctl takes arguments */
	return monotonic_ns() - began;
}

/* For each call. The median leaves out the loops that an interrupt fell into. */
static double median_ns(long number, long less)
{
	g_autoptr(GArray) times = NULL;

	for (int repeat = 0; repeat < REPEATS; repeat++)
		*APPEND(times, int64_t) = time_calls(number, 0) - (less ? time_calls(less, 0) : 0);
	sort_counts(times);
	return (double)percentile(times, 0.5) / CALLS;
}

static struct estimate difference(void)
{
	g_autoptr(GArray) rounds = NULL;

	for (int round = 0; round < ROUNDS; round++)
		*APPEND(rounds, double) = median_ns(SYS_getegid, SYS_getgid);
	return estimate_median(rounds);
}

/* `control` is what the two calls differ by anyway. */
static struct estimate price(struct rig *varied, const char *file, const char *text, struct estimate control)
{
	return tracefs_write(varied->instance.tracefs, file, text, NULL)
	               ? add_weighted(difference(), -1, control)
	               : NO_ESTIMATE;
}

static bool enable(struct tracefs_instance *instance, const char *event, bool on)
{
	g_autofree char *file = event_file(event, "enable");

	return tracefs_write(instance, file, on ? "1" : "0", NULL);
}

/*
 * A bracket shows what one more probe costs. The first also sends every system call down a slower path, so
 * this times a call that is not recorded under none, one, two and three.
 */
static struct estimate price_slow_path(struct rig *rigs)
{
	g_autoptr(GArray) rounds = NULL;

	for (int round = 0; round < ROUNDS; round++) {
		double under[INSTANCES + 1];

		for (int probes = 0; probes <= INSTANCES; probes++) {
			if (probes && !enable(rigs[probes - 1].instance.tracefs, PLAIN_EVENT, true))
				return NO_ESTIMATE;
			under[probes] = median_ns(SYS_getegid, 0);
		}
		for (int i = INSTANCES; i-- > 0;)
			enable(rigs[i].instance.tracefs, PLAIN_EVENT, false);
		*APPEND(rounds, double) = MAX(under[1] - under[0] - (under[3] - under[2]), 0);
	}
	return estimate_median(rounds);
}

static void price_clocks(struct rig *varied, struct estimate control, GArray **clocks)
{
	g_autofree char *list = tracefs_read_line(NULL, "trace_clock");
	g_auto(GStrv) names = g_strsplit_set(list ?: "", " []", 0);

	for (char **name = names; *name; name++)
		if (**name)
			*APPEND(*clocks, struct surcharge) =
				(struct surcharge){ g_strdup(*name),
				                    strcmp(*name, varied->plan->clock) == 0
				                            ? (struct estimate){ 0 }
				                            : price(varied, "trace_clock", *name, control) };
}

static void price_choices(struct rig *plain, struct rig *varied, struct reference *reference)
{
	g_autofree char *filter = event_file(VARIED_EVENT, "filter");

	if (!enable(plain->instance.tracefs, PLAIN_EVENT, true) ||
	    !enable(varied->instance.tracefs, VARIED_EVENT, true))
		return;
	difference(); /* warms the caches */

	struct estimate control = difference();

	reference->stack_trace = price(varied, "trace_options", "stacktrace", control);
	tracefs_write(varied->instance.tracefs, "trace_options", "nostacktrace", NULL);
	reference->filter_accepted = price(varied, filter, "common_pid != 0", control);
	reference->filter_rejected = price(varied, filter, "common_pid == 0", control);
	tracefs_write(varied->instance.tracefs, filter, "0", NULL);
	price_clocks(varied, control, &reference->clocks);
}

bool measure_reference(struct lab *lab, struct measurement *measurement, GError **error)
{
	g_autoptr(GPtrArray) no_options = g_ptr_array_new();
	const struct plan plan = {
		.mode = "overwrite", .clock = measurement->clock, .buffer_kb = RING_KB, .options = no_options
	};
	struct reference *reference = &measurement->reference;
	struct rig rigs[INSTANCES] = { 0 };
	bool ready = true;

	*reference =
		(struct reference){ NULL, NO_ESTIMATE, NO_ESTIMATE, NO_ESTIMATE, NO_ESTIMATE, NO_ESTIMATE };
	for (int i = 0; ready && i < (measurement->on_syscalls ? INSTANCES : 2); i++)
		ready = rig_create(&rigs[i], lab, &plan, error) &&
		        tracefs_write(rigs[i].instance.tracefs, "tracing_on", "1", error);
	if (ready && measurement->on_syscalls)
		reference->slow_path = price_slow_path(rigs);
	if (ready)
		price_choices(&rigs[0], &rigs[1], reference);
	for (int i = INSTANCES; i-- > 0;)
		rig_stop(&rigs[i]);
	return ready;
}

/* The function of the varied call is traced, and its twin is not. */
bool measure_tracer(struct lab *lab, const struct plan *plan, struct reference *reference, GError **error)
{
	g_autoptr(GPtrArray) function = g_ptr_array_new();
	const struct plan traced = { .mode = "overwrite",
		                     .clock = plan->clock,
		                     .buffer_kb = RING_KB,
		                     .options = plan->options,
		                     .tracer = plan->tracer,
		                     .functions = function,
		                     .top_level = plan->top_level };
	auto_rig rig = { 0 };
	auto_traffic traffic = { 0 };

	g_ptr_array_add(function, VARIED_FUNCTION);
	if (!rig_start(&rig, lab, &traced, false, error) || !rig_switch_on(&rig, error))
		return false;

	struct estimate call = difference();

	if (!rig_switch_off(&rig, error) || !rig_traffic(&rig, &traffic, error))
		return false;

	double records = round((double)(traffic_kept(&traffic).records + traffic_lost(&traffic)) /
	                       (ROUNDS * REPEATS * CALLS));

	reference->tracer_record =
		records ? add_weighted((struct estimate){ 0 }, 1 / records, call) : NO_ESTIMATE;
	return true;
}

/*
 * A rename, beyond a call that fires the same system call events. These loops cannot alternate with each
 * other, so it takes the best of many: whatever disturbs one only adds time.
 */
static int64_t rename_ns(void)
{
	int64_t setting = INT64_MAX, getting = INT64_MAX;

	for (int64_t until = monotonic_ns() + TARIFF_PHASE_NS, loops = 0;
	     loops < REPEATS || monotonic_ns() < until; loops++) {
		int64_t set = time_calls(SYS_prctl, PR_SET_NAME), get = time_calls(SYS_prctl, PR_GET_NAME);

		setting = MIN(setting, set);
		getting = MIN(getting, get);
	}
	return (setting - getting) / CALLS;
}

/* Whatever would keep this thread's renames out of the ring. */
static bool widen_scope(struct tracefs_instance *instance, const struct manifest *manifest)
{
	g_autofree char *filter = event_file(TARIFF_EVENT, "filter");
	g_autofree struct cpu_set *online = host_cpus("online");
	g_autofree char *mask = format_cpu_mask(online, libbpf_num_possible_cpus());

	return (!manifest->pids || tracefs_instance_file_clear(instance, "set_event_pid") == 0) &&
	       tracefs_write(instance, "tracing_cpumask", mask, NULL) &&
	       tracefs_write(instance, filter, "0", NULL) &&
	       tracefs_write(instance, "trace_options", "overwrite", NULL);
}

void measure_tariff(struct tracefs_instance *instance, struct evidence *evidence)
{
	static const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	auto_fd program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "nothing", "GPL", nothing,
	                                G_N_ELEMENTS(nothing), NULL);

	if (program < 0 || !*evidence->manifest.instance || strcmp(evidence->manifest.tracer, "nop") != 0 ||
	    !widen_scope(instance, &evidence->manifest) || !enable(instance, TARIFF_EVENT, false))
		return;

	int64_t bare = rename_ns();
	auto_fd link = bpf_raw_tracepoint_open(bare_name(TARIFF_EVENT), program);
	int64_t counted = rename_ns();

	if (link < 0 || !enable(instance, TARIFF_EVENT, true))
		return;

	int64_t refused = rename_ns();

	tracefs_write(instance, "tracing_on", "1", NULL);

	int64_t recorded = rename_ns();

	tracefs_write(instance, "tracing_on", "0", NULL);
	enable(instance, TARIFF_EVENT, false);
	evidence->tariff.count_ns = positive(counted - bare);
	evidence->tariff.refusal_ns = positive(refused - counted);
	evidence->tariff.record_ns = positive(recorded - counted);
}
