/* What every text report shares. */
#pragma once

#include <stdio.h>

#include "base/finding.h"

#define SCREEN_WIDTH 100

enum colour {
	PLAIN,
	BOLD,
	DIM,
	RED,
	GREEN,
	YELLOW
};

struct terminal {
	FILE *out;
	bool colour;
};

struct terminal terminal_for(FILE *out);
/* Whatever the arguments hold stays text. Only newline() ends a line. */
void say(struct terminal terminal, enum colour colour, const char *format, ...) G_GNUC_PRINTF(3, 4);
void newline(struct terminal terminal);
/* Findings are alike if they have one code and one severity. */
gboolean findings_alike(const void *left, const void *right);
GPtrArray *first_of_each_kind(const GArray *findings);
/* The first finding of each code, with a count of the rest. */
void render_findings(struct terminal terminal, const GArray *findings);
