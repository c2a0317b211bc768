#include "filter/lint.h"

#include <string.h>

#include "filter/glob.h"

#define COMM_BYTES 15
#define MOST_SUSPICIONS 8

struct linter {
	const struct filter *filter;
	const char *event;
	struct filter_dialect dialect;
	GArray *suspicions;
};

static void clear_suspicion(void *pointer)
{
	g_free(((struct suspicion *)pointer)->reason);
	g_free(((struct suspicion *)pointer)->corrected);
}

/* Takes over both texts. */
static void suspect(struct linter *linter, char *reason, struct stretch wrong, char *replacement)
{
	const char *text = linter->filter->text;

	*APPEND(linter->suspicions, struct suspicion) =
		(struct suspicion){ reason, g_strdup_printf("%.*s%s%s", (int)wrong.start, text, replacement,
		                                            text + wrong.end) };
	g_free(replacement);
}

/* Newer kernels keep task names in dynamic strings, which are no longer for that. */
static size_t capacity(const struct event_field *field)
{
	if (field->type == TYPE_LOCATED && g_str_has_suffix(field->name, "comm"))
		return COMM_BYTES;
	return (field->type == TYPE_ARRAY || field->type == TYPE_COMM) && field->size ? field->size - 1
	                                                                              : SIZE_MAX;
}

static void lint_length(struct linter *linter, const struct node *test, const char *operand)
{
	g_autofree struct filter_table *table = g_new(struct filter_table, 1);
	bool glob = test->comparison == IS_GLOB, negated = glob && *operand == '!';
	size_t most = capacity(test->field), least = compile_glob(operand + negated, !glob, table),
	       kept = strlen(operand);
	g_autofree char *cut = g_strdup(operand);

	if (least <= most)
		return;
	while (compile_glob(cut + negated, !glob, table) > most)
		cut[--kept] = '\0';
	suspect(linter,
	        g_strdup_printf("%s holds at most %zu characters, and \"%s\" needs %zu", test->field->name,
	                        most, operand, least),
	        test->operand, g_steal_pointer(&cut));
}

static void lint_text(struct linter *linter, const struct node *test)
{
	g_autofree char *operand = filter_stretch(linter->filter, test->operand);
	g_autofree char *name = g_strconcat(test->field->name, test->user_string ? ".ustring" : "", NULL);
	char quote = linter->filter->text[test->operand.end];
	const char *pattern = operand + (*operand == '!');

	if (test->comparison != IS_GLOB && strpbrk(operand, "*?"))
		suspect(linter,
		        g_strdup_printf("%s takes * and ? literally; globs need ~",
		                        comparison_text(test->comparison)),
		        test->whole,
		        g_strdup_printf(test->comparison == IS_NOT ? "!(%s ~ %c%s%c)" : "%s ~ %c%s%c", name,
		                        quote, operand, quote));
	else
		lint_length(linter, test, operand);
	if (test->comparison == IS_GLOB && linter->dialect.digit_starts_literal &&
	    g_ascii_isdigit(*pattern) && strpbrk(pattern, "*?["))
		suspect(linter, g_strdup("this kernel takes a glob that begins with a digit literally"),
		        (struct stretch){ test->operand.start + (pattern - operand),
		                          test->operand.start + (pattern - operand) + 1 },
		        g_strdup_printf("[%c]", *pattern));
	if (test->field->type == TYPE_POINTER && !test->user_string &&
	    g_str_has_prefix(linter->event, "syscalls:"))
		suspect(linter,
		        g_strdup_printf(
				"%s points into user memory, which the kernel reads only with .ustring",
				name),
		        test->name, g_strconcat(name, ".ustring", NULL));
}

/* A system call's int arrives in an unsigned long. */
static uint64_t sign_bit(const struct event_field *field)
{
	bool wide = g_regex_match_simple("long|64|\\*|size_t|off_t", field->declared, 0, 0);

	return UINT64_C(1) << (field->size == 8 && !wide ? 31 : 8 * field->size - 1);
}

static void lint_width(struct linter *linter, const struct node *test)
{
	const struct event_field *field = test->field;
	uint64_t width = accepted_values(field, IS_EQUAL, 0).width;
	int64_t value = (int64_t)test->number, most = (int64_t)(width / 2),
		least = field->is_signed ? -most - 1 : 0;
	bool ordered = test->comparison >= IS_AT_MOST && test->comparison <= IS_ABOVE;

	/* For == and &, 0xffffffff is a fair way to write an int's -1. */
	most = field->is_signed && ordered ? most : (int64_t)width;
	if (field->size == 8 || (value >= least && value <= most))
		return;
	suspect(linter,
	        g_strdup_printf("%s has %u bits, so the kernel compares it with %" PRIu64, field->name,
	                        8 * field->size, test->number & width),
	        test->operand,
	        g_strdup_printf("%" PRId64, ordered ? (value < least && field->is_signed ? least : most)
	                                            : (int64_t)(test->number & width)));
}

