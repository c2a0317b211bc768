/* Bars, lines and histograms, as SVG. Series differ in their dashes and markers as well as in colour. */
#include "render/html_page.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define WIDTH 960.0
#define HEIGHT 300.0
#define LEFT 76.0
#define RIGHT 30.0
#define TOP 28.0
#define BOTTOM 46.0
#define BAR_PITCH 26.0
#define BAR_LABELS 290.0
#define BAR_VALUES 210.0
#define LONGEST_BAR_LABEL 38
#define MOST_BARS 60
#define MOST_POINTS 1000
#define MOST_MARKERS 60
#define MOST_TICKS 12
#define STYLES 4

static struct phrase value_phrase(enum plot_unit unit, double value)
{
	static const char *const suffixes[][4] = { [UNIT_COUNT] = { "", "k", "M", "G" },
		                                   [UNIT_NS] = { " ns", " µs", " ms", " s" },
		                                   [UNIT_PERCENT] = { "%" } };
	struct phrase phrase;
	int step = 0;

	for (; fabs(value) >= 999.5 && step < 3 && unit != UNIT_PERCENT; step++)
		value /= 1000;
	snprintf(phrase.text, sizeof(phrase.text), "%.*g%s", fabs(value) >= 999.5 ? 9 : 3, value + 0.0,
	         suffixes[unit][step]);
	return phrase;
}

/* Values, and the pixels that they span. On a logarithmic axis the values are powers of ten. */
struct scale {
	struct plot_axis axis;
	double least, most, step;
	double start, end;
};

static struct scale scale_new(struct plot_axis axis, double start, double end)
{
	return (struct scale){
		axis, axis.logarithmic ? INFINITY : 0, axis.logarithmic ? -INFINITY : 0, 1, start, end
	};
}

static void scale_include(struct scale *scale, double value)
{
	value = scale->axis.logarithmic ? log10(value) : value;
	if (isfinite(value)) {
		scale->least = fmin(scale->least, value);
		scale->most = fmax(scale->most, value);
	}
}

static void scale_round(struct scale *scale)
{
	if (!(scale->least < scale->most)) {
		scale->least = isfinite(scale->least) ? scale->least : 0;
		scale->most = scale->least + 1;
	}

	double rough = (scale->most - scale->least) / 6, power = pow(10, floor(log10(rough)));

	scale->step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
	scale->step = scale->axis.logarithmic ? ceil(scale->step) : scale->step;
	scale->least = floor(scale->least / scale->step) * scale->step;
	scale->most = ceil(scale->most / scale->step) * scale->step;
}

static double place(const struct scale *scale, double value)
{
	value = fmax(scale->axis.logarithmic ? log10(value) : value, scale->least);
	return scale->start +
	       (scale->end - scale->start) * (value - scale->least) / (scale->most - scale->least);
}

