#include "filter/compile.h"

#include <string.h>

#include "filter/glob.h"

struct exits {
	uint32_t if_so, if_not;
};

static struct exits swapped(struct exits exits, bool swap)
{
	return swap ? (struct exits){ exits.if_not, exits.if_so } : exits;
}

struct filter_program filter_program_new(struct filter_dialect dialect, function_finder *find_function)
{
	struct filter_program program = { .table_numbers = g_hash_table_new_full(g_str_hash, g_str_equal,
		                                                                 g_free, NULL),
		                          .dialect = dialect,
		                          .find_function = find_function };

	for (int i = 0; i < FIRST_STEP; i++)
		APPEND(program.steps, struct filter_step);
	return program;
}

void filter_program_clear(struct filter_program *program)
{
	g_clear_pointer(&program->steps, g_array_unref);
	g_clear_pointer(&program->tables, g_array_unref);
	g_clear_pointer(&program->table_numbers, g_hash_table_unref);
}

/* Returns a table to fill, or NULL if one of this kind and content exists. */
static struct filter_table *claim_table(struct filter_program *program, char kind, const char *content,
                                        uint32_t *number)
{
	g_autofree char *key = g_strdup_printf("%c%s", kind, content);
	void *known;

	if (g_hash_table_lookup_extended(program->table_numbers, key, NULL, &known)) {
		*number = GPOINTER_TO_UINT(known);
		return NULL;
	}
	*number = length(program->tables);
	g_hash_table_insert(program->table_numbers, g_steal_pointer(&key), GUINT_TO_POINTER(*number));
	return APPEND(program->tables, struct filter_table);
}

static uint32_t add_step(struct filter_program *program, struct filter_step step, struct exits exits)
{
	step.next[FILTER_ACCEPTS] = exits.if_so;
	step.next[FILTER_REJECTS] = exits.if_not;
	*APPEND(program->steps, struct filter_step) = step;
	return program->steps->len - 1;
}

bool is_comparable(const struct event_field *field)
{
	return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
}

struct value_range accepted_values(const struct event_field *field, enum comparison comparison,
                                   uint64_t number)
{
	uint64_t width = field->size >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * field->size) - 1;
	uint64_t least = field->is_signed ? width / 2 + 1 : 0, rank = (number - least) & width;

	switch (comparison) {
	case IS_AT_MOST:
		return (struct value_range){ width, least, rank };
	case IS_BELOW:
		return (struct value_range){ width, least, rank - 1, rank == 0 };
	case IS_AT_LEAST:
		return (struct value_range){ width, number, width - rank };
	case IS_ABOVE:
		return (struct value_range){ width, number + 1, width - rank - 1, rank == width };
	default:
		return (struct value_range){ width, number, 0 };
	}
}

static uint32_t compile_number(struct filter_program *program, const struct node *test,
                               struct filter_step step, struct exits exits)
{
	struct value_range range = accepted_values(test->field, test->comparison, test->number);

	if (!is_comparable(test->field) || range.empty ||
	    (test->comparison == HAS_BITS && test->field->type == TYPE_CPU))
		return exits.if_not;
	step.check = test->comparison == HAS_BITS ? CHECK_BITS : CHECK_RANGE;
	step.low = range.low & range.width;
	step.span = range.span;
	return add_step(program, step, swapped(exits, test->comparison == IS_NOT));
}

static uint32_t compile_function(struct filter_program *program, const struct filter *filter,
                                 const struct node *test, struct filter_step step, struct exits exits)
{
	g_autofree char *name = filter_stretch(filter, test->operand);
	uint64_t start, size;

	if (!program->find_function ||
	    !program->find_function(g_ascii_isdigit(*name) ? NULL : name, test->number, &start, &size))
		return FILTER_UNDECIDED;
	step.low = start;
	step.span = size - 1;
	return add_step(program, step, swapped(exits, test->comparison == IS_NOT));
}

static uint32_t compile_cpus(struct filter_program *program, const struct filter *filter,
                             const struct node *test, struct filter_step step, struct exits exits)
{
	g_autofree char *list = filter_stretch(filter, test->operand);
	g_autofree struct cpu_set *cpus = g_new(struct cpu_set, 1);
	struct filter_table *table = claim_table(program, 'c', list, &step.table);
	struct node single = *test;
	int count = 0;

	parse_filter_cpus(list, filter->cpu_count, cpus);
	for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
		single.number = cpus->has[cpu] ? (uint64_t)cpu : single.number;
		count += cpus->has[cpu];
		if (table)
			table->cpus[cpu / 64] |= (uint64_t)cpus->has[cpu] << cpu % 64;
	}
	step.length = (filter->cpu_count + 63) / 64;
	if (test->field->type == TYPE_CPUMASK) {
		step.check = test->comparison == HAS_BITS ? CHECK_ANY_CPU : CHECK_SAME_CPUS;
		return add_step(program, step, swapped(exits, test->comparison == IS_NOT));
	}
	if (count == 1 || !is_comparable(test->field)) {
		single.comparison = test->comparison == HAS_BITS ? IS_EQUAL : test->comparison;
		return compile_number(program, &single, step, exits);
	}
	if (test->comparison == IS_NOT && program->dialect.large_cpu_fails) {
		step.width &= UINT32_MAX;
		step.span = filter->cpu_count - 1;
		return add_step(program, step, exits);
	}
	/* One CPU never equals several. */
	step.check = CHECK_IN_CPUS;
	return test->comparison == HAS_BITS ? add_step(program, step, exits)
	                                    : swapped(exits, test->comparison == IS_NOT).if_not;
}

