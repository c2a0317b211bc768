#include "base/fields.h"

/* NOLINTBEGIN(misc-no-recursion): as deep as the tables nest, whatever the input */

json_t *count_json(int64_t count)
{
	return count == UNKNOWN ? json_null() : json_integer(count);
}

json_t *text_json(const char *text)
{
	json_t *json = text ? json_string(text) : json_null();
	g_autofree char *valid = json ? NULL : g_utf8_make_valid(text, -1);

	return json ?: json_string(valid);
}

static int append_text(const char *text, size_t size, void *string)
{
	g_string_append_len(string, text, (gssize)size);
	return 0;
}

void append_json(GString *text, const json_t *json, size_t flags)
{
	json_dump_callback(json, append_text, text, flags | JSON_ENCODE_ANY);
}

static json_t *list_to_json(const struct field *field, const void *member)
{
	json_t *list = json_array();

	if (field->kind == FIELD_TEXTS) {
		for (char **text = *(char **const *)member; text && *text; text++)
			json_array_append_new(list, text_json(*text));
		return list;
	}

	GArray *array = *(GArray *const *)member;

	for (size_t i = 0; i < length(array); i++)
		json_array_append_new(
			list, field->shape ? to_json(field->shape, array->data + i * field->shape->size)
					   : count_json(*AT(array, int64_t, i)));
	return list;
}

static json_t *field_to_json(const struct field *field, const void *member)
{
	switch (field->kind) {
	case FIELD_COUNT:
	case FIELD_MAYBE_COUNT:
		return count_json(*(const int64_t *)member);
	case FIELD_BOOL:
		return json_boolean(*(const bool *)member);
	case FIELD_TEXT:
	case FIELD_MAYBE_TEXT:
		return text_json(*(char *const *)member);
	case FIELD_OBJECT:
		return to_json(field->shape, member);
	default:
		return list_to_json(field, member);
	}
}

static bool is_left_out(const struct field *field, const char *member)
{
	for (size_t i = 0; i < field->optional_size; i++)
		if (member[i])
			return false;
	return field->optional_size > 0;
}

json_t *to_json(const struct shape *shape, const void *object)
{
	json_t *json = shape->as_tuple ? json_array() : json_object();

	for (const struct field *field = shape->fields; field->name; field++) {
		if (is_left_out(field, (const char *)object + field->offset))
			continue;

		json_t *value = field_to_json(field, (const char *)object + field->offset);

		if (shape->as_tuple)
			json_array_append_new(json, value);
		else
			json_object_set_new_nocheck(json, field->name, value);
	}
	return json;
}

static bool count_from_json(const json_t *json, int64_t *count)
{
	*count = json_integer_value(json);
	return json_is_integer(json) && *count >= 0;
}

static bool list_from_json(const struct field *field, const json_t *list, void *member, GError **error)
{
	size_t size = json_array_size(list);

	if (field->kind == FIELD_TEXTS && size)
		*(char ***)member = g_new0(char *, size + 1);
	for (size_t i = 0; i < size; i++) {
		const json_t *item = json_array_get(list, i);
		bool read;

		if (field->kind == FIELD_TEXTS)
			read = ((*(char ***)member)[i] = g_strdup(json_string_value(item))) != NULL;
		else if (field->kind == FIELD_COUNTS)
			read = count_from_json(item, append_zeroed(member, sizeof(int64_t)));
		else
			read = from_json(field->shape, item, append_zeroed(member, field->shape->size),
			                 error);
		if (!read)
			return false;
	}
	return json_is_array(list);
}

static bool field_from_json(const struct field *field, const json_t *json, void *member, GError **error)
{
	switch (field->kind) {
	case FIELD_COUNT:
	case FIELD_MAYBE_COUNT:
		*(int64_t *)member = UNKNOWN;
		return (field->kind == FIELD_MAYBE_COUNT && json_is_null(json)) ||
		       count_from_json(json, member);
	case FIELD_BOOL:
		*(bool *)member = json_is_true(json);
		return json_is_boolean(json);
	case FIELD_TEXT:
	case FIELD_MAYBE_TEXT:
		*(char **)member = g_strdup(json_string_value(json));
		return json_is_string(json) || (field->kind == FIELD_MAYBE_TEXT && json_is_null(json));
	case FIELD_OBJECT:
		return from_json(field->shape, json, member, error);
	default:
		return list_from_json(field, json, member, error);
	}
}

bool from_json(const struct shape *shape, const json_t *json, void *object, GError **error)
{
	for (const struct field *field = shape->fields; field->name; field++) {
		const json_t *value = shape->as_tuple ? json_array_get(json, field - shape->fields)
		                                      : json_object_get(json, field->name);

		if ((value || !field->optional_size) &&
		    !field_from_json(field, value, (char *)object + field->offset, error))
			return fail(error, "\"%s\" is missing or has the wrong type", field->name);
	}
	return true;
}

static void clear_array(const struct shape *shape, GArray **array)
{
	for (size_t i = 0; shape && i < length(*array); i++)
		clear_fields(shape, (*array)->data + i * shape->size);
	g_clear_pointer(array, g_array_unref);
}

void clear_fields(const struct shape *shape, void *object)
{
	for (const struct field *field = shape->fields; field->name; field++) {
		void *member = (char *)object + field->offset;

		if (field->kind == FIELD_TEXT || field->kind == FIELD_MAYBE_TEXT)
			g_clear_pointer((char **)member, g_free);
		else if (field->kind == FIELD_TEXTS)
			g_clear_pointer((char ***)member, g_strfreev);
		else if (field->kind == FIELD_OBJECT)
			clear_fields(field->shape, member);
		else if (field->kind == FIELD_OBJECTS || field->kind == FIELD_COUNTS)
			clear_array(field->shape, member);
	}
}

/* NOLINTEND(misc-no-recursion) */