static void put_label(GString *svg, double x, double y, const char *anchor, const char *text)
{
	g_string_append_printf(svg, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
	html_text(svg, text ?: "");
	g_string_append(svg, "</text>");
}

/* Grid lines run from `near` to `far`, and the labels stand by `near`. */
static void put_axis(GString *svg, const struct scale *scale, bool upright, double near, double far)
{
	for (int i = 0; i <= MOST_TICKS && scale->least + (i - 0.5) * scale->step < scale->most; i++) {
		double tick = scale->least + i * scale->step,
		       value = scale->axis.logarithmic ? pow(10, tick) : tick;
		double at = place(scale, value);

		g_string_append_printf(svg, "<path class=\"grid\" d=\"M%.1f %.1f%c%.1f\"/>",
		                       upright ? near : at, upright ? at : near, upright ? 'H' : 'V', far);
		put_label(svg, upright ? near - 8 : at, upright ? at + 4 : near + 18,
		          upright ? "end" : "middle", value_phrase(scale->axis.unit, value).text);
	}
	if (upright)
		put_label(svg, 4, 13, "start", scale->axis.label);
	else
		put_label(svg, (scale->start + scale->end) / 2, near + 38, "middle", scale->axis.label);
}

static GString *begin_plot(struct html_page *page, double height, const char *label)
{
	GString *svg = html_part(page);

	g_string_append_printf(svg,
	                       "<svg class=\"plot\" viewBox=\"0 0 %.0f %.0f\" role=\"img\" aria-label=\"",
	                       WIDTH, height);
	html_text(svg, label ?: "plot");
	return g_string_append(svg, "\">");
}

static void put_bar(GString *svg, const struct scale *scale, const struct plot_bar *bar, double y)
{
	enum plot_unit unit = scale->axis.unit;
	size_t size = strlen(bar->label);
	g_autofree char *label = size > LONGEST_BAR_LABEL
	                                 ? g_strconcat("…", bar->label + size - LONGEST_BAR_LABEL, NULL)
	                                 : g_strdup(bar->label);
	g_autoptr(GString) figures =
		g_string_new(isfinite(bar->value) ? value_phrase(unit, bar->value).text : "not known");

	put_label(svg, BAR_LABELS - 10, y + 4, "end", label);
	if (isfinite(bar->value))
		g_string_append_printf(svg, "<path class=\"bar\" d=\"M%.1f %.1fH%.1fv16H%.1fz\"/>",
		                       place(scale, 0), y - 8, place(scale, bar->value), place(scale, 0));
	if (isfinite(bar->low) && isfinite(bar->high)) {
		g_string_append_printf(svg, "<path class=\"whisker\" d=\"M%.1f %.1fv10m0 -5H%.1fm0 -5v10\"/>",
		                       place(scale, bar->low), y - 5, place(scale, bar->high));
		g_string_append_printf(figures, " (%s to %s)", value_phrase(unit, bar->low).text,
		                       value_phrase(unit, bar->high).text);
	}
	put_label(svg, WIDTH - BAR_VALUES + 12, y + 4, "start", figures->str);
}

void html_bars(struct html_page *page, struct plot_axis axis, const struct plot_bar *bars, size_t count)
{
	size_t shown = MIN(count, MOST_BARS);
	double base = (double)shown * BAR_PITCH + 4;

	if (!count)
		return;
	axis.logarithmic = false;

	struct scale scale = scale_new(axis, BAR_LABELS, WIDTH - BAR_VALUES);
	GString *svg = begin_plot(page, base + BOTTOM, axis.label);

	for (size_t i = 0; i < shown; i++) {
		scale_include(&scale, bars[i].value);
		scale_include(&scale, bars[i].low);
		scale_include(&scale, bars[i].high);
	}
	scale_round(&scale);
	put_axis(svg, &scale, false, base, 0);
	for (size_t i = 0; i < shown; i++)
		put_bar(svg, &scale, &bars[i], ((double)i + 0.5) * BAR_PITCH);
	g_string_append(svg, "</svg>\n");
	if (shown < count)
		html_paragraph(page, "%zu more bars are left out.", count - shown);
}

static void put_marker(GString *svg, size_t style, double x, double y)
{
	static const char *const shapes[STYLES] = { "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-4-4h8v8h-8z",
		                                    "m0-5l5 9h-10z", "m0-5l5 5-5 5-5-5z" };

	g_string_append_printf(svg, "<path class=\"marker\" d=\"M%.1f %.1f%s\"/>", x, y, shapes[style]);
}

static void put_line(GString *svg, const struct scale *x, const struct scale *y, const struct plot_line *line,
                     size_t index)
{
	size_t style = index % STYLES, stride = line->count / MOST_POINTS + 1;
	double key = LEFT + (double)style * 210, key_y = HEIGHT + 10 + 20 * floor((double)index / STYLES);
	char command = 'M';

	g_string_append_printf(svg, "<g class=\"series s%zu\"><path class=\"line\" d=\"M%.1f %.1fh36", style,
	                       key, key_y);
	for (size_t i = 0; i < line->count; i += stride) {
		struct plot_point point = line->points[i];

		if (isfinite(point.x) && isfinite(point.y))
			g_string_append_printf(svg, "%c%.1f %.1f", command, place(x, point.x),
			                       place(y, point.y));
		command = isfinite(point.x) && isfinite(point.y) ? 'L' : 'M';
	}
	g_string_append(svg, "\"/>");
	for (size_t i = 0; i < line->count && line->count <= MOST_MARKERS; i++)
		if (isfinite(line->points[i].x) && isfinite(line->points[i].y))
			put_marker(svg, style, place(x, line->points[i].x), place(y, line->points[i].y));
	put_marker(svg, style, key + 18, key_y);
	put_label(svg, key + 44, key_y + 4, "start", line->label);
	g_string_append(svg, "</g>");
}

void html_lines(struct html_page *page, struct plot_axis x, struct plot_axis y, const struct plot_line *lines,
                size_t count)
{
	struct scale across = scale_new(x, LEFT, WIDTH - RIGHT), up = scale_new(y, HEIGHT - BOTTOM, TOP);
	GString *svg = begin_plot(page, HEIGHT + 4 + 20 * ceil((double)count / STYLES), y.label);

	for (size_t i = 0; i < count; i++)
		for (size_t point = 0; point < lines[i].count; point++) {
			scale_include(&across, lines[i].points[point].x);
			scale_include(&up, lines[i].points[point].y);
		}
	scale_round(&across);
	scale_round(&up);
	put_axis(svg, &across, false, up.start, up.end);
	put_axis(svg, &up, true, across.start, across.end);
	for (size_t i = 0; i < count; i++)
		put_line(svg, &across, &up, &lines[i], i);
	g_string_append(svg, "</svg>\n");
}

void html_histogram(struct html_page *page, struct plot_axis x, const struct plot_bucket *buckets,
                    size_t count)
{
	if (!count)
		return;

	struct scale up = scale_new((struct plot_axis){ "count", UNIT_COUNT }, HEIGHT - BOTTOM, TOP);
	GString *svg = begin_plot(page, HEIGHT, x.label);
	double width = (WIDTH - LEFT - RIGHT) / (double)count;

	scale_include(&up, 5);
	for (size_t i = 0; i < count; i++)
		scale_include(&up, (double)buckets[i].count);
	scale_round(&up);
	put_axis(svg, &up, true, LEFT, WIDTH - RIGHT);
	for (size_t i = 0; i <= count; i += count / MOST_TICKS + 1)
		put_label(svg, LEFT + (double)i * width, up.start + 18, "middle",
		          value_phrase(x.unit, i < count ? buckets[i].from : buckets[i - 1].to).text);
	put_label(svg, (LEFT + WIDTH - RIGHT) / 2, up.start + 38, "middle", x.label);
	for (size_t i = 0; i < count; i++) {
		/* One outlier among millions is what people look for. */
		double left = LEFT + (double)i * width,
		       top = fmin(place(&up, (double)buckets[i].count), up.start - 2);

		if (!buckets[i].count)
			continue;
		g_string_append_printf(svg,
		                       "<path class=\"bar\" d=\"M%.1f %.1fV%.1fh%.1fV%.1fz\"><title>%s to "
		                       "%s: %s</title></path>",
		                       left + width * 0.04, up.start, top, width * 0.92, up.start,
		                       value_phrase(x.unit, buckets[i].from).text,
		                       value_phrase(x.unit, buckets[i].to).text,
		                       grouped(buckets[i].count).text);
		if (width > 36)
			put_label(svg, left + width / 2, top - 5, "middle",
			          value_phrase(UNIT_COUNT, (double)buckets[i].count).text);
	}
	g_string_append(svg, "</svg>\n");
}
