/* The names of tasks and of kernel functions. */
#include "trace/dat_reader.h"

struct symbol {
	uint64_t address;
	const char *name;
};

const char *trace_intern(struct trace_file *file, struct slice text)
{
	GString *scratch = file->reading->scratch;

	g_string_append_len(g_string_truncate(scratch, 0), text.start, (gssize)text.size);
	return g_string_chunk_insert_const(file->reading->names, scratch->str);
}

/* Lines of "PID NAME". */
static void load_tasks(struct trace_file *file)
{
	g_autofree char *table = dat_read_table(file, DAT_CMDLINES);

	file->reading->tasks = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(file->reading->tasks, NULL, (void *)trace_intern(file, slice_of("<idle>")));
	for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
		char *name;
		int pid = (int)g_ascii_strtoll(line, &name, 10);

		if (pid > 0 && *name == ' ')
			g_hash_table_insert(file->reading->tasks, GINT_TO_POINTER(pid),
			                    (void *)trace_intern(file, slice_of(name + 1)));
	}
}

const char *trace_task(struct trace_file *file, const struct trace_record *record)
{
	struct slice printed = slice_trim(record->task);

	if (file->is_text)
		return trace_intern(file, printed.size ? printed : slice_of("<...>"));
	if (!file->reading->tasks)
		load_tasks(file);
	return g_hash_table_lookup(file->reading->tasks, GINT_TO_POINTER(record->pid))
	               ?: trace_intern(file, slice_of("<...>"));
}

static int by_address(const void *a, const void *b)
{
	uint64_t left = ((const struct symbol *)a)->address, right = ((const struct symbol *)b)->address;

	return ORDER(left, right);
}

/* Lines of "ADDRESS TYPE NAME", with a tab and a module after some. Without privilege every address is 0. */
static void load_symbols(struct trace_file *file)
{
	struct reading *reading = file->reading;

	reading->functions = g_hash_table_new(NULL, NULL);
	reading->symbol_names = dat_read_table(file, DAT_KALLSYMS);
	for (char *rest = reading->symbol_names, *line; (line = strsep(&rest, "\n"));) {
		char *after;
		uint64_t address = g_ascii_strtoull(line, &after, 16);

		if (!address || strnlen(after, 4) < 4 || g_ascii_tolower(after[1]) == 'a' || after[3] == '$')
			continue;
		after[3 + strcspn(after + 3, "\t ")] = '\0';
		*APPEND(reading->symbols, struct symbol) = (struct symbol){ address, after + 3 };
	}
	if (reading->symbols)
		g_array_sort(reading->symbols, by_address);
}

static const char *look_up(struct trace_file *file, uint64_t address)
{
	GArray *symbols = file->reading->symbols;
	size_t low = 0, high = length(symbols);
	char hex[24];

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (AT(symbols, struct symbol, middle)->address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* Nothing says where the last symbol ends. */
	if (low && (low < symbols->len || address - LAST(symbols, struct symbol)->address < 4 * KB))
		return trace_intern(file, slice_of(AT(symbols, struct symbol, low - 1)->name));
	g_snprintf(hex, sizeof(hex), "0x%" PRIx64, address);
	return trace_intern(file, slice_of(hex));
}

/* The kernel function that holds the address, or else the address in hex. */
static const char *trace_symbol(struct trace_file *file, uint64_t address)
{
	if (!file->reading->functions)
		load_symbols(file);

	const char *name = g_hash_table_lookup(file->reading->functions, GSIZE_TO_POINTER(address));

	if (!name)
		g_hash_table_insert(file->reading->functions, GSIZE_TO_POINTER(address),
		                    (void *)(name = look_up(file, address)));
	return name;
}

/* Without its arguments, offset or module. */
static const char *printed_function(struct trace_file *file, struct slice text)
{
	size_t size = 0;

	while (size < text.size && !strchr("(+ ", text.start[size]))
		size++;
	return size ? trace_intern(file, (struct slice){ text.start, size }) : NULL;
}

const char *trace_function(struct trace_file *file, const struct trace_record *record,
                           const struct trace_field *field)
{
	struct slice text;
	int64_t address;

	if (file->is_text)
		return trace_text(record, field, &text) ? printed_function(file, text) : NULL;
	return trace_number(record, field, &address) ? trace_symbol(file, address) : NULL;
}

struct trace_call trace_call(struct trace_file *file, const struct trace_record *record)
{
	struct event_details *details = record->event->details;
	struct trace_call call = { .duration = UNKNOWN };
	int64_t depth, called, returned;

	if (file->is_text && record->depth >= 0)
		return (struct trace_call){ printed_function(file, record->body), NULL, record->depth,
			                    record->kind == RECORD_GRAPH_EXIT ? record->duration : UNKNOWN };
	if (!details->call_resolved) {
		details->function =
			trace_field(file, record->event, record->kind == RECORD_FUNCTION ? "ip" : "func");
		details->caller = trace_field(file, record->event, "parent_ip");
		details->depth = trace_field(file, record->event, "depth");
		details->called = trace_field(file, record->event, "calltime");
		details->returned = trace_field(file, record->event, "rettime");
		details->call_resolved = true;
	}
	call.function = trace_function(file, record, details->function);
	if (record->kind == RECORD_FUNCTION) {
		call.function = call.function || !file->is_text ? call.function
		                                                : printed_function(file, record->body);
		call.caller = trace_function(file, record, details->caller);
	} else if (trace_number(record, details->depth, &depth)) {
		call.depth = (int)depth;
	}
	if (record->kind == RECORD_GRAPH_EXIT && trace_number(record, details->called, &called) &&
	    trace_number(record, details->returned, &returned) && called >= 0 && returned >= called)
		call.duration = returned - called;
	return call;
}
