/* What the files that write a page's markup share. */
#pragma once

#include "render/html.h"

struct html_page {
	GString *body;
	char *title;
	bool scripted; /* it has a timeline */
	GArray *flush; /* bool, for each column of the open table */
	int64_t rows, rows_left_out;
};

/* Ends the open table, and gives the markup to add to. */
GString *html_part(struct html_page *page);
/* Escapes it, and shortens it if it is very long. */
void html_text(GString *markup, const char *text);
