#include "capture/probes.h"

#include <string.h>

#include "capture/tracefs.h"
#include "filter/probe.h"

void note_probe_definitions(GArray *events)
{
	g_autofree char *text = tracefs_read(NULL, "dynamic_events");
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);

	for (char **line = lines; *line; line++) {
		const char *colon = strchr(*line, ':');
		g_autofree char *name =
			colon ? g_strdelimit(g_strndup(colon + 1, strcspn(colon + 1, " \t")), "/", ':')
			      : NULL;

		EACH (struct event_facts, event, events) {
			if (g_strcmp0(name, event->name) != 0)
				continue;

			/* Several sites can share one event, and then share no way to fetch its fields. */
			char *joined =
				event->probe ? g_strconcat("several ", event->probe, NULL) : g_strdup(*line);

			g_free(event->probe);
			event->probe = joined;
		}
	}
}

/* The profiles give an event's name without its system, so namesakes add up. That errs towards doubt. */
static struct probe_profile find_profile(const char *profile, const char *event)
{
	g_autofree char *name = g_strdup_printf(" %s ", bare_name(event));
	struct probe_profile sum = { 0 };

	for (char *at = (char *)profile; at && (at = strstr(at, name));) {
		sum.hits += g_ascii_strtoll(at + strlen(name), &at, 10);
		sum.misses += *at == ' ' ? g_ascii_strtoll(at, &at, 10) : 0;
	}
	return sum;
}

static enum probe_kind kind_of(const struct event_facts *event)
{
	return event->probe ? probe_site(event->probe).kind : PROBE_OTHER;
}

GArray *read_probe_profiles(const GArray *events)
{
	g_autofree char *kernel = tracefs_read(NULL, "kprobe_profile");
	g_autofree char *user = tracefs_read(NULL, "uprobe_profile");
	GArray *profiles = NULL;

	EACH (struct event_facts, event, events) {
		enum probe_kind kind = kind_of(event);

		*APPEND(profiles, struct probe_profile) = find_profile(kind == PROBE_KERNEL ? kernel
		                                                       : kind == PROBE_USER ? user
		                                                                            : NULL,
		                                                       event->name);
	}
	return profiles;
}

void compare_probe_profiles(GArray *events, const GArray *before, const int64_t *witnessed)
{
	g_autoptr(GArray) after = read_probe_profiles(events);

	for (size_t i = 0; i < length(events); i++) {
		const struct probe_profile *old = AT(before, struct probe_profile, i),
					   *new = AT(after, struct probe_profile, i);
		struct event_facts *event = AT(events, struct event_facts, i);

		event->probe_misses = positive(new->misses - old->misses);
		if (kind_of(event) == PROBE_USER && !event->unwitnessed &&
		    !witnessed[i] != (new->hits == old->hits))
			event->unwitnessed = g_strdup("its file was replaced since the probe was defined, or "
			                              "the probe was disabled");
	}
}
