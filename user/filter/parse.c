#include "filter/parse.h"

#include <errno.h>
#include <string.h>

#define LONGEST_NUMBER 23

struct parser {
	struct filter *filter;
	const char *text;
	size_t at;
	struct filter_fault *fault;
};

const char *comparison_text(enum comparison comparison)
{
	return (const char *[]){ "~", "!=", "==", "<=", "<", ">=", ">", "&" }[comparison];
}

char *filter_stretch(const struct filter *filter, struct stretch stretch)
{
	return g_strndup(filter->text + stretch.start, stretch.end - stretch.start);
}

static bool refuse(struct parser *parser, size_t position, const char *format, ...) G_GNUC_PRINTF(3, 4);
static bool refuse(struct parser *parser, size_t position, const char *format, ...)
{
	parser->fault->position = position;
	parser->fault->reason = FORMATTED(format);
	return false;
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->text + parser->at, " \t\n\v\f\r");
	return parser->text[parser->at];
}

static bool skip(struct parser *parser, const char *word)
{
	bool present = strncmp(parser->text + parser->at, word, strlen(word)) == 0;

	parser->at += present ? strlen(word) : 0;
	return present;
}

static bool read_cpu(const char **text, int cpu_count, guint64 *cpu)
{
	const char *start = *text;

	*cpu = **text == 'N' ? (guint64)cpu_count - 1 : g_ascii_strtoull(start, (char **)text, 10);
	*text += *start == 'N';
	return *start == 'N' || g_ascii_isdigit(*start);
}

static bool read_cpu_after(const char **text, char separator, int cpu_count, guint64 *cpu)
{
	if (**text != separator)
		return false;
	++*text;
	return read_cpu(text, cpu_count, cpu);
}

/* first[-last[:used/group]], where N is the last CPU; or all. */
bool parse_filter_cpus(const char *list, int cpu_count, struct cpu_set *cpus)
{
	memset(cpus, 0, sizeof(*cpus));
	for (const char *at = list; *(at += strspn(at, ", \t"));) {
		guint64 first = 0, last = cpu_count - 1, used = 1, group = 1;
		bool read = true;

		if (g_ascii_strncasecmp(at, "all", 3) == 0) {
			at += 3;
		} else {
			read = read_cpu(&at, cpu_count, &first);
			last = first;
			read = read && (*at != '-' || read_cpu_after(&at, '-', cpu_count, &last));
		}
		if (!read || (*at == ':' && !(read_cpu_after(&at, ':', cpu_count, &used) &&
		                              read_cpu_after(&at, '/', cpu_count, &group))))
			return false;
		if (!strchr(", \t", *at) || first > last || last >= (guint64)MIN(cpu_count, MOST_CPUS) ||
		    !group || used > group)
			return false;
		for (guint64 cpu = first; cpu <= last; cpu++)
			cpus->has[cpu] |= (cpu - first) % group < used;
	}
	return true;
}

static bool parse_cpus(struct parser *parser, struct node *test)
{
	const char *brace = strchr(parser->text + parser->at, '}');

	if (is_string(test->field) ||
	    (test->comparison != IS_EQUAL && test->comparison != IS_NOT && test->comparison != HAS_BITS))
		return refuse(parser, parser->at, "CPUS{} goes with ==, != or &, on a number or a CPU mask");
	if (!skip(parser, "{") || !brace)
		return refuse(parser, parser->at, "CPUS needs its list in braces");
	test->operand_kind = OPERAND_CPUS;
	test->operand = (struct stretch){ parser->at, brace - parser->text };
	parser->at = test->operand.end + 1;

	g_autofree char *list = filter_stretch(parser->filter, test->operand);
	g_autofree struct cpu_set *cpus = g_new(struct cpu_set, 1);

	return (*list && parse_filter_cpus(list, parser->filter->cpu_count, cpus)) ||
	       refuse(parser, test->operand.start, "this is no list of CPUs from 0 to %d",
	              parser->filter->cpu_count - 1);
}

static bool parse_text(struct parser *parser, struct node *test)
{
	const char *closing = strchr(parser->text + parser->at + 1, parser->text[parser->at]);

	if (!is_string(test->field))
		return refuse(parser, parser->at, "%s is a number (%s), so it takes no quotes",
		              test->field->name, test->field->declared);
	if (test->comparison > IS_EQUAL)
		return refuse(parser, parser->at, "a string goes with ==, != or ~");
	if (!closing)
		return refuse(parser, parser->at, "this quote is never closed");
	test->operand_kind = OPERAND_TEXT;
	test->operand = (struct stretch){ parser->at + 1, closing - parser->text };
	parser->at = test->operand.end + 1;
	return test->operand.end - test->operand.start <= LONGEST_OPERAND ||
	       refuse(parser, test->operand.start, "the kernel takes strings of up to %d bytes",
	              LONGEST_OPERAND);
}

static bool parse_number(struct parser *parser, struct node *test)
{
	bool negative = skip(parser, "-"),
	     is_signed = test->field->is_signed && test->operand_kind == OPERAND_NUMBER;
	const char *digits = parser->text + parser->at;
	char *end;

	while (g_ascii_isalnum(parser->text[parser->at]))
		parser->at++;
	test->operand.end = parser->at;
	errno = 0;
	test->number = g_ascii_strtoull(digits, &end, 0);
	if (errno || !g_ascii_isdigit(*digits) || end != parser->text + parser->at ||
	    parser->at - test->operand.start > LONGEST_NUMBER ||
	    (is_signed && test->number > (uint64_t)INT64_MAX + negative))
		return refuse(parser, test->operand.start, "this is no number that fits in 64 bits");
	if (negative && !is_signed)
		return refuse(parser, test->operand.start,
		              "%s is unsigned to the kernel; write the bits in hexadecimal",
		              test->field->name);
	test->number = negative ? -test->number : test->number;
	return true;
}

