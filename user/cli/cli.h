/* What the commands share. */
#pragma once

#include <argp.h>

#include "evidence/bundle.h"

enum exit_status {
	EXIT_PROVEN,
	EXIT_FAULT,
	EXIT_TROUBLE,
	EXIT_UNQUALIFIED
};

enum exit_status run_record(int argc, char **argv);
enum exit_status run_check(int argc, char **argv);
enum exit_status run_filters(int argc, char **argv);
enum exit_status run_watch(int argc, char **argv);
enum exit_status run_overhead(int argc, char **argv);
enum exit_status run_qualify(int argc, char **argv);
enum exit_status run_explain(int argc, char **argv);
enum exit_status run_latency(int argc, char **argv);
enum exit_status run_doctor(int argc, char **argv);

/* Keys of options that have no letter. */
enum {
	OPTION_JSON = 0x100,
	OPTION_HTML,
	OPTION_FIRST_OWN
};

#define JSON_OPTION                                                                   \
	{                                                                             \
		"json", OPTION_JSON, NULL, 0, "Print the report as one JSON document" \
	}

/* Prints the message, and returns EXIT_TROUBLE. */
enum exit_status complain(const GError *error);
void tell(const char *message);
/* Exits with EXIT_TROUBLE. */
_Noreturn void refuse(const struct argp_state *state, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define HTML_OPTION                                                                                \
	{                                                                                          \
		"html", OPTION_HTML, "FILE", 0, "Write the report as one self-contained page, too" \
	}

/* How to show a report. Each path may be NULL. */
struct report_request {
	const char *html, *perfetto;
	bool json, one_line;
};

/* Judges a bundle and prints the report. */
enum exit_status report_on(const struct bundle *bundle, const struct report_request *request);
