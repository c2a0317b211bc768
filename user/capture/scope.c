#include "capture/scope.h"

#include "capture/tracer.h"

#define MOST_PASSES 100

/* Returns whether it was new. */
static bool add_to_scope(struct witness *witness, int64_t pid)
{
	uint64_t bit = UINT64_C(1) << pid % 64;

	return pid >= 0 && pid < PID_LIMIT &&
	       !(__atomic_fetch_or(&witness->scope_bits[pid / 64], bit, __ATOMIC_SEQ_CST) & bit);
}

int64_t global_pid(const struct witness *witness, int64_t pid)
{
	witness->skeleton->bss->namespace_pid = pid;
	witness->skeleton->bss->global_pid = 0;
	visit_tasks(witness);
	return witness->skeleton->bss->global_pid;
}

bool scope_begin(struct witness *witness, struct tracefs_instance *instance, const struct manifest *manifest,
                 GError **error)
{
	GArray *pids = manifest->pids;
	g_autoptr(GString) list = g_string_new("");

	EACH (int64_t, pid, pids) {
		int64_t global = *pid ? global_pid(witness, *pid) : 0;

		if (*pid && !global)
			return fail(error, "no task has the PID %" PRId64 "; give -P one that is running",
			            *pid);
		*pid = global;
		add_to_scope(witness, *pid);
		g_string_append_printf(list, "%" PRId64 " ", *pid);
	}
	return !pids || (tracefs_write(instance, "set_event_pid", list->str, error) &&
	                 (!traces_functions(manifest->tracer) ||
	                  tracefs_write(instance, "set_ftrace_pid", list->str, error)));
}

void scope_catch_up(struct witness *witness, struct tracefs_instance *instance)
{
	bool grew = witness->scoped;

	for (int pass = 0; grew && pass < MOST_PASSES; pass++) {
		g_autofree char *list = tracefs_read_line(instance, "set_event_pid");

		grew = false;
		for (char *at = list; at && g_ascii_isdigit(*at); at += *at == '\n')
			grew |= add_to_scope(witness, g_ascii_strtoll(at, &at, 10));
	}
}
