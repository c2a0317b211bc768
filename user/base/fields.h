/* One table per struct says how it is written as JSON, read back and freed. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "base/base.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

enum field_kind {
	FIELD_COUNT,       /* int64_t, never negative */
	FIELD_MAYBE_COUNT, /* the same, or UNKNOWN */
	FIELD_BOOL,
	FIELD_TEXT,       /* char *, never NULL when read */
	FIELD_MAYBE_TEXT, /* char * or NULL */
	FIELD_TEXTS,      /* NULL, or a NULL-terminated char ** */
	FIELD_COUNTS,     /* GArray of int64_t */
	FIELD_OBJECT,
	FIELD_OBJECTS, /* GArray of structs */
};

struct field {
	const char *name;
	enum field_kind kind;
	size_t offset;
	const struct shape *shape;
	size_t optional_size; /* if not 0, the member is left out while it is all zero bytes */
};

struct shape {
	size_t size;
	const struct field *fields; /* ends with a NULL name */
	bool as_tuple;              /* an array of the values, for bulk data */
};

#define FIELD(type, member, kind)                                   \
	{                                                           \
#member, FIELD_##kind, offsetof(type, member), NULL \
	}
#define NESTED(type, member, kind, shape)                               \
	{                                                               \
#member, FIELD_##kind, offsetof(type, member), &(shape) \
	}
#define OPTIONAL(type, member, kind, shape)                           \
	{                                                             \
#member, FIELD_##kind, offsetof(type, member), shape, \
			sizeof(__typeof__(((type *)0)->member)[1])    \
	}
#define SHAPE(type, ...)                                                             \
	{                                                                            \
		sizeof(type), (const struct field[]){ __VA_ARGS__, { NULL } }, false \
	}
#define TUPLE(type, ...)                                                            \
	{                                                                           \
		sizeof(type), (const struct field[]){ __VA_ARGS__, { NULL } }, true \
	}

json_t *count_json(int64_t count);
json_t *text_json(const char *text);
void append_json(GString *text, const json_t *json, size_t flags);
json_t *to_json(const struct shape *shape, const void *object);
/* `object` starts zeroed, and needs clear_fields even after a failure. */
bool from_json(const struct shape *shape, const json_t *json, void *object, GError **error);
void clear_fields(const struct shape *shape, void *object);
