#include "render/plot.h"

#include <math.h>

static int cells(double value, double largest, int width)
{
	return value > 0 && largest > 0 ? (int)CLAMP(round(value / largest * width), 1, width) : 0;
}

static void repeat(struct terminal terminal, enum colour colour, char mark, int count)
{
	g_autofree char *marks = g_strnfill(MAX(count, 0), mark);

	if (count > 0)
		say(terminal, colour, "%s", marks);
}

void plot_bar(struct terminal terminal, enum colour colour, double value, double largest, int width)
{
	repeat(terminal, colour, '#', cells(value, largest, width));
	repeat(terminal, PLAIN, ' ', width - cells(value, largest, width));
}

void plot_split_bar(struct terminal terminal, double good, double bad, double largest, int width)
{
	int bad_cells = cells(bad, largest, width);
	int good_cells = MIN(cells(good, largest, width), width - bad_cells);

	repeat(terminal, GREEN, '#', good_cells);
	repeat(terminal, RED, 'X', bad_cells);
}

/* On a logarithmic scale, so that a thin tail shows beside the peak. */