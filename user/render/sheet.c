#include "render/sheet.h"

#include <string.h>

#include "render/plot.h"

#define MOST_COLUMNS 12
#define SHORTEST_BAR 8
#define LONGEST_BAR 30

struct sheet_row {
	char **cells;
	double good, bad;
};

static void say_paragraph(struct terminal terminal, enum colour colour, const char *text)
{
	while (*text) {
		size_t size = strlen(text);
		const char *space = size > SCREEN_WIDTH ? memrchr(text, ' ', SCREEN_WIDTH + 1) : NULL;

		say(terminal, colour, "%.*s", (int)(space ? (size_t)(space - text) : size), text);
		newline(terminal);
		text = space ? space + 1 : "";
	}
}

void sheet_headline(struct sheet *sheet, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	if (sheet->page)
		html_headline(sheet->page, TONE_PLAIN, NULL, "%s", text);
	else
		say_paragraph(sheet->terminal, BOLD, text);
}

void sheet_heading(struct sheet *sheet, const char *title)
{
	if (sheet->page)
		html_heading(sheet->page, title);
}

void sheet_paragraph(struct sheet *sheet, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	if (sheet->page) {
		html_paragraph(sheet->page, "%s", text);
		return;
	}
	newline(sheet->terminal);
	say_paragraph(sheet->terminal, PLAIN, text);
}

void sheet_findings(struct sheet *sheet, const GArray *findings)
{
	if (sheet->page) {
		html_findings(sheet->page, findings);
	} else if (findings) {
		newline(sheet->terminal);
		render_findings(sheet->terminal, findings);
	}
}

void sheet_table(struct sheet *sheet, const char *const *titles)
{
	if (sheet->page)
		html_table(sheet->page, titles);
	else
		sheet_row(sheet, 0, 0, titles);
}

void sheet_row(struct sheet *sheet, double good, double bad, const char *const *cells)
{
	if (sheet->page)
		html_row(sheet->page, cells);
	else
		*APPEND(sheet->rows, struct sheet_row) =
			(struct sheet_row){ g_strdupv((char **)cells), good, bad };
}

static const char *cell_text(const struct sheet *sheet, const struct sheet_row *row, size_t column)
{
	return row->cells[column] +
	       (row == AT(sheet->rows, struct sheet_row, 0) && *row->cells[column] == '>');
}

void sheet_end_table(struct sheet *sheet)
{
	if (sheet->page)
		return;

	const struct sheet_row *head = AT(sheet->rows, struct sheet_row, 0);
	size_t columns = MIN(g_strv_length(head->cells), MOST_COLUMNS);
	int widths[MOST_COLUMNS] = { 0 }, room = SCREEN_WIDTH;
	double largest = 0;

	EACH (struct sheet_row, row, sheet->rows) {
		largest = fmax(largest, row->good + row->bad);
		for (size_t i = 0; i < columns; i++)
			widths[i] = MAX(widths[i], (int)strlen(cell_text(sheet, row, i)));
	}
	for (size_t i = 0; i < columns; i++)
		room -= widths[i] + 2;
	newline(sheet->terminal);
	EACH (struct sheet_row, row, sheet->rows) {
		for (size_t i = 0; i < columns; i++)
			say(sheet->terminal, row == head ? BOLD : PLAIN, "%s%*s", i ? "  " : "",
			    *head->cells[i] == '>' ? widths[i] : -widths[i], cell_text(sheet, row, i));
		if (row->good + row->bad > 0) {
			say(sheet->terminal, PLAIN, "  ");
			plot_split_bar(sheet->terminal, row->good, row->bad, largest,
			               CLAMP(room, SHORTEST_BAR, LONGEST_BAR));
		}
		newline(sheet->terminal);
	}
	EACH (struct sheet_row, row, sheet->rows)
		g_strfreev(row->cells);
	g_clear_pointer(&sheet->rows, g_array_unref);
}

struct phrase whole_phrase(double value)
{
	return isfinite(value) ? grouped(llround(value)) : (struct phrase){ "-" };
}

struct phrase time_phrase(double ns)
{
	return isfinite(ns) ? duration_phrase(llround(ns)) : whole_phrase(ns);
}

struct phrase percent_phrase(double fraction)
{
	double percent = fabs(100 * fraction);
	struct phrase phrase = { "-" };

	if (isfinite(fraction))
		snprintf(phrase.text, sizeof(phrase.text), "%.*f%%",
		         percent == 0    ? 0
		         : percent < 0.1 ? 3
		         : percent < 10  ? 2
		                         : 1,
		         100 * fraction);
	return phrase;
}

struct phrase estimate_phrase(struct estimate estimate, struct phrase (*figure)(double))
{
	struct phrase phrase = figure(estimate.value);

	if (estimate.low < estimate.high)
		g_snprintf(phrase.text, sizeof(phrase.text), "%s (%s to %s)", figure(estimate.value).text,
		           figure(estimate.low).text, figure(estimate.high).text);
	return phrase;
}
