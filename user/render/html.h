/* Reports as one self-contained page. Whatever text is passed stays text. */
#pragma once

#include "judge/judge.h"

enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_BAD,
	TONE_DOUBT
};

/* What a plot's numbers are, which decides how its axis is labelled. */
enum plot_unit {
	UNIT_COUNT, /* 12, 1.5k, 2M */
	UNIT_NS,    /* 80 ns, 1.5 ms */
	UNIT_PERCENT
};

struct plot_axis {
	const char *label;
	enum plot_unit unit;
	bool logarithmic; /* for lines only; values of 0 or less are drawn at the axis */
};

/* `low` and `high` are NAN for a bar with no interval, and `value` for one that is not known. */
struct plot_bar {
	const char *label;
	double value, low, high;
};

struct plot_point {
	double x, y;
};

struct plot_line {
	const char *label;
	const struct plot_point *points;
	size_t count;
};

/* Buckets are drawn in the order given and equally wide, so their edges may grow by powers of two. */
struct plot_bucket {
	double from, to;
	int64_t count;
};

/* Parts appear in the order of the calls. `command` is the page's title, such as "overhead". */
struct html_page *html_new(const char *command);
/* `word` is the verdict in a word or two, or NULL. */
void html_headline(struct html_page *page, enum tone tone, const char *word, const char *format, ...)
	G_GNUC_PRINTF(4, 5);
void html_heading(struct html_page *page, const char *title);
void html_paragraph(struct html_page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Both lists end with NULL. A column whose title begins with '>' is set flush right. The table lasts until
 * the next part. Rows past MOST_TABLE_ROWS are counted, not shown.
 */
#define MOST_TABLE_ROWS 500
void html_table(struct html_page *page, const char *const *titles);
void html_row(struct html_page *page, const char *const *cells);
#define HTML_TABLE(page, ...) html_table(page, (const char *const[]){ __VA_ARGS__, NULL })
#define HTML_ROW(page, ...) html_row(page, (const char *const[]){ __VA_ARGS__, NULL })

void html_bars(struct html_page *page, struct plot_axis axis, const struct plot_bar *bars, size_t count);
void html_lines(struct html_page *page, struct plot_axis x, struct plot_axis y, const struct plot_line *lines,
                size_t count);
void html_histogram(struct html_page *page, struct plot_axis x, const struct plot_bucket *buckets,
                    size_t count);
/* With their heading; nothing if there are none. */
void html_findings(struct html_page *page, const GArray *findings);

/* Writes the page and frees it. */
bool html_save(struct html_page *page, const char *path, GError **error);
/* For a command that runs long before it saves: whether `path` could be written. It changes nothing. */
bool html_can_save(const char *path, GError **error);
