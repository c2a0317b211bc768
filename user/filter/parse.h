/* The one parser of the kernel's filter language. */
#pragma once

#include "base/text.h"
#include "filter/fields.h"

#define LONGEST_FILTER 4095 /* the kernel takes less than a page */
#define LONGEST_OPERAND 255

enum comparison {
	IS_GLOB,
	IS_NOT,
	IS_EQUAL,
	IS_AT_MOST,
	IS_BELOW,
	IS_AT_LEAST,
	IS_ABOVE,
	HAS_BITS
};
enum operand_kind {
	OPERAND_NUMBER,
	OPERAND_TEXT,
	OPERAND_CPUS,
	OPERAND_FUNCTION
};
enum node_kind {
	NODE_TEST,
	NODE_NOT,
	NODE_AND,
	NODE_OR
};

/* Bytes of the expression. */
struct stretch {
	size_t start, end;
};

struct node {
	enum node_kind kind;
	struct stretch whole;
	size_t left, right; /* indexes of nodes; NODE_NOT has only left */

	const struct event_field *field;
	struct stretch name, operand; /* the operand is without its quotes or braces */
	enum comparison comparison;
	enum operand_kind operand_kind;
	uint64_t number;
	bool user_string;
};

struct filter {
	char *text;
	GArray *fields;
	GArray *nodes; /* children come before their parents, and the last is the root */
	int cpu_count;
};

struct filter_fault {
	size_t position;
	char *reason;
	char *unknown_field; /* if that is the reason */
};

#define auto_filter __attribute__((cleanup(filter_clear))) struct filter
#define auto_fault __attribute__((cleanup(filter_fault_clear))) struct filter_fault

/* Takes over `fields`. `cpu_count` is the number of possible CPUs. */
bool parse_filter(struct filter *filter, const char *text, GArray *fields, int cpu_count,
                  struct filter_fault *fault);
void filter_clear(struct filter *filter);
void filter_fault_clear(struct filter_fault *fault);

char *filter_stretch(const struct filter *filter, struct stretch stretch);
const char *comparison_text(enum comparison comparison);
/* The list inside CPUS{}. */
bool parse_filter_cpus(const char *list, int cpu_count, struct cpu_set *cpus);
