/* From parsed filters to the steps that bpf/filter_machine.h runs. */
#pragma once

#include "evidence/evidence.h"
#include "filter/parse.h"

/*
 * The addresses of the kernel function with this name, or of the one around this address if the name is NULL.
 */
typedef bool function_finder(const char *name, uint64_t address, uint64_t *start, uint64_t *size);

/* Many filters share one program. */
struct filter_program {
	GArray *steps;  /* struct filter_step; the first FIRST_STEP are unused */
	GArray *tables; /* struct filter_table */
	GHashTable *table_numbers;
	struct filter_dialect dialect;
	function_finder *find_function; /* NULL if it runs on stored records, not on firings */
};

#define auto_program __attribute__((cleanup(filter_program_clear))) struct filter_program

struct filter_program filter_program_new(struct filter_dialect dialect, function_finder *find_function);
void filter_program_clear(struct filter_program *program);

bool parse_event_filter(struct filter *filter, const struct event_facts *event, struct filter_dialect dialect,
                        struct filter_fault *fault);
/* Returns the first step, or the result if that is always the same. */
uint32_t compile_filter(struct filter_program *program, const struct filter *filter);
/* The same for an event's filter. One that does not parse decides nothing, and none accepts all. */
uint32_t compile_event_filter(struct filter_program *program, const struct event_facts *event);

struct value_range {
	uint64_t width, low, span;
	bool empty;
};

/* The values that a numeric test accepts, as CHECK_RANGE has them. Not for != and &. */
struct value_range accepted_values(const struct event_field *field, enum comparison comparison,
                                   uint64_t number);
/* Whether the kernel can compare a field of this size at all. */
bool is_comparable(const struct event_field *field);
