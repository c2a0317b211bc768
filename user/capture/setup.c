#include "capture/setup.h"

#include <string.h>
#include <sys/utsname.h>

#include "capture/host.h"
#include "capture/tracer.h"

#define USUAL_BUFFER_KB (8 * KB)
#define SMALLEST_DEFAULT_KB 128
#define MOST_TOTAL_KB (256 * KB)
#define LARGE_SUBBUFFER_KB 64

/* A new instance inherits the top level's options. These would change what is recorded. */
static const char *const plain_options[] = { "nopause-on-trace",
	                                     "nostacktrace",
	                                     "nouserstacktrace",
	                                     "noevent-fork",
	                                     "markers",
	                                     "noraw",
	                                     "nohex",
	                                     "nobin",
	                                     "noverbose",
	                                     "context-info" };
/* The recorder needs the first; the kernel applies the others to everyone's captures. */
static const char *const reserved_options[] = { "disable_on_free", "record-cmd", "record-tgid",
	                                        "trace_printk_dest", NULL };

static bool check_choice(const char *kind, const char *wanted, const char *file, GError **error)
{
	g_autofree char *text = tracefs_read_line(NULL, file);
	g_auto(GStrv) words = g_strsplit_set(text ?: "", " \n[]", 0);
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	for (char **word = words; *word; word++)
		if (**word)
			g_strv_builder_add(builder, g_str_has_prefix(*word, "no") ? *word + 2 : *word);

	g_auto(GStrv) choices = g_strv_builder_end(builder);
	g_autofree char *nearest = nearest_names(wanted, (const char *const *)choices);
	g_autofree char *all = g_strjoinv(", ", choices);

	return g_strv_contains((const char *const *)choices, wanted) ||
	       fail(error, "this kernel has no %s \"%s\"; try %s", kind, wanted, nearest ?: all);
}

bool check_plan(const struct plan *plan, GError **error)
{
	g_autofree struct cpu_set *online = host_cpus("online");
	g_autofree char *online_list = format_cpu_list(online);
	int64_t total = plan->buffer_kb * KB * count_cpus(online, NULL);

	if (!count_cpus(online, plan->cpu_mask))
		return fail(error,
		            "the CPU mask holds no CPU that is on line; -M is in hexadecimal, and these are "
		            "on line: %s",
		            online_list);
	if (total > host_memory_bytes() / 4 * 3)
		return fail(
			error,
			"-b is in KB for each CPU, so these rings would take %s of %s; give a smaller size",
			size_phrase(total).text, size_phrase(host_memory_bytes()).text);
	for (size_t i = 0; i < plan->options->len; i++) {
		const char *option = plan->options->pdata[i];
		const char *name = g_str_has_prefix(option, "no") ? option + 2 : option;

		if (g_strv_contains(reserved_options, name))
			return fail(error,
			            "the option %s would disturb this or another capture; leave it out",
			            name);
		if (!check_choice("option", name, "trace_options", error))
			return false;
	}
	return check_choice("clock", plan->clock, "trace_clock", error) && check_tracer(plan, error);
}

static bool write_number(struct tracefs_instance *instance, const char *file, int64_t number, GError **error)
{
	g_autofree char *text = g_strdup_printf("%" PRId64, number);

	return tracefs_write(instance, file, text, error);
}

static int64_t read_number(struct tracefs_instance *instance, const char *file)
{
	long long number;

	return tracefs_instance_file_read_number(instance, file, &number) == 0 ? number : UNKNOWN;
}

static bool size_rings(struct tracefs_instance *instance, const struct plan *plan, GError **error)
{
	g_autofree struct cpu_set *online = host_cpus("online");
	int64_t budget = MIN(MOST_TOTAL_KB, host_memory_bytes() / KB / 16) / count_cpus(online, NULL);
	int64_t size = plan->buffer_kb ?: CLAMP(budget, SMALLEST_DEFAULT_KB, USUAL_BUFFER_KB);

	/* Fewer, larger reads, where the kernel allows it. They also admit larger records. */
	if (size >= INT64_C(32) * LARGE_SUBBUFFER_KB)
		write_number(instance, "buffer_subbuf_size_kb", LARGE_SUBBUFFER_KB, NULL);
	return write_number(instance, "buffer_size_kb", size, NULL) ||
	       fail_errno(error, "give -b a smaller size: cannot allocate %" PRId64 " KB for each CPU", size);
}

