/* The options of every command that sets up an instance of its own: the scope and the ring. */
#pragma once

#include "cli/plan_options.h"

enum {
	OPTION_MODE = OPTION_AFTER_PLAN,
	OPTION_TOP_LEVEL,
	OPTION_DEPTH,
	OPTION_AFTER_CAPTURE
};

/* A child parser that includes plan_parser, and sets the plan's defaults. */
extern const struct argp capture_parser;

int64_t checked_number(const struct argp_state *state, const char *flag, const char *text, int64_t least,
                       int64_t most);
