/* The fields that an event's filter can name, as the kernel's filter code sees them. */
#pragma once

#include "base/base.h"
#include "filter_program.h"

enum field_type {
	TYPE_NUMBER,
	TYPE_CPU,
	TYPE_CPUMASK,
	TYPE_COMM, /* from here on they are strings */
	TYPE_ARRAY,
	TYPE_LOCATED,
	TYPE_RELATIVE,
	TYPE_POINTER,
};

/* Where the witness finds a field's value, when it is not in the record. */
struct origin {
	bool known;
	enum source source;
	uint16_t offset;
	uint64_t constant;
	int32_t hops[MOST_HOPS];
	uint8_t hop_count, user_hops;
	bool user_text;
};

struct event_field {
	char *name, *declared; /* its C type */
	enum field_type type;
	unsigned offset, size;
	bool is_signed, generic;
	struct origin origin;
};

static inline bool is_string(const struct event_field *field)
{
	return field->type >= TYPE_COMM;
}

/*
 * struct event_field, in the order in which the kernel looks a name up. `probe` is a dynamic event's
 * definition, or NULL.
 */
GArray *event_fields(const char *format, const char *probe);
const struct event_field *find_field(const GArray *fields, const char *name, size_t name_size);