static bool set_options(struct tracefs_instance *instance, const struct plan *plan, GError **error)
{
	bool set = tracefs_write(instance, "trace_options", "disable_on_free", error) &&
	           tracefs_write(instance, "trace_options",
	                         strcmp(plan->mode, "discard") == 0 ? "nooverwrite" : "overwrite", error);

	for (size_t i = 0; set && i < G_N_ELEMENTS(plain_options); i++)
		set = tracefs_write(instance, "trace_options", plain_options[i], error);
	for (size_t i = 0; set && i < plan->options->len; i++)
		set = tracefs_write(instance, "trace_options", plan->options->pdata[i], error);
	return set;
}

static bool set_cpus(struct tracefs_instance *instance, const struct plan *plan, struct evidence *evidence,
                     GError **error)
{
	g_autofree struct cpu_set *present = host_cpus("present");

	for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
		if (!present->has[cpu])
			continue;

		g_autofree char *size_file = cpu_file(cpu, "buffer_size_kb");

		*APPEND(evidence->cpus, struct cpu_facts) = (struct cpu_facts){
			.cpu = cpu,
			.masked = plan->cpu_mask && !plan->cpu_mask->has[cpu],
			.buffer_kb = read_number(instance, size_file),
			.drained = UNKNOWN,
			.tail_offset = UNKNOWN,
		};
	}
	/* A new instance has every CPU, and the top level whatever it was left with. */
	if (!plan->cpu_mask && tracefs_instance_get_name(instance))
		return true;

	g_autofree char *mask = format_cpu_mask(plan->cpu_mask ?: present,
	                                        (int)LAST(evidence->cpus, struct cpu_facts)->cpu + 1);

	return tracefs_write(instance, "tracing_cpumask", mask, error);
}

static void describe_layout(struct tracefs_instance *instance, struct trace_layout *layout)
{
	g_autoptr(GStrvBuilder) formats = g_strv_builder_new();
	char **names = tracefs_system_events(NULL, "ftrace");

	for (char **name = names; name && *name; name++) {
		g_autofree char *format = tracefs_event_file_read(NULL, "ftrace", *name, "format", NULL);

		if (format)
			g_strv_builder_add(formats, format);
	}
	tracefs_list_free(names);
	layout->ftrace_formats = g_strv_builder_end(formats);
	layout->header_page = tracefs_read(instance, "events/header_page") ?: g_strdup("");
	layout->header_event = tracefs_read(instance, "events/header_event") ?: g_strdup("");
}

void begin_evidence(struct evidence *evidence, const struct plan *plan)
{
	struct manifest *manifest = &evidence->manifest;
	struct utsname system;

	uname(&system);
	manifest->recorder = g_strdup("tracewitness " VERSION);
	manifest->kernel = g_strdup(system.release);
	manifest->kernel_build = g_strdup(system.version);
	manifest->machine = g_strdup(system.machine);
	manifest->kernel_config = host_kernel_config();
	evidence->format = EVIDENCE_FORMAT;
	/* 53 bits, which every JSON reader keeps whole. */
	evidence->capture_id = (int64_t)((uint64_t)g_random_int() << 21 ^ g_random_int());
	evidence->end_edge.opened = UNKNOWN;
	manifest->end = (struct clock_reading){ UNKNOWN, UNKNOWN, UNKNOWN };
	manifest->command =
		(struct command_facts){ g_strdupv(plan->command), g_strdup(plan->user), UNKNOWN, UNKNOWN };
	manifest->pids = plan->pids ? g_array_copy(plan->pids) : NULL;
}

