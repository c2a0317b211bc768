#include "filter/fields.h"

#include <string.h>

#include "filter/probe.h"

static void clear_field(void *pointer)
{
	struct event_field *field = pointer;

	g_free(field->name);
	g_free(field->declared);
}

static enum field_type type_of(const char *declared, bool array)
{
	bool text = strstr(declared, "char");

	if (strstr(declared, "__data_loc"))
		return text ? TYPE_LOCATED : strstr(declared, "cpumask_t") ? TYPE_CPUMASK : TYPE_NUMBER;
	if (strstr(declared, "__rel_loc") && text)
		return TYPE_RELATIVE;
	if (array && text)
		return TYPE_ARRAY;
	return strcmp(declared, "char *") == 0 || strcmp(declared, "const char *") == 0 ? TYPE_POINTER
	                                                                                : TYPE_NUMBER;
}

/* perf puts a pointer where the common fields go, and a system call's record is not built yet. */
static struct origin origin_of(const struct event_field *field, const char *format, const char *probe)
{
	const char *id = strstr(format, "\nID: ");

	if (strcmp(field->name, "common_pid") == 0)
		return (struct origin){ true, FROM_PID };
	if (strcmp(field->name, "common_type") == 0 && id)
		return (struct origin){ true, FROM_CONSTANT,
			                .constant = g_ascii_strtoull(id + strlen("\nID: "), NULL, 10) };
	if (field->offset < 8 || (strstr(format, " __syscall_nr;") && strstr(field->declared, "__data_loc")))
		return (struct origin){ false };
	return probe ? probe_origin(probe, field->name) : (struct origin){ true, FROM_RECORD, field->offset };
}

static unsigned matched_number(const GMatchInfo *match, int group)
{
	g_autofree char *digits = g_match_info_fetch(match, group);

	return g_ascii_strtoull(digits, NULL, 10);
}

/*
 * Not libtraceevent: it respells the declared type, by whose exact text the kernel tells a string from a
 * pointer.
 */
static void add_declared(GArray *fields, const char *format, const char *probe, bool common)
{
	static GRegex *line;
	g_autoptr(GMatchInfo) match = NULL;

	if (g_once_init_enter(&line))
		g_once_init_leave(
			&line,
			g_regex_new("^\\tfield:([^;\\n]{1,200}) (\\w+)(\\[[^;\\n]*)?;\\toffset:(\\d{1,4});"
		                    "\\tsize:(\\d{1,4});\\tsigned:(\\d);",
		                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL));
	for (g_regex_match(line, format, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *brackets = g_match_info_fetch(match, 3);

		if (common != (matched_number(match, 4) < 8))
			continue;

		struct event_field *field = APPEND(fields, struct event_field);

		*field = (struct event_field){ g_match_info_fetch(match, 2), g_match_info_fetch(match, 1),
			                       .offset = matched_number(match, 4),
			                       .size = matched_number(match, 5),
			                       .is_signed = matched_number(match, 6) };
		field->type = type_of(field->declared, *brackets || strchr(field->declared, '['));
		field->origin = origin_of(field, format, probe);
	}
}

GArray *event_fields(const char *format, const char *probe)
{
	static const char *const generic[] = { "CPU", "cpu", "common_cpu", "COMM", "comm" };
	GArray *fields = g_array_new(false, true, sizeof(struct event_field));

	g_array_set_clear_func(fields, clear_field);
	add_declared(fields, format, probe, false);
	for (size_t i = 0; i < G_N_ELEMENTS(generic); i++) {
		bool comm = g_ascii_strcasecmp(generic[i], "comm") == 0;

		*APPEND(fields, struct event_field) =
			(struct event_field){ g_strdup(generic[i]),
			                      g_strdup(comm ? "char *" : "int"),
			                      comm ? TYPE_COMM : TYPE_CPU,
			                      .size = comm ? 16 : 4,
			                      .is_signed = !comm,
			                      .generic = true,
			                      .origin = { true, comm ? FROM_COMM : FROM_CPU } };
	}
	add_declared(fields, format, probe, true);
	return fields;
}

const struct event_field *find_field(const GArray *fields, const char *name, size_t name_size)
{
	EACH (struct event_field, field, fields)
		if (strlen(field->name) == name_size && memcmp(field->name, name, name_size) == 0)
			return field;
	return NULL;
}
