#include "render/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define INDENT "    "

struct terminal terminal_for(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR");

	return (struct terminal){ out, isatty(fileno(out)) && !(no_colour && *no_colour) &&
		                               g_strcmp0(getenv("TERM"), "dumb") != 0 };
}

void say(struct terminal terminal, enum colour colour, const char *format, ...)
{
	static const char *const codes[] = { "0", "1", "2", "1;31", "1;32", "1;33" };
	g_autofree char *text = FORMATTED(format);
	g_autofree char *safe = printable(text);

	if (terminal.colour && colour != PLAIN)
		fprintf(terminal.out, "\033[%sm%s\033[0m", codes[colour], safe);
	else
		fputs(safe, terminal.out);
}

void newline(struct terminal terminal)
{
	fputc('\n', terminal.out);
}

static void say_wrapped(struct terminal terminal, size_t column, const char *text)
{
	/* A command stays on one line, to be copied. */
	g_auto(GStrv) words = g_strsplit(text, " ", g_str_has_prefix(text, "sudo tracewitness ") ? 1 : 0);

	for (char **word = words; *word; word++) {
		if (column + 1 + strlen(*word) > SCREEN_WIDTH && column >= sizeof(INDENT) &&
		    !strchr(*word, ' ')) {
			fputs("\n" INDENT, terminal.out);
			column = strlen(INDENT);
		}
		say(terminal, PLAIN, " %s", *word);
		column += 1 + strlen(*word);
	}
	newline(terminal);
}

static void render_finding(struct terminal terminal, const struct finding *finding, int64_t others)
{
	static const enum colour colours[] = { RED, YELLOW, DIM };
	g_autofree char *label = g_strdup_printf("%s %s:", severity_name(finding->severity), finding->code);
	g_autofree char *message =
		others ? g_strdup_printf("%s (%s more like this.)", finding->message, grouped(others).text)
		       : g_strdup(finding->message);

	say(terminal, colours[finding->severity], "%s", label);
	say_wrapped(terminal, strlen(label), message);
	if (*finding->advice) {
		say(terminal, BOLD, INDENT " Next:");
		say_wrapped(terminal, strlen(INDENT " Next:"), finding->advice);
	}
}

gboolean findings_alike(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return a->severity == b->severity && strcmp(a->code, b->code) == 0;
}

GPtrArray *first_of_each_kind(const GArray *findings)
{
	GPtrArray *firsts = g_ptr_array_new();

	EACH (struct finding, finding, findings)
		if (!g_ptr_array_find_with_equal_func(firsts, finding, findings_alike, NULL))
			g_ptr_array_add(firsts, finding);
	return firsts;
}

void render_findings(struct terminal terminal, const GArray *findings)
{
	g_autoptr(GPtrArray) firsts = first_of_each_kind(findings);

	for (size_t i = 0; i < firsts->len; i++) {
		int64_t others = -1;

		EACH (struct finding, other, findings)
			others += findings_alike(firsts->pdata[i], other);
		render_finding(terminal, firsts->pdata[i], others);
	}
}