static void lint_number(struct linter *linter, const struct node *test)
{
	const struct event_field *field = test->field;

	if (!is_comparable(field)) {
		suspect(linter,
		        g_strdup_printf("%s has %u bytes, and the kernel fails every test on such a field",
		                        field->name, field->size),
		        test->whole, g_strdup("CPU >= 0"));
	} else if (field->type == TYPE_CPU && test->comparison == HAS_BITS) {
		g_autofree struct cpu_set *cpus = g_new0(struct cpu_set, 1);

		for (int cpu = 0; cpu < MIN(linter->filter->cpu_count, MOST_CPUS); cpu++)
			cpus->has[cpu] = cpu & test->number;

		g_autofree char *list = format_cpu_list(cpus);

		suspect(linter, g_strdup_printf("%s & a number is always false", field->name), test->operand,
		        g_strdup_printf("CPUS{%s}", *list ? list : "0"));
	} else if (!field->is_signed && !test->number &&
	           (test->comparison == IS_BELOW || test->comparison == IS_AT_LEAST)) {
		suspect(linter,
		        g_strdup_printf("%s is unsigned to the kernel, so it is never below 0", field->name),
		        test->whole,
		        g_strdup_printf(test->comparison == IS_BELOW ? "%s & %#" PRIx64
		                                                     : "!(%s & %#" PRIx64 ")",
		                        field->name, sign_bit(field)));
	} else {
		lint_width(linter, test);
	}
}

static bool holds(const struct node *test, uint64_t value)
{
	struct value_range range = accepted_values(test->field, test->comparison, test->number);

	return (!range.empty && ((value - range.low) & range.width) <= range.span) !=
	       (test->comparison == IS_NOT);
}

/* Whether both tests can give `result` at once. Each changes its answer only next to its constant. */
static bool can_agree(const struct filter *filter, const struct node *a, const struct node *b, bool result)
{
	if (a->field != b->field || a->operand_kind != b->operand_kind || a->operand_kind > OPERAND_TEXT ||
	    a->comparison == IS_GLOB || b->comparison == IS_GLOB || a->comparison == HAS_BITS ||
	    b->comparison == HAS_BITS)
		return true;
	if (a->operand_kind == OPERAND_TEXT) {
		g_autofree char *first = filter_stretch(filter, a->operand);
		g_autofree char *second = filter_stretch(filter, b->operand);
		bool is_first = (a->comparison == IS_EQUAL) == result,
		     is_second = (b->comparison == IS_EQUAL) == result;

		return strcmp(first, second) == 0 ? is_first == is_second : !(is_first && is_second);
	}

	const uint64_t candidates[] = { a->number - 1, a->number, a->number + 1,
		                        b->number - 1, b->number, b->number + 1 };
	bool a_can = false, b_can = false;

	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
		if (holds(a, candidates[i]) == result && holds(b, candidates[i]) == result)
			return true;
		a_can |= holds(a, candidates[i]) == result;
		b_can |= holds(b, candidates[i]) == result;
	}
	return !a_can || !b_can; /* then one of them is at fault by itself */
}

/*
 * a && x && b becomes (a || b) && x. Of what stands before b, the last connective goes, and b's own
 * parentheses.
 */
static void suspect_pair(struct linter *linter, const struct node *a, const struct node *b,
                         const struct node *chain)
{
	const struct filter *filter = linter->filter;
	g_autofree char *first = filter_stretch(filter, a->whole);
	g_autofree char *second = filter_stretch(filter, b->whole);
	g_autofree char *between = filter_stretch(filter, (struct stretch){ a->whole.end, b->whole.start });
	bool both = chain->kind == NODE_AND;

	*g_strrstr(between, both ? "&&" : "||") = '\0';
	suspect(linter,
	        g_strdup_printf(both ? "%s and %s are never both true" : "one of %s and %s is always true",
	                        first, second),
	        (struct stretch){ a->whole.start, chain->whole.end },
	        g_strdup_printf("(%s %s %s)%s", first, both ? "||" : "&&", second,
	                        strstr(between, ".function") ? between : g_strchomp(between)));
}

/* Compares a chain's last test with those before it. */
static void lint_chain(struct linter *linter, const struct node *chain)
{
	const struct node *nodes = AT(linter->filter->nodes, struct node, 0), *last = &nodes[chain->right];

	for (const struct node *rest = &nodes[chain->left]; last->kind == NODE_TEST;
	     rest = &nodes[rest->left]) {
		const struct node *earlier = rest->kind == chain->kind ? &nodes[rest->right] : rest;

		if (earlier->kind == NODE_TEST &&
		    !can_agree(linter->filter, earlier, last, chain->kind == NODE_AND)) {
			suspect_pair(linter, earlier, last, chain);
			return;
		}
		if (rest->kind != chain->kind)
			return;
	}
}

GArray *lint_filter(const struct filter *filter, const char *event, struct filter_dialect dialect)
{
	struct linter linter = { filter, event, dialect, g_array_new(false, true, sizeof(struct suspicion)) };

	g_array_set_clear_func(linter.suspicions, clear_suspicion);
	EACH (struct node, node, filter->nodes) {
		if (linter.suspicions->len >= MOST_SUSPICIONS)
			break;
		if (node->kind == NODE_AND || node->kind == NODE_OR)
			lint_chain(&linter, node);
		else if (node->kind == NODE_TEST && node->operand_kind == OPERAND_TEXT)
			lint_text(&linter, node);
		else if (node->kind == NODE_TEST && node->operand_kind == OPERAND_NUMBER)
			lint_number(&linter, node);
	}
	return linter.suspicions;
}
