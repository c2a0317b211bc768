#include "cli/trace_cmd.h"

#include <getopt.h>
#include <string.h>

/* As trace-cmd-record(1) has them. Only which of them take an argument matters. */
#define SHORT_OPTIONS "+:ae:f:FA:p:cC:dDGo:O:s:r:V:vg:l:n:P:N:tb:R:B:kKsSiTm:M:H:q"

static const struct option long_options[] = {
	{ "module", required_argument },         { "user", required_argument },
	{ "cmdlines-size", required_argument },  { "max-graph-depth", required_argument },
	{ "tsync-interval", required_argument }, { "compression", required_argument },
	{ "file-version", required_argument },   { "name", required_argument },
	{ "ts-offset", required_argument },      { 0 },
};

static bool records(char **command)
{
	g_autofree char *program = g_path_get_basename(command[0]);

	return strcmp(program, "trace-cmd") == 0 && command[1] &&
	       g_strv_contains((const char *[]){ "record", "start", "stream", "profile", "set", NULL },
	                       command[1]);
}

/*
 * In trace-cmd, -B applies to the events after it. Without a choice by the user, the first event's instance
 * is watched.
 */
void learn_from_trace_cmd(struct plan *plan)
{
	if (!plan->command || !records(plan->command))
		return;

	char **arguments = plan->command + 1;
	const char *instance = NULL;
	bool chosen = plan->instance, excluding = false, ours = false, named = plan->selectors;

	optind = opterr = 0;
	for (int key; (key = getopt_long((int)g_strv_length(arguments), arguments, SHORT_OPTIONS,
	                                 long_options, NULL)) != -1;) {
		if (key == 'B') {
			instance = optarg;
			excluding = false;
		} else if (key == 'v') {
			excluding = true;
		} else if (key == 'e' || key == 'p') {
			plan->instance = chosen ? plan->instance : instance;
			chosen = true;
			ours = key == 'e' && !named && g_strcmp0(instance, plan->instance) == 0;
			if (ours)
				*APPEND(plan->selectors, struct selector) =
					(struct selector){ optarg, NULL, excluding, .optional = true };
		} else if (key == 'f' && ours) {
			LAST(plan->selectors, struct selector)->filter = optarg;
		}
	}
}
