/* What `overhead` and `qualify` share: their options, their progress bar and their ways of reporting. */
#pragma once

#include "cli/capture_options.h"
#include "experiment/rig.h"
#include "render/sheet.h"

enum {
	OPTION_SCRATCH = OPTION_AFTER_CAPTURE,
	OPTION_AFTER_EXPERIMENT
};

struct experiment {
	struct plan_request request;
	struct lab lab;
	const char *html;
};

/* A child parser that includes capture_parser. Its input is a struct experiment. */
extern const struct argp experiment_parser;

bool experiment_begin(struct experiment *experiment, GError **error);
/* Call it before printing anything else. */
void erase_progress_bar(void);
void experiment_clear(struct experiment *experiment);
