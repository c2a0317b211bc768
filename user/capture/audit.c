#include "capture/audit.h"

#include <string.h>

#include "capture/bpf.h"
#include "capture/catalog.h"
#include "capture/filtering.h"
#include "capture/host.h"
#include "capture/instance.h"
#include "capture/signals.h"
#include "capture/witness.h"
#include "capture/workload.h"

struct auditor {
	const struct plan *plan;
	struct audit *audit;
	struct evidence evidence; /* only its events and dialect, for the witness */
	struct workload workload;
	int signals;
	sigset_t old_signals;
};

static bool has_filter(const struct plan *plan)
{
	EACH (struct selector, selector, plan->selectors)
		if (selector->filter)
			return true;
	return false;
}

/* The witness is to apply what the kernel applies, which for a filter that failed is nothing. */
static void add_entry(struct audit *audit, struct event_facts *event, struct kernel_filter filter)
{
	*APPEND(audit->filters, struct audited_filter) =
		(struct audited_filter){ g_strdup(event->name), filter, UNKNOWN, UNKNOWN };
	g_free(event->filter);
	event->filter = filter.state == FILTER_INSTALLED ? g_strdup(filter.expression) : NULL;
}

static bool try_in_scratch(struct auditor *auditor, GError **error)
{
	GArray **events = &auditor->evidence.manifest.events;
	struct instance scratch = { 0 };

	if (!select_events(auditor->plan->selectors, events, error) ||
	    !instance_create(&scratch, auditor->plan->instance, error))
		return false;
	EACH (struct event_facts, event, *events)
		add_entry(auditor->audit, event,
		          event->filter ? try_filter(scratch.tracefs, event) : (struct kernel_filter){ 0 });
	instance_remove(&scratch);
	return true;
}

static bool in_use(const char *name, void *instance)
{
	g_autofree char *file = event_file(name, "enable");
	g_autofree char *enabled = tracefs_read_line(instance, file);
	auto_kernel_filter filter = read_kernel_filter(instance, name);

	return filter.state != FILTER_ABSENT || (enabled && strcmp(enabled, "0") != 0);
}

static bool read_instance(struct auditor *auditor, GError **error)
{
	const char *name = auditor->plan->instance;
	GArray **events = &auditor->evidence.manifest.events;

	if (name && !tracefs_instance_exists(name))
		return fail(error,
		            "there is no instance %s; see the instances folder of tracefs, or leave -B out "
		            "for the top level",
		            name);

	struct tracefs_instance *instance = name ? tracefs_instance_alloc(NULL, name) : NULL;
	bool selected = auditor->plan->selectors ? select_events(auditor->plan->selectors, events, error)
	                                         : select_events_where(in_use, instance, events, error);

	EACH (struct event_facts, event, *events)
		add_entry(auditor->audit, event, read_kernel_filter(instance, event->name));
	tracefs_instance_free(instance);
	return selected;
}

static bool count_firings(struct auditor *auditor, struct preemption preemption, GError **error)
{
	const struct plan *plan = auditor->plan;
	struct witness *witness = witness_start(NULL, preemption, &auditor->evidence, error);

	if (!witness)
		return false;

	witness_begin(witness);

	g_autoptr(GArray) before = witness_totals(witness);
	bool started = !plan->command || workload_release(&auditor->workload, plan->command[0], error);

	if (started)
		workload_wait(&auditor->workload, plan, auditor->signals, &auditor->audit->command, NULL,
		              NULL);

	g_autoptr(GArray) after = witness_totals(witness);

	witness_stop(witness);
	auditor->audit->counted = true;
	for (size_t i = 0; i < length(after); i++) {
		const struct event_facts *event =
			AT(auditor->evidence.manifest.events, struct event_facts, i);
		const struct totals *old = AT(before, struct totals, i), *new = AT(after, struct totals, i);
		struct audited_filter *entry = AT(auditor->audit->filters, struct audited_filter, i);

		entry->fired = event->unwitnessed ? UNKNOWN : new->fired - old->fired;
		entry->matched = event->unwitnessed ? UNKNOWN : new->passed - old->passed;
		entry->doubt = new->blind - old->blind + positive(new->undecided - old->undecided);
	}
	return started;
}

static bool run_audit(struct auditor *auditor, GError **error)
{
	const struct plan *plan = auditor->plan;
	struct manifest *manifest = &auditor->evidence.manifest;
	bool counting = plan->command || plan->duration_ns;
	struct preemption preemption = { 0 };

	if ((plan->command && !workload_fork(&auditor->workload, plan, NULL, &auditor->old_signals, error)) ||
	    !(has_filter(plan) ? try_in_scratch(auditor, error) : read_instance(auditor, error)) ||
	    (counting && !probe_preemption(&preemption, error)))
		return false;
	raise_file_limit();
	manifest->dialect = probe_dialect(manifest->events, preemption.in_syscalls);
	if (counting && !count_firings(auditor, preemption, error))
		return false;
	workload_stop(&auditor->workload, &auditor->audit->command);
	audit_conclude(auditor->audit, manifest);
	return true;
}

bool audit_filters(const struct plan *plan, struct audit *audit, GError **error)
{
	struct auditor auditor = { plan, audit };

	audit->command = (struct command_facts){ plan->command, .exit_status = UNKNOWN, .signal = UNKNOWN };
	if (!bpf_ready(error) || !tracefs_reach(error) || !check_workload(plan, error))
		return false;
	auditor.signals = catch_signals(&auditor.old_signals);

	bool done = run_audit(&auditor, error);

	workload_stop(&auditor.workload, &audit->command);
	close_fd(&auditor.signals);
	evidence_clear(&auditor.evidence);
	return done;
}
