#include "render/html_page.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "render/terminal.h"

#define LONGEST_CELL 160
#define LONGEST_TEXT 1200
#define FEWEST_ROWS 20
#define MOST_FINDINGS_ALIKE 100
/* Past the first, texts get shorter; past the second, tables do. */
#define CROWDED (900 * KB)
#define FULL (1500 * KB)

#define EMBED(name, path)                                                            \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path \
	        "\"\n.byte 0\n.popsection");                                         \
	extern const char name[] /* NOLINT(bugprone-macro-parentheses): a declaration */

EMBED(page_style, "user/render/page.css");
EMBED(timeline_script, "user/render/timeline.js");

static void put_escaped(GString *markup, const char *text, size_t longest)
{
	g_autofree char *start = g_strndup(text, longest), *safe = printable(start);
	g_autofree char *escaped = g_markup_escape_text(safe, -1);

	g_string_append_printf(markup, "%s%s", escaped, strlen(text) > longest ? "&hellip;" : "");
}

void html_text(GString *markup, const char *text)
{
	put_escaped(markup, text, LONGEST_TEXT);
}

static void put_element(GString *markup, const char *opening, const char *text, const char *closing)
{
	html_text(g_string_append(markup, opening), text);
	g_string_append(markup, closing);
}

struct html_page *html_new(const char *command)
{
	struct html_page *page = g_new0(struct html_page, 1);

	page->body = g_string_new("");
	page->title = g_strconcat("tracewitness ", command, NULL);
	put_element(page->body, "<p class=\"command\">", page->title, "</p>\n");
	return page;
}

GString *html_part(struct html_page *page)
{
	if (!page->flush)
		return page->body;
	g_clear_pointer(&page->flush, g_array_unref);
	g_string_append(page->body, "</tbody></table></div>\n");
	if (page->rows_left_out)
		g_string_append_printf(page->body, "<p>%s more rows are left out; --json has them all.</p>\n",
		                       grouped(page->rows_left_out).text);
	return page->body;
}

void html_headline(struct html_page *page, enum tone tone, const char *word, const char *format, ...)
{
	static const char *const classes[] = { "plain", "good", "bad", "doubt" };
	GString *markup = html_part(page);
	g_autofree char *text = FORMATTED(format), *title = page->title;

	g_string_append_printf(markup, "<h1 class=\"%s\">", classes[tone]);
	if (word)
		put_element(markup, "<strong>", word, "</strong> ");
	put_element(markup, "<span>", text, "</span></h1>\n");
	page->title = g_strconcat(title, word ? ": " : NULL, word, NULL);
}

void html_heading(struct html_page *page, const char *title)
{
	put_element(html_part(page), "<h2>", title, "</h2>\n");
}

void html_paragraph(struct html_page *page, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	put_element(html_part(page), "<p>", text, "</p>\n");
}

void html_table(struct html_page *page, const char *const *titles)
{
	GString *markup =
		g_string_append(html_part(page), "<div class=\"table\" tabindex=\"0\"><table><thead><tr>");

	page->rows = page->rows_left_out = 0;
	for (const char *const *title = titles; *title; title++) {
		bool right = *APPEND(page->flush, bool) = **title == '>';

		put_element(markup, right ? "<th class=\"n\">" : "<th>", *title + right, "</th>");
	}
	g_string_append(markup, "</tr></thead><tbody>\n");
}

void html_row(struct html_page *page, const char *const *cells)
{
	if (page->rows == MOST_TABLE_ROWS || (page->body->len > FULL && page->rows >= FEWEST_ROWS)) {
		page->rows_left_out++;
		return;
	}
	page->rows++;
	g_string_append(page->body, "<tr>");
	for (size_t i = 0; i < length(page->flush) && cells[i]; i++) {
		g_string_append(page->body, *AT(page->flush, bool, i) ? "<td class=\"n\">" : "<td>");
		put_escaped(page->body, cells[i], page->body->len < CROWDED ? LONGEST_TEXT : LONGEST_CELL);
		g_string_append(page->body, "</td>");
	}
	g_string_append(page->body, "</tr>\n");
}

static void put_finding(GString *markup, const struct finding *finding, const struct finding *previous)
{
	put_element(markup, "<p>", finding->message, "</p>");
	if (*finding->advice && (!previous || strcmp(finding->advice, previous->advice) != 0))
		put_element(markup, "<p class=\"advice\"><b>Next:</b> ", finding->advice, "</p>");
}

/* The first of its kind, with the others folded away. */
static void put_findings_like(struct html_page *page, const GArray *findings, const struct finding *first)
{
	const struct finding *previous = first;
	int64_t others = -1, shown = 0;

	g_string_append_printf(page->body, "<li class=\"%s\"><b>%s</b> ", severity_name(first->severity),
	                       severity_name(first->severity));
	put_element(page->body, "<code>", first->code, "</code>");
	put_finding(page->body, first, NULL);
	EACH (struct finding, finding, findings)
		others += findings_alike(finding, first);
	if (others)
		g_string_append_printf(page->body, "<details><summary>%s more like this</summary>",
		                       grouped(others).text);
	EACH (struct finding, finding, findings)
		if (finding != first && findings_alike(finding, first) && shown < MOST_FINDINGS_ALIKE &&
		    page->body->len < CROWDED) {
			put_finding(page->body, finding, previous);
			previous = finding;
			shown++;
		}
	g_string_append_printf(page->body, "%s%s</li>\n", shown < others ? "<p>--json has the rest.</p>" : "",
	                       others ? "</details>" : "");
}

void html_findings(struct html_page *page, const GArray *findings)
{
	g_autoptr(GPtrArray) firsts = first_of_each_kind(findings);

	if (!firsts->len)
		return;
	html_heading(page, "Findings");
	g_string_append(page->body, "<ul class=\"findings\">\n");
	for (size_t i = 0; i < firsts->len; i++)
		put_findings_like(page, findings, firsts->pdata[i]);
	g_string_append(page->body, "</ul>\n");
}

/* The policy lets the browser fetch nothing, and run no script but this one. */
static char *script_policy(void)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const uint8_t *)timeline_script, -1);
	g_checksum_get_digest(checksum, digest, &size);

	g_autofree char *encoded = g_base64_encode(digest, size);

	return g_strdup_printf("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'",
	                       encoded);
}

static bool cannot_write(const char *path, GError **error)
{
	return fail_errno(error, "name a file in a folder that you can write to: cannot write %s", path);
}

bool html_save(struct html_page *page, const char *path, GError **error)
{
	g_autofree char *policy = script_policy();
	g_autoptr(GString) whole =
		g_string_new("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");

	g_string_append_printf(whole, "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n",
	                       policy);
	put_element(whole, "<title>", page->title, "</title>\n");
	g_string_append_printf(whole, "<style>%s</style>\n</head>\n<body>\n<main>\n%s</main>\n", page_style,
	                       html_part(page)->str);
	if (page->scripted)
		g_string_append_printf(whole, "<script type=\"module\">%s</script>\n", timeline_script);
	g_string_append(whole, "</body>\n</html>\n");
	g_string_free(page->body, true);
	g_free(page->title);
	g_free(page);

	FILE *out = fopen(path, "we");
	bool written = out && fwrite(whole->str, 1, whole->len, out) == whole->len;

	return (out && fclose(out) == 0 && written) || cannot_write(path, error);
}

bool html_can_save(const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);

	errno = EISDIR;
	if (*path && !g_file_test(path, G_FILE_TEST_IS_DIR) &&
	    (access(path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK | X_OK) == 0)))
		return true;
	return cannot_write(path, error);
}