struct clock_reading read_clocks(int64_t trace)
{
	return (struct clock_reading){ trace, host_boot_ns(), g_get_real_time() * 1000 };
}

bool is_coarse_clock(const char *clock)
{
	g_autofree char *source =
		read_text_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");

	return strcmp(clock, "uptime") == 0 || (source && strstr(source, "jiffies"));
}

static char **copy_globs(const GPtrArray *globs)
{
	char **copy = globs ? g_new0(char *, globs->len + 1) : NULL;

	for (size_t i = 0; globs && i < globs->len; i++)
		copy[i] = g_strdup(globs->pdata[i]);
	return copy;
}

static void describe_instance(struct tracefs_instance *instance, const struct plan *plan,
                              struct manifest *manifest)
{
	g_autofree char *options = tracefs_read_line(instance, "trace_options");
	int64_t subbuffer_kb = read_number(instance, "buffer_subbuf_size_kb");

	manifest->instance = g_strdup(tracefs_instance_get_name(instance) ?: "");
	manifest->tracer = tracefs_read_line(instance, "current_tracer") ?: g_strdup("nop");
	manifest->mode = g_strdup(keeps_worst_case(plan->tracer) ? "worst-case" : plan->mode);
	manifest->until_stopped = plan->until_stopped;
	manifest->functions = copy_globs(plan->functions);
	manifest->not_functions = copy_globs(plan->not_functions);
	manifest->graph_functions = copy_globs(plan->graph_functions);
	manifest->graph_depth = plan->graph_depth;
	manifest->cpu_mask = tracefs_read_line(instance, "tracing_cpumask") ?: g_strdup("");
	manifest->options = g_strsplit(options ?: "", "\n", 0);
	manifest->overwrite = manifest_has_option(manifest, "overwrite");
	manifest->follows_children = manifest_has_option(manifest, "event-fork");
	manifest->page_size = subbuffer_kb == UNKNOWN ? sysconf(_SC_PAGESIZE) : subbuffer_kb * KB;
	manifest->readers = g_strsplit("tracewitness " VERSION, "\n", 1);
	manifest->coarse_clock = is_coarse_clock(manifest->clock);
}

bool instance_for_plan(struct instance *instance, const struct plan *plan, GError **error)
{
	if (!plan->top_level && !instance_create(instance, plan->instance, error))
		return false;
	if (!plan->top_level && !tracer_needs_top_level(plan, instance->tracefs))
		return true;
	instance_remove(instance);
	if (plan->instance)
		return fail(
			error,
			"this kernel has -p %s, as it is set up here, only at the top level; leave out -B",
			plan->tracer);
	if (instance_borrow_top_level(instance, error))
		return true;
	if (!plan->top_level)
		g_prefix_error(error, "-p %s needs the top level here, but ", plan->tracer);
	return false;
}

bool configure_instance(struct tracefs_instance *instance, const struct plan *plan, struct evidence *evidence,
                        GError **error)
{
	evidence->manifest.clock = tracer_clock(plan, instance);
	if (!tracefs_write(instance, "tracing_on", "0", error) || !set_options(instance, plan, error) ||
	    !tracefs_write(instance, "trace_clock", evidence->manifest.clock, error) ||
	    !size_rings(instance, plan, error) || !set_cpus(instance, plan, evidence, error) ||
	    !start_tracer(instance, plan, error))
		return false;
	describe_instance(instance, plan, &evidence->manifest);
	describe_layout(instance, &evidence->layout);
	return true;
}

bool enable_events(struct tracefs_instance *instance, GArray *events, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	bool any = false;

	EACH (struct event_facts, event, events) {
		g_autofree char *file = event_file(event->name, "enable");

		g_clear_error(&refusal);
		if (event->by_tracer || tracefs_write(instance, file, "1", &refusal)) {
			any = true;
		} else {
			g_free(event->unwitnessed);
			event->unwitnessed = g_strdup(refusal->message);
		}
	}
	return any || !refusal || fail(error, "%s; choose other events", refusal->message);
}
