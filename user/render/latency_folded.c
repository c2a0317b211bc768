#include <string.h>

#include "render/latency.h"

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *safe_name(GHashTable *names, const char *name)
{
	char *safe = g_hash_table_lookup(names, name);

	if (!safe) {
		safe = g_strdelimit(printable(name), ";", '_');
		g_hash_table_insert(names, (char *)name, safe);
	}
	return safe;
}

static char *stack_line(GHashTable *names, const struct stack *stack)
{
	const char *path[DEEPEST_FRAME + 1];
	GString *line = g_string_new("");
	size_t depth = 0;

	for (const struct stack *frame = stack; frame; frame = frame->caller)
		path[depth++] = safe_name(names, frame->name);
	while (depth--)
		g_string_append_c(g_string_append(line, path[depth]), depth ? ';' : ' ');
	g_string_append_printf(line, "%" PRId64 "\n", stack->self);
	return g_string_free(line, false);
}

void render_folded(FILE *out, const struct functions *functions)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, functions->stacks);
	for (void *stack; g_hash_table_iter_next(&iterator, &stack, NULL);)
		if (((struct stack *)stack)->self)
			g_ptr_array_add(lines, stack_line(names, stack));
	g_ptr_array_sort(lines, by_text);
	for (guint i = 0; i < lines->len; i++)
		fputs(lines->pdata[i], out);
}
