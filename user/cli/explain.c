#include <string.h>

#include "base/text.h"
#include "cli/stored.h"
#include "explain/inquire.h"
#include "render/explain.h"
#include "render/html_report.h"

enum {
	OPTION_CPU = OPTION_FIRST_OWN,
	OPTION_PAIR,
	OPTION_KEY,
	OPTION_PRESET
};

struct request {
	struct stored_request stored;
	const char *event;
	struct pair_request pair;
	struct place place;
	int questions;
};

static const struct argp_option options[] = {
	{ "event", 'e', "EVENT", 0, "Is this event present, and if not, can its absence be trusted?" },
	{ "pair", OPTION_PAIR, "BEGIN END", 0, "Which BEGIN has no END, and did it really not complete?" },
	{ "key", OPTION_KEY, "FIELD[=FIELD],...", 0,
	  "The fields that tell which END belongs to which BEGIN" },
	{ "preset", OPTION_PRESET, "NAME", 0, "A pair with its key: " PRESET_NAMES },
	{ "cpu", OPTION_CPU, "N", 0, "Only on this CPU" },
	{ 0 },
};

static void check_request(const struct argp_state *state, const struct request *request)
{
	g_autoptr(GError) error = NULL;

	if (request->questions != 1)
		refuse(state, "ask one question: --event EVENT, --pair BEGIN END or --preset NAME");
	if (request->event && request->pair.key)
		refuse(state, "--key belongs to --pair, not to --event");
	if (request->event && (!*request->event || strpbrk(request->event, "*?[, ")))
		refuse(state, "\"%s\" is not the name of one event; give one, such as sched:sched_switch",
		       request->event);
	if (!request->event && !check_pair_request(&request->pair, &error))
		refuse(state, "%s", error->message);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct request *request = state->input;

	request->questions += key == 'e' || key == OPTION_PAIR || key == OPTION_PRESET;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->stored;
		return 0;
	case 'e':
		request->event = argument;
		return 0;
	case OPTION_PAIR:
		if (state->next == state->argc || *state->argv[state->next] == '-')
			refuse(state, "--pair takes two events, such as block_rq_issue block_rq_complete");
		request->pair.begin = argument;
		request->pair.end = state->argv[state->next++];
		return 0;
	case OPTION_KEY:
		if (request->pair.key)
			refuse(state, "give --key once, with commas between the fields");
		request->pair.key = argument;
		return 0;
	case OPTION_PRESET:
		request->pair.preset = argument;
		return 0;
	case OPTION_CPU:
		if (!g_ascii_string_to_signed(argument, 10, 0, MOST_CPUS - 1, &request->place.cpu, NULL))
			refuse(state, "\"%s\" is no CPU; give one number", argument);
		return 0;
	case ARGP_KEY_END:
		check_request(state, request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool answer_event(const struct request *request, const struct examination *examination,
                         struct html_page *page, GError **error)
{
	auto_absence absence = { 0 };

	if (!inquire_absence(examination, request->event, request->place, &absence, error))
		return false;
	if (request->stored.json)
		render_absence_json(stdout, &absence);
	else
		render_absence_text(terminal_for(stdout), &absence);
	if (page)
		render_absence_html(page, &absence);
	return true;
}

static bool answer_pair(const struct request *request, const struct examination *examination,
                        struct html_page *page, GError **error)
{
	auto_pair_inquiry inquiry = { 0 };

	if (!inquire_pairs(examination, &request->pair, request->place, &inquiry, error))
		return false;
	if (request->stored.json)
		render_pairing_json(stdout, &inquiry.pairing);
	else
		render_pairing_text(terminal_for(stdout), &inquiry.pairing);
	if (page)
		render_pairing_html(page, &inquiry.pairing);
	return true;
}

enum exit_status run_explain(int argc, char **argv)
{
	const struct argp parser = {
		options, parse_option, "BUNDLE|FILE",
		"This event is not in the trace: did it really not happen? Needs no root.",
		(const struct argp_child[]){ { &stored_options }, { 0 } }
	};
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };
	struct request request = { .place.cpu = ANY_CPUS };

	argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request);

	struct examine_request judged = request.stored.trace;

	/* --from and --to choose the begins; their ends may come at any time after. */
	if (!request.event)
		judged.from = judged.to = NULL;
	if (!examine(&judged, &examination, &error) ||
	    !asked_range(&examination.report, &request.stored.trace, &request.place.asked, &error))
		return complain(error);

	struct html_page *page = request.stored.html ? html_new("explain") : NULL;

	if (!(request.event ? answer_event : answer_pair)(&request, &examination, page, &error) ||
	    (page &&
	     (!html_timeline(page, &examination, &error) || !html_save(page, request.stored.html, &error))))
		return complain(error);
	return EXIT_PROVEN;
}
