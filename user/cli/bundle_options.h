/* The options of the commands that write a bundle and then report on it. */
#pragma once

#include "cli/plan_options.h"

struct bundle_request {
	struct plan *plan;
	struct report_request report;
	char *dated_name;
};

/* A child parser, whose input is a struct bundle_request. */
extern const struct argp bundle_parser;

void bundle_request_clear(struct bundle_request *request);
#define auto_bundle_request __attribute__((cleanup(bundle_request_clear))) struct bundle_request
