#include "judge/interference.h"

#include <string.h>

#define MOST_NAMED 4
#define EDGE_NS 50000 /* the write that starts a capture is noticed just after it */

static bool is_one_of(const char *name, const char *const *names)
{
	const char *slash = strrchr(name, '/');

	return g_strv_contains(names, slash ? slash + 1 : name);
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

unsigned interference_of(const struct evidence *evidence, const struct change *change)
{
	if (strcmp(change->action, "stopped") == 0)
		return STALLS;
	if (strcmp(change->action, "opened") == 0 && is_one_of(change->file, NAMES("trace")))
		return manifest_has_option(&evidence->manifest, "pause-on-trace") ? PAUSES : 0;
	/* A watched ring has a reader by right. */
	if (g_str_has_prefix(change->action, "opened"))
		return evidence_is_watched(evidence) && strcmp(change->action, "opened") == 0 ? 0 : READS;
	if (is_one_of(change->file, NAMES("trace", "snapshot", "trace_clock", "current_tracer")))
		return CLEARS;
	if (is_one_of(change->file, NAMES("tracing_on")))
		return PAUSES;
	if (is_one_of(change->file, NAMES("tracing_cpumask")))
		return PAUSES | ALTERS;
	return is_one_of(change->file, NAMES("online")) ? PLUGS : ALTERS;
}

bool any_interference(const struct evidence *evidence, enum interference kind)
{
	EACH (struct change, change, evidence->changes)
		if (interference_of(evidence, change) & kind)
			return true;
	return false;
}

/* Setting a capture up and tearing it down are no interference. */
static bool is_outside_watch(const struct evidence *evidence, const struct change *change)
{
	return evidence_is_watched(evidence) && evidence->finished &&
	       !g_str_has_prefix(change->action, "opened") &&
	       (change->time < evidence->start_edge.opened + EDGE_NS ||
	        change->time >= evidence->end_edge.opened);
}

char *describe_interference(const struct evidence *evidence, enum interference kind)
{
	GString *text = g_string_new("");
	size_t named = 0;

	EACH (struct change, change, evidence->changes) {
		if (!(interference_of(evidence, change) & kind) || named == MOST_NAMED ||
		    is_outside_watch(evidence, change))
			continue;

		g_autofree char *clause = g_strdup_printf("; %s was %s%s%s", change->file, change->action,
		                                          change->by ? " by " : "", change->by ?: "");

		if (!strstr(text->str, clause)) {
			g_string_append(text, clause);
			named++;
		}
	}
	return g_string_free(text, false);
}
