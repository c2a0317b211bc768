/* Paragraphs and tables that are written once, for the terminal and for a page alike. */
#pragma once

#include "analysis/statistics.h"
#include "base/text.h"
#include "render/html.h"
#include "render/terminal.h"

/* It goes to the page if there is one, and otherwise to the terminal. */
struct sheet {
	struct terminal terminal;
	struct html_page *page;
	GArray *rows;
};

void sheet_headline(struct sheet *sheet, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Only a page shows it. */
void sheet_heading(struct sheet *sheet, const char *title);
void sheet_paragraph(struct sheet *sheet, const char *format, ...) G_GNUC_PRINTF(2, 3);
void sheet_findings(struct sheet *sheet, const GArray *findings);

/* As html_table and html_row. On the terminal a row ends with a bar, of what is `good` and then `bad`. */
void sheet_table(struct sheet *sheet, const char *const *titles);
void sheet_row(struct sheet *sheet, double good, double bad, const char *const *cells);
void sheet_end_table(struct sheet *sheet);
#define SHEET_TABLE(sheet, ...) sheet_table(sheet, (const char *const[]){ __VA_ARGS__, NULL })
#define SHEET_PLOT(sheet, good, bad, ...) \
	sheet_row(sheet, good, bad, (const char *const[]){ __VA_ARGS__, NULL })
#define SHEET_ROW(sheet, ...) SHEET_PLOT(sheet, 0, 0, __VA_ARGS__)

/* Each gives "-" for NAN. */
struct phrase whole_phrase(double value);
struct phrase time_phrase(double ns);
struct phrase percent_phrase(double fraction);
/* "148 (146 to 150)", with each number as `figure` gives it. */
struct phrase estimate_phrase(struct estimate estimate, struct phrase (*figure)(double));
