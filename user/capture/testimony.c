/* What the witness knows, apart from the fence's readings. */
#include "capture/witness_state.h"

#include "capture/probes.h"

int64_t witness_own_pid(const struct witness *witness)
{
	return ask(witness, ASK_OWN_PID, 0, 0);
}

char *witness_task_names(const struct witness *witness)
{
	GString *lines = g_string_new("");

	visit_tasks(witness);
	for (const struct task_name *name = witness->names; name < witness->names + NAME_SLOTS; name++) {
		g_autofree char *comm = name->pid ? g_strndup(name->comm, sizeof(name->comm)) : NULL;

		/* Readers stop at a line with no name, and a newline in a name would forge a line. */
		for (char *at = comm; at && *at; at++)
			*at = g_ascii_iscntrl(*at) ? '?' : *at;
		if (comm && *g_strchug(comm))
			g_string_append_printf(lines, "%llu %s\n", name->pid, comm);
	}
	return g_string_free(lines, false);
}

void witness_snapshot(const struct witness *witness)
{
	for (size_t cpu = 0; cpu < witness->cpu_count; cpu++)
		run_program(witness->skeleton->progs.fence, cpu, 0, 0);
}

GArray *witness_totals(const struct witness *witness)
{
	GArray *all = NULL;

	witness_snapshot(witness);
	for (size_t i = 0; i < length(witness->events); i++) {
		const struct event_facts *event = AT(witness->events, struct event_facts, i);
		struct totals *totals = APPEND(all, struct totals);

		for (size_t cpu = 0; cpu < witness->cpu_count; cpu++) {
			const struct tally *row = &witness->snapshots[cpu * witness->slot_count];
			const __u64 *counts = row[FIRST_EVENT_SLOT + i].total;
			int64_t fired = (int64_t)(counts[SEEN] + counts[MISSED]);
			int64_t passed = (int64_t)(counts[PASSED] + counts[PASSED_LATE]);

			totals->fired += fired;
			totals->passed += event->filter ? passed : fired;
			totals->undecided +=
				event->filter
					? fired - passed - (int64_t)(counts[REJECTED] + counts[REJECTED_LATE])
					: 0;
			totals->blind += event->shared_program == UNKNOWN
			                         ? 0
			                         : (int64_t)row[event->shared_program].total[MISSED];
		}
	}
	return all;
}

static bool any_probe(const struct witness *witness)
{
	EACH (struct event_facts, event, witness->events)
		if (event->probe)
			return true;
	return false;
}

void witness_begin(struct witness *witness)
{
	attach_after_ftrace(witness);
	ask(witness, ASK_RUNNING, 0, 0);
	if (!any_probe(witness))
		return;
	witness->profiles = read_probe_profiles(witness->events);
	witness->first_totals = witness_totals(witness);
}

static void conclude_probes(const struct witness *witness)
{
	g_autoptr(GArray) totals = witness_totals(witness);
	g_autofree int64_t *fired = g_new(int64_t, length(totals));

	for (size_t i = 0; i < length(totals); i++)
		fired[i] = AT(totals, struct totals, i)->fired -
		           AT(witness->first_totals, struct totals, i)->fired;
	compare_probe_profiles(witness->events, witness->profiles, fired);
}

void witness_conclude(const struct witness *witness, struct evidence *evidence)
{
	if (any_probe(witness))
		conclude_probes(witness);
	for (size_t index = 0; index < witness->cpu_count; index++) {
		struct cpu_facts *cpu = evidence_cpu(evidence, (int64_t)index);

		for (size_t slot = FIRST_EVENT_SLOT; !cpu && slot < witness->slot_count; slot++)
			evidence->uncovered_firings +=
				(int64_t)witness->tallies[index * witness->slot_count + slot].total[SEEN];
		if (cpu) {
			cpu->strays = (int64_t)witness->cpus[index].strays;
			cpu->crossings = (int64_t)witness->cpus[index].crossings;
		}
	}
	for (size_t i = 0; witness->skeleton->rodata->watch_crossings && i < length(witness->events); i++)
		AT(witness->events, struct event_facts, i)->preemptible &=
			witness->slots[FIRST_EVENT_SLOT + i].preemptible != 0;
}

bool witness_saw_stop(const struct witness *witness)
{
	return witness->skeleton->bss->stopped;
}
