/* The options of the commands that read a stored trace. */
#pragma once

#include "cli/cli.h"
#include "examine/examine.h"

struct stored_request {
	struct examine_request trace;
	const char *html;
	bool json;
};

/*
 * A child parser for BUNDLE|FILE, --from, --to, --trace, -B, --json and --html. Its input is a
 * stored_request.
 */
extern const struct argp stored_options;

/* Refuses a file to write that cannot be written, or that is a trace. `path` may be NULL. */
void check_output(const struct argp_state *state, const struct stored_request *request, const char *flag,
                  const char *path);
/* By the report's verdict, and these findings. */
enum exit_status report_status(const struct report *report, const GArray *findings);