/* The kernel takes everything up to the next space for the name, even a closing parenthesis. */
static bool parse_function(struct parser *parser, struct node *test)
{
	test->operand_kind = OPERAND_FUNCTION;
	if (test->field->size != sizeof(long) || test->field->generic ||
	    (test->comparison != IS_EQUAL && test->comparison != IS_NOT))
		return refuse(parser, parser->at,
		              ".function goes with == or !=, on a field that holds an address");
	if (g_ascii_isdigit(peek(parser)))
		return parse_number(parser, test);
	test->operand.end = parser->at += strcspn(parser->text + parser->at, " \t\n\v\f\r");
	return !strpbrk(parser->text + test->operand.start, "()&|") ||
	       strpbrk(parser->text + test->operand.start, "()&|") >= parser->text + parser->at ||
	       refuse(parser, test->operand.start, "the kernel needs a space after a function's name");
}

static bool parse_operand(struct parser *parser, struct node *test, bool function)
{
	char first = peek(parser);

	test->operand.start = parser->at;
	if (!first)
		return refuse(parser, parser->at, "a value is missing");
	if (function)
		return parse_function(parser, test);
	if (skip(parser, "CPUS"))
		return parse_cpus(parser, test);
	if (first == '"' || first == '\'')
		return parse_text(parser, test);
	if (is_string(test->field))
		return refuse(parser, parser->at, "%s is a string, so the value needs quotes",
		              test->field->name);
	if (test->comparison == IS_GLOB)
		return refuse(parser, parser->at, "~ is for strings, and %s is a number", test->field->name);
	return parse_number(parser, test);
}

static bool parse_test(struct parser *parser, struct node *test)
{
	test->name.start = parser->at;
	while (g_ascii_isalnum(parser->text[parser->at]) || parser->text[parser->at] == '_')
		parser->at++;
	test->name.end = parser->at;
	if (test->name.end == test->name.start)
		return refuse(parser, parser->at, "a field's name is missing");
	test->field = find_field(parser->filter->fields, parser->text + test->name.start,
	                         test->name.end - test->name.start);
	if (!test->field) {
		parser->fault->unknown_field = filter_stretch(parser->filter, test->name);
		return refuse(parser, test->name.start, "there is no field %s", parser->fault->unknown_field);
	}
	test->user_string = skip(parser, ".ustring");

	bool function = skip(parser, ".function");

	peek(parser);
	for (test->comparison = 0; test->comparison <= HAS_BITS; test->comparison++)
		if (skip(parser, comparison_text(test->comparison)))
			return parse_operand(parser, test, function);
	return refuse(parser, parser->at, "one of == != < <= > >= & ~ is missing");
}

static size_t last_node(const struct parser *parser)
{
	return length(parser->filter->nodes) - 1;
}

static bool parse_chain(struct parser *parser, enum node_kind kind);

/* NOLINTBEGIN(misc-no-recursion): no deeper than the expression is long */
static bool parse_factor(struct parser *parser)
{
	char first = peek(parser);
	struct node node = { .whole.start = parser->at };

	if (first == '(') {
		parser->at++;
		if (!parse_chain(parser, NODE_OR))
			return false;
		if (peek(parser) != ')')
			return parser->text[parser->at]
			               ? refuse(parser, parser->at, "&& or || is missing")
			               : refuse(parser, node.whole.start, "this parenthesis is never closed");
		parser->at++;
		return true;
	}
	if (skip(parser, "!")) {
		if (!parse_factor(parser))
			return false;
		node.kind = NODE_NOT;
		node.left = last_node(parser);
	} else if (!parse_test(parser, &node)) {
		return false;
	}
	node.whole.end = parser->at;
	*APPEND(parser->filter->nodes, struct node) = node;
	return true;
}

static bool parse_chain(struct parser *parser, enum node_kind kind)
{
	size_t start = parser->at, left = SIZE_MAX;

	do {
		if (!(kind == NODE_OR ? parse_chain(parser, NODE_AND) : parse_factor(parser)))
			return false;

		struct node joined = { kind, { start, parser->at }, left, last_node(parser) };

		if (left != SIZE_MAX)
			*APPEND(parser->filter->nodes, struct node) = joined;
		left = last_node(parser);
		peek(parser);
	} while (skip(parser, kind == NODE_OR ? "||" : "&&"));
	return true;
}
/* NOLINTEND(misc-no-recursion) */

bool parse_filter(struct filter *filter, const char *text, GArray *fields, int cpu_count,
                  struct filter_fault *fault)
{
	struct parser parser = { filter, text, 0, fault };

	*filter = (struct filter){ g_strndup(text, strnlen(text, LONGEST_FILTER)), fields, NULL, cpu_count };
	if (text[strlen(filter->text)])
		return refuse(&parser, LONGEST_FILTER, "the kernel takes filters of up to %d bytes",
		              LONGEST_FILTER);
	if (!parse_chain(&parser, NODE_OR))
		return false;
	return !peek(&parser) ||
	       refuse(&parser, parser.at,
	              peek(&parser) == ')' ? "this parenthesis was never opened" : "&& or || is missing");
}

void filter_clear(struct filter *filter)
{
	g_clear_pointer(&filter->text, g_free);
	g_clear_pointer(&filter->fields, g_array_unref);
	g_clear_pointer(&filter->nodes, g_array_unref);
}

void filter_fault_clear(struct filter_fault *fault)
{
	g_clear_pointer(&fault->reason, g_free);
	g_clear_pointer(&fault->unknown_field, g_free);
}
