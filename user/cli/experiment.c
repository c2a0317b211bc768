#include "cli/experiment.h"

#include <unistd.h>

#include "capture/host.h"
#include "render/plot.h"

#define BAR_WIDTH 30
#define REDRAW_NS (100 * NS_PER_MS)

static const struct argp_option options[] = {
	{ "scratch", OPTION_SCRATCH, "DIR", 0,
	  "Spool the records on this disk, and keep none (default: TMPDIR)" },
	HTML_OPTION,
	{ 0 },
};

static bool bar_is_drawn;
static int64_t drawn_at;

static void draw_progress(const char *stage, int64_t done, int64_t total)
{
	struct terminal terminal = terminal_for(stderr);

	if (!isatty(STDERR_FILENO) || !total || monotonic_ns() - drawn_at < REDRAW_NS)
		return;
	drawn_at = monotonic_ns();
	say(terminal, PLAIN, "[");
	plot_bar(terminal, PLAIN, (double)done, (double)total, BAR_WIDTH);
	fprintf(stderr, "] %3.0f%% %s\033[K\r", 100.0 * (double)done / (double)total, stage);
	bar_is_drawn = true;
}

void erase_progress_bar(void)
{
	if (bar_is_drawn)
		fputs("\r\033[K", stderr);
	bar_is_drawn = false;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct experiment *experiment = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &experiment->request;
		experiment->lab = (struct lab){ .progress = draw_progress, .signals = -1 };
		return 0;
	case OPTION_SCRATCH:
		if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
			refuse(state, "--scratch takes a folder that exists, not \"%s\"", argument);
		experiment->lab.scratch = argument;
		return 0;
	case OPTION_HTML:
		experiment->html = argument;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child children[] = { { &capture_parser }, { 0 } };
const struct argp experiment_parser = { options, parse_option, .children = children };

bool experiment_begin(struct experiment *experiment, GError **error)
{
	return (!experiment->html || html_can_save(experiment->html, error)) &&
	       lab_open(&experiment->lab, &experiment->request.plan, error);
}

void experiment_clear(struct experiment *experiment)
{
	lab_close(&experiment->lab);
	plan_request_clear(&experiment->request);
}
