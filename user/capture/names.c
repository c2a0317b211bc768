#include "capture/names.h"

#include <string.h>

#include "capture/bpf.h"
#include "capture/tracefs.h"

#define TRACEPOINT_TYPE "btf_trace_"

/* An instance can have any name, and a shell must not meet odd characters in a completion. */
static void print_name(FILE *out, const char *name)
{
	if (*name && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:")])
		fprintf(out, "%s\n", name);
}

static void print_and_free(FILE *out, char **names)
{
	for (char **name = names; name && *name; name++)
		print_name(out, *name);
	tracefs_list_free(names);
}

static GStrv words_in(const char *file)
{
	g_autofree char *text = tracefs_read(NULL, file);

	return g_strsplit_set(text ?: "", " []\n", 0);
}

static void print_words(FILE *out, const char *file)
{
	g_auto(GStrv) words = words_in(file);

	for (char **word = words; *word; word++)
		print_name(out, *word);
}

static void print_events(FILE *out)
{
	g_auto(GStrv) events = words_in("available_events");

	print_and_free(out, tracefs_event_systems(NULL));
	for (char **event = events; *event; event++) {
		print_name(out, *event);
		if (strchr(*event, ':'))
			print_name(out, strchr(*event, ':') + 1);
	}
}

/*
 * Whoever is typing `sudo tracewitness` cannot read tracefs yet. BTF has the events, without their systems.
 */
static void print_tracepoints(FILE *out)
{
	libbpf_set_print(NULL);

	const struct btf *types = kernel_types();

	for (uint32_t id = 1; types && id < btf__type_cnt(types); id++) {
		const struct btf_type *type = btf__type_by_id(types, id);
		const char *name = btf__name_by_offset(types, type->name_off);

		/* A tracepoint that ends in _tp has no event. */
		if (btf_is_typedef(type) && g_str_has_prefix(name, TRACEPOINT_TYPE) &&
		    !g_str_has_suffix(name, "_tp"))
			print_name(out, name + strlen(TRACEPOINT_TYPE));
	}
}

bool print_kernel_names(FILE *out, const char *kind)
{
	if (!g_strv_contains((const char *[]){ "events", "clocks", "options", "instances", NULL }, kind))
		return false;
	/* libtracefs would mount tracefs for good if it were asked anything now. */
	if (!tracefs_reach(NULL)) {
		if (strcmp(kind, "events") == 0)
			print_tracepoints(out);
	} else if (strcmp(kind, "events") == 0) {
		print_events(out);
	} else if (strcmp(kind, "instances") == 0) {
		print_and_free(out, tracefs_instances(NULL));
	} else {
		print_words(out, strcmp(kind, "clocks") == 0 ? "trace_clock" : "trace_options");
	}
	return true;
}
