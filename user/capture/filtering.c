#include "capture/filtering.h"

#include <bpf/libbpf.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/host.h"
#include "capture/instance.h"
#include "filter/diagnose.h"

#define MOST_NAMED 6

struct kernel_filter read_kernel_filter(struct tracefs_instance *instance, const char *event)
{
	g_autofree char *file = event_file(event, "filter");
	g_autofree char *text = tracefs_read(instance, file);

	return parse_kernel_filter(text);
}

struct kernel_filter try_filter(struct tracefs_instance *instance, const struct event_facts *event)
{
	g_autofree char *file = event_file(event->name, "filter");
	g_autofree char *wanted = g_strstrip(g_strdup(event->filter));
	g_autoptr(GError) refusal = NULL;

	tracefs_write(instance, file, wanted, &refusal);

	struct kernel_filter filter = read_kernel_filter(instance, event->name);

	if (filter.state != FILTER_FAILED && (refusal || g_strcmp0(filter.expression, wanted) != 0)) {
		kernel_filter_clear(&filter);
		filter = (struct kernel_filter){ FILTER_FAILED, g_steal_pointer(&wanted),
			                         g_strdup(refusal ? g_strerror(refusal->code)
			                                          : "it does not read back as written") };
	}
	return filter;
}

static char *list_some(const GPtrArray *names, const char *prefix, const char *separator)
{
	GString *text = g_string_new("");

	for (size_t i = 0; i < MIN(names->len, MOST_NAMED); i++)
		g_string_append_printf(text, "%s%s%s", i ? separator : "", prefix, (char *)names->pdata[i]);
	if (names->len > MOST_NAMED)
		g_string_append_printf(text, " and %u more", names->len - MOST_NAMED);
	return g_string_free(text, false);
}

typedef bool misfit_test(struct tracefs_instance *instance, const struct event_facts *event,
                         struct misfit *misfit);

static bool refuse_misfit(struct tracefs_instance *instance, const GArray *events, misfit_test *test,
                          const struct event_facts *first, const struct misfit *misfit, GError **error)
{
	g_autoptr(GPtrArray) unfit = g_ptr_array_new();
	g_autoptr(GPtrArray) fit = g_ptr_array_new();

	EACH (struct event_facts, event, events) {
		auto_misfit other = { 0 };

		if (g_strcmp0(event->filter, first->filter) == 0)
			g_ptr_array_add(test(instance, event, &other) ? unfit : fit, event->name);
	}

	g_autofree char *names = list_some(unfit, "", ", ");
	g_autofree char *narrower = list_some(fit, "-e ", " ");
	g_autofree char *pointer = point_at(first->filter, misfit->position);

	return fail(error, "ftrace would record %s unfiltered, because the filter does not fit:\n%s %s\n%s%s", names, pointer,
	            misfit->reason, fit->len ? "Put the -f after only the events that it fits: " : "",
	            fit->len ? narrower : misfit->advice ?: "Correct the expression; docs/filters.md has the syntax.");
}

static bool require_fit(struct tracefs_instance *instance, const GArray *events, misfit_test *test,
                        GError **error)
{
	EACH (struct event_facts, event, events) {
		auto_misfit misfit = { 0 };

		if (event->filter && test(instance, event, &misfit))
			return refuse_misfit(instance, events, test, event, &misfit, error);
	}
	return true;
}

static bool does_not_parse(struct tracefs_instance *instance, const struct event_facts *event,
                           struct misfit *misfit)
{
	return find_misfit(event, (struct filter_dialect){ .cpu_count = libbpf_num_possible_cpus() }, misfit);
}

static bool does_not_install(struct tracefs_instance *instance, const struct event_facts *event,
                             struct misfit *misfit)
{
	auto_kernel_filter filter = try_filter(instance, event);

	if (filter.state == FILTER_FAILED)
		*misfit = (struct misfit){ filter.position,
			                   g_strconcat("this kernel says: ", filter.complaint, NULL) };
	return filter.state == FILTER_FAILED;
}

bool check_filters(const GArray *events, GError **error)
{
	return require_fit(NULL, events, does_not_parse, error);
}

bool install_filters(struct tracefs_instance *instance, const GArray *events, GError **error)
{
	return require_fit(instance, events, does_not_install, error);
}

static void *take_name(void *name)
{
	prctl(PR_SET_NAME, name);
	return NULL;
}

/* Renames a thread under the filter, and looks whether that was recorded. */
static bool passes(struct tracefs_instance *scratch, const char *filter, const char *name)
{
	g_autofree char *wanted = g_strconcat("newcomm=", name, NULL);

	tracefs_write(scratch, "events/task/task_rename/filter", filter, NULL);
	g_thread_join(g_thread_new("tw-probe", take_name, (void *)name));

	g_autofree char *trace = tracefs_read(scratch, "trace");

	return trace && strstr(trace, wanted);
}

/* Without .ustring the kernel cannot read the path, so no call should pass. */
static bool passes_unreadable(struct tracefs_instance *scratch)
{
	bool ready = tracefs_write(scratch, "events/syscalls/sys_enter_chdir/filter",
	                           "filename != \"tw-unreadable\"", NULL) &&
	             tracefs_write(scratch, "events/syscalls/sys_enter_chdir/enable", "1", NULL) &&
	             chdir("") != 0;
	g_autofree char *trace = ready ? tracefs_read(scratch, "trace") : NULL;

	return trace && strstr(trace, "sys_chdir(");
}

bool depends_on_dialect(const struct event_facts *event)
{
	return event->filter && (g_regex_match_simple("~\\s*[\"']!?([0-9]|\\*[^*\"']*[\"'])|\\[!|!=\\s*CPUS",
	                                              event->filter, G_REGEX_RAW, 0) ||
	                         (strstr(event->format, "char * ") && strpbrk(event->filter, "\"'")));
}

struct filter_dialect probe_dialect(const GArray *events, bool probes_fault)
{
	struct filter_dialect dialect = { .cpu_count = libbpf_num_possible_cpus(),
		                          .probes_fault = probes_fault };
	struct instance scratch = { 0 };
	bool matters = false;

	EACH (struct event_facts, event, events)
		matters = matters || depends_on_dialect(event);
	if (!matters || !instance_create(&scratch, NULL, NULL))
		return dialect;
	tracefs_write(scratch.tracefs, "events/task/task_rename/enable", "1", NULL);
	if (passes(scratch.tracefs, "newcomm == \"tw-control\"", "tw-control")) {
		dialect.digit_starts_literal = !passes(scratch.tracefs, "newcomm ~ \"1tw-*\"", "1tw-digit");
		dialect.suffix_ends_array = !passes(scratch.tracefs, "newcomm ~ \"*-suffix\"", "tw-suffix");
		dialect.class_takes_nul = passes(scratch.tracefs, "newcomm ~ \"tw-nul[!x]*\"", "tw-nul");
		dialect.large_cpu_fails = !passes(scratch.tracefs, "common_pid != CPUS{0-1}", "tw-cpus");
	}
	dialect.stale_strings = passes_unreadable(scratch.tracefs);
	instance_remove(&scratch);
	return dialect;
}
