/* The page's size and markup. tests/live/page.c opens it in a browser. */
#include "unit/foreign.h"

#include <math.h>

#include "render/html_report.h"

static char *saved(struct html_page *page)
{
	const char *path = file_of_text("");
	char *markup;

	expect(html_save(page, path, NULL) && g_file_get_contents(path, &markup, NULL, NULL), "not saved");
	return markup;
}

TEST(a_page_of_many_cpus_gaps_and_long_names_stays_small)
{
	g_autoptr(GString) lines = g_string_new("");
	g_autofree char *name = g_strnfill(190, '"');
	auto_examination examination = { 0 };
	struct html_page *page = html_new("check");

	for (int i = 0; i < 600 * 40; i++)
		g_string_append_printf(lines, "a-1 [%03d] %d.000000: %s%d:\n", i % 600, i, name, i % 700);
	for (int i = 0; i < 600 * 40; i++)
		g_string_append_printf(
			lines, "CPU:%d [LOST 123456789 EVENTS]\na-1 [%d] %d.0: e:\na-1 [%d] %d.5: e:\n",
			i % 600, i % 600, 30000 + i, i % 600, 30000 + i);
	expect(examine(&(struct examine_request){ file_of_text(lines->str) }, &examination, NULL) &&
	               html_report(page, &examination, "", NULL),
	       "refused");

	g_autofree char *markup = saved(page);

	expect(strlen(markup) < 2000000, "%zu bytes", strlen(markup));
	expect(strstr(markup, "344 more CPUs") && strstr(markup, "201 more rows"),
	       "it does not say what it leaves out");
}

TEST(the_timeline_counts_every_record_once)
{
	auto_examination examination = { 0 };
	struct html_page *page = html_new("check");
	int64_t sum = 0;
	json_t *count;
	size_t i;

	expect(examine(&(struct examine_request){ file_of_form(
			       &(struct made_form){ 7, 8, false, "zstd", true }) },
	               &examination, NULL) &&
	               html_timeline(page, &examination, NULL),
	       "refused");

	g_autofree char *markup = saved(page);
	g_autoptr(json_t) data =
		json_loads(strchr(strstr(markup, "id=\"timeline-data\""), '{'), JSON_DISABLE_EOF_CHECK, NULL);

	json_array_foreach (member(data, "lanes.1.counts"), i, count)
		sum += json_integer_value(count);
	expect_equal(sum, 2 * MADE_RECORDS);
}

TEST(plots_bear_any_numbers_and_any_text)
{
	static const char hostile[] = "\"></svg><script>&\xff\n";
	const struct plot_axis axis = { hostile, UNIT_NS }, logarithmic = { hostile, UNIT_COUNT, true };
	const struct plot_point points[] = { { 0, -5 }, { 1e3, NAN }, { 1e9, 1e18 } };
	struct html_page *page = html_new(hostile);

	html_headline(page, TONE_BAD, hostile, "%s", hostile);
	HTML_TABLE(page, hostile);
	HTML_ROW(page, hostile);
	html_bars(page, axis,
	          (struct plot_bar[]){
			  { hostile, 1500, 1000, 2000 }, { "", NAN, NAN, NAN }, { "", -3, -INFINITY, 0 } },
	          3);
	html_lines(page, logarithmic, axis, (struct plot_line[]){ { hostile, points, 3 }, { "none" } }, 2);
	html_lines(page, logarithmic, logarithmic, (struct plot_line[]){ { "one", points, 1 } }, 1);
	html_histogram(page, axis, (struct plot_bucket[]){ { 0, 1 }, { 1, 2, INT64_MAX } }, 2);

	g_autofree char *markup = saved(page);
	const char *body = strstr(markup, "<body>");

	expect(!strstr(markup, "<script") && g_utf8_validate(markup, -1, NULL), "text became markup");
	expect(!strstr(body, "nan") && !strstr(body, "inf"), "%s", body);
	expect(strstr(body, "1.5 µs (1 µs to 2 µs)") && strstr(body, "not known"), "%s", body);
}
