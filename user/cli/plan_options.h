/* The options of every command that watches events during a COMMAND or a duration. */
#pragma once

#include "capture/plan.h"
#include "cli/cli.h"

enum {
	OPTION_DURATION = OPTION_FIRST_OWN,
	OPTION_USER,
	OPTION_AFTER_PLAN
};

struct plan_request {
	struct plan plan;
	bool excluding;
};

/* A child parser, whose input is a struct plan_request. Parse with ARGP_IN_ORDER. */
extern const struct argp plan_parser;

void plan_request_clear(struct plan_request *request);
#define auto_plan_request __attribute__((cleanup(plan_request_clear))) struct plan_request