static enum text_place place_of(const struct node *test, const struct filter_step *step)
{
	if (step->source == FROM_COMM)
		return TEXT_IN_PLACE;
	if (step->hop_count)
		return test->field->origin.user_text ? TEXT_IN_USER : TEXT_IN_KERNEL;
	if (test->field->type == TYPE_POINTER)
		return test->user_string ? TEXT_IN_USER : TEXT_IN_KERNEL;
	return test->field->type == TYPE_ARRAY     ? TEXT_IN_PLACE
	       : test->field->type == TYPE_LOCATED ? TEXT_LOCATED
	                                           : TEXT_RELATIVE;
}

static uint32_t compile_text(struct filter_program *program, const struct filter *filter,
                             const struct node *test, struct filter_step step, struct exits exits)
{
	g_autofree char *operand = filter_stretch(filter, test->operand);
	bool negated = test->comparison == IS_GLOB && *operand == '!';
	const char *pattern = operand + negated;
	bool literal = test->comparison != IS_GLOB ||
	               (program->dialect.digit_starts_literal && g_ascii_isdigit(*pattern));
	bool suffix = !literal && *pattern == '*' && !strpbrk(pattern + 1, "*?[\\");
	struct filter_table *table = claim_table(program, literal ? 'l' : 'g', pattern, &step.table);

	if (table)
		compile_glob(pattern, literal, table);
	step.check = CHECK_TEXT;
	step.text_place = place_of(test, &step);
	step.length = step.source == FROM_COMM           ? 16
	              : step.text_place == TEXT_IN_PLACE ? test->field->size
	                                                 : LONGEST_POINTED_STRING;
	step.past_nul = suffix && step.text_place < TEXT_IN_KERNEL &&
	                (step.text_place != TEXT_IN_PLACE || program->dialect.suffix_ends_array);
	step.class_takes_nul = program->dialect.class_takes_nul && !literal && strstr(pattern, "[!");
	/*
	 * A string that cannot be read fails both == and !=. But ftrace's probe may fault a user's page in
	 * first.
	 */
	if (test->field->type == TYPE_POINTER && !program->dialect.stale_strings && !step.class_takes_nul &&
	    !(step.text_place == TEXT_IN_USER && program->dialect.probes_fault))
		step.next[FILTER_UNDECIDED] = exits.if_not;
	return add_step(program, step, swapped(exits, negated || test->comparison == IS_NOT));
}

static uint32_t compile_test(struct filter_program *program, const struct filter *filter,
                             const struct node *test, struct exits exits)
{
	const struct event_field *field = test->field;
	struct origin origin = program->find_function || field->generic
	                               ? field->origin
	                               : (struct origin){ true, FROM_RECORD, field->offset };
	struct filter_step step = { .constant = origin.constant,
		                    .width = accepted_values(field, IS_EQUAL, 0).width,
		                    .offset = origin.offset,
		                    .size = MIN(field->size, 8),
		                    .source = origin.source,
		                    .hop_count = origin.hop_count,
		                    .user_hops = origin.user_hops };

	memcpy(step.hops, origin.hops, sizeof(step.hops));
	if (!origin.known)
		return FILTER_UNDECIDED;
	switch (test->operand_kind) {
	case OPERAND_TEXT:
		return compile_text(program, filter, test, step, exits);
	case OPERAND_CPUS:
		return compile_cpus(program, filter, test, step, exits);
	case OPERAND_FUNCTION:
		return compile_function(program, filter, test, step, exits);
	default:
		return compile_number(program, test, step, exits);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the expression is long */
static uint32_t compile_node(struct filter_program *program, const struct filter *filter, size_t index,
                             struct exits exits)
{
	const struct node *node = AT(filter->nodes, struct node, index);

	if (node->kind == NODE_TEST)
		return compile_test(program, filter, node, exits);
	if (node->kind == NODE_NOT)
		return compile_node(program, filter, node->left, swapped(exits, true));

	uint32_t right = compile_node(program, filter, node->right, exits);

	return compile_node(program, filter, node->left,
	                    node->kind == NODE_AND ? (struct exits){ right, exits.if_not }
	                                           : (struct exits){ exits.if_so, right });
}

uint32_t compile_filter(struct filter_program *program, const struct filter *filter)
{
	return compile_node(program, filter, filter->nodes->len - 1,
	                    (struct exits){ FILTER_ACCEPTS, FILTER_REJECTS });
}

bool parse_event_filter(struct filter *filter, const struct event_facts *event, struct filter_dialect dialect,
                        struct filter_fault *fault)
{
	return parse_filter(filter, event->filter, event_fields(event->format, event->probe),
	                    (int)dialect.cpu_count, fault);
}

uint32_t compile_event_filter(struct filter_program *program, const struct event_facts *event)
{
	auto_filter filter = { 0 };
	auto_fault fault = { 0 };

	if (!event->filter)
		return FILTER_ACCEPTS;
	if (!parse_event_filter(&filter, event, program->dialect, &fault))
		return FILTER_UNDECIDED;
	return compile_filter(program, &filter);
}
