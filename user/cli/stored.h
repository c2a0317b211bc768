/* The options of the commands that read a stored trace. */
#pragma once

#include "cli/cli.h"
#include "trace/examine.h"

struct stored_request {
	struct examine_request trace;
	const char *html;
	bool json;
};

/* A child parser for BUNDLE|FILE, --from, --to, --trace, -B, --json and --html. Its input is a
 * stored_request. */
extern const struct argp stored_options;
