#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/text.h"
#include "trace/clock.h"
#include "trace/dat_pages.h"
#include "trace/sniff.h"
#include "trace/text_reader.h"

static enum record_kind kind_of(const char *system, const char *bare)
{
	static const struct {
		const char *name;
		enum record_kind kind;
	} kinds[] = {
		{ "print", RECORD_MARKER },
		{ "function", RECORD_FUNCTION },
		{ "funcgraph_entry", RECORD_GRAPH_ENTRY },
		{ "fgraph_retaddr_entry", RECORD_GRAPH_ENTRY },
		{ "funcgraph_exit", RECORD_GRAPH_EXIT },
		{ "kernel_stack", RECORD_STACK },
		{ "user_stack", RECORD_STACK },
	};

	if (g_strcmp0(system, "ftrace") != 0)
		return RECORD_EVENT;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (strcmp(bare, kinds[i].name) == 0)
			return kinds[i].kind;
	return RECORD_TRACER;
}

struct trace_event *add_event(struct trace_file *file, const char *system, const char *bare, char *format)
{
	struct trace_event *event = g_new(struct trace_event, 1);
	char *name = system ? g_strconcat(system, ":", bare, NULL) : g_strdup(bare);

	*event = (struct trace_event){
		name,   name + strlen(name) - strlen(bare), kind_of(system, bare), file->events->len, UNKNOWN,
		format, g_new0(struct event_details, 1)
	};
	event->details->swapped = file->reading->dat && file->reading->dat->form.swapped;
	g_ptr_array_add(file->events, event);
	return event;
}

static void free_event(void *pointer)
{
	struct trace_event *event = pointer;

	event_details_free(event->details);
	g_free(event->name);
	g_free(event->format);
	g_free(event);
}

bool event_name_is(const char *one, const char *other)
{
	return strchr(one, ':') && strchr(other, ':') ? strcmp(one, other) == 0
	                                              : strcmp(bare_name(one), bare_name(other)) == 0;
}

bool trace_event_is(const struct trace_event *event, const char *name)
{
	return event_name_is(event->name, name);
}

int find_or_add_instance(struct trace_file *file, struct slice name)
{
	size_t count = length(file->instances);

	for (size_t i = 0; i < count; i++)
		if (slice_is(name, AT(file->instances, struct trace_instance, i)->name))
			return (int)i;
	if (count == MOST_INSTANCES)
		return -1;
	*APPEND(file->instances, struct trace_instance) =
		(struct trace_instance){ g_strndup(name.start, name.size), g_strdup(CLOCK_UNNAMED),
		                         g_array_new(false, true, sizeof(struct trace_cpu)) };
	return (int)count;
}

void note_progress(struct trace_file *file, int64_t bytes)
{
	struct reading *reading = file->reading;
	int64_t done = atomic_fetch_add(&reading->done, bytes) + bytes;

	if (reading->options.progress && reading->total && bytes)
		reading->options.progress(MIN(done, reading->total - 1), reading->total);
}

void end_progress(struct trace_file *file)
{
	struct reading *reading = file->reading;

	reading->done = 0;
	if (reading->options.progress)
		reading->options.progress(reading->total, reading->total);
}

/* trace-cmd stores a latency tracer's result as text. */
static bool open_text_in_dat(struct trace_file *file, GError **error)
{
	struct reading *reading = file->reading;
	auto_dat_pages blocks = dat_pages_of(file, &reading->dat->text);
	auto_fd scratch = open_scratch(file->path, error);
	enum page_status status;
	int64_t size = 0;

	if (scratch < 0)
		return false;
	for (; (status = dat_block_next(&blocks)) == PAGE_READ; size += blocks.chunk.plain->len)
		if (size > 16 * LARGEST_CHUNK)
			return fail(error,
			            "%s holds more text than the limit of 256 MB; save it with `trace-cmd "
			            "report`",
			            file->path);
		else if (!write_at(scratch, blocks.chunk.plain->data, blocks.chunk.plain->len, size))
			return fail_errno(error, "set TMPDIR to a folder with room: cannot copy %s",
			                  file->path);
	close_fd(&reading->fd);
	reading->fd = g_steal_fd(&scratch);
	g_clear_pointer(&reading->dat, dat_free);
	g_ptr_array_set_size(file->events, 0);
	/* The statistics are those of the live ring, and the text is that of the worst case's. */
	EACH (struct trace_instance, instance, file->instances)
		g_array_set_size(instance->cpus, 0);
	return text_open(file, source_new(file), status != PAGES_ENDED, error);
}

static bool open_dat(struct trace_file *file, GError **error)
{
	struct reading *reading = file->reading;

	if (!dat_open(file, error))
		return false;
	if (reading->dat->text.extent.offset && !file->header_cut)
		return open_text_in_dat(file, error);
	reading->done = reading->total = 0;
	EACH (struct dat_stream, stream, reading->dat->streams)
		reading->total += MIN(stream->extent.size, reading->dat->size);
	return true;
}

static bool open_content(struct trace_file *file, GError **error)
{
	struct source *source = source_new(file);
	struct slice start = slice_between(source->next, source->end);
	const char *packing = source->packing;
	bool is_dat = slice_begins(start, DAT_MAGIC), cut = false, ready = true;

	errno = source->failure;
	if (errno) {
		ready = fail_errno(error, "give a bundle or a trace file: cannot read %s", file->path);
	} else if (is_dat ? packing || !source->stored
	                  : !source->stored && !file->reading->options.one_pass && could_be_text(start)) {
		ready = source_spool(source, error);
		cut = source->within_member;
		source_free(source);
		source = source_new(file);
	}
	if (!ready || is_dat) {
		source_free(source);
		return ready && open_dat(file, error);
	}
	file->format = g_strconcat("text", packing ? ", " : NULL, packing, NULL);
	return text_open(file, source, cut, error);
}

/* The top level is always listed, but may be all empty. */
static bool choose_clock(struct trace_file *file, GError **error)
{
	const char *wanted = file->reading->options.instance;
	const struct dat_file *dat = file->reading->dat;
	g_autoptr(GString) names = g_string_new("");
	int first = -1;

	EACH (struct dat_stream, stream, dat ? dat->streams : NULL)
		first = first < 0 && stream->extent.size ? stream->instance : first;
	file->clock = trace_intern(
		file, slice_of(AT(file->instances, struct trace_instance, MAX(first, 0))->clock));
	EACH (struct dat_stream, stream, dat ? dat->streams : NULL)
		file->mixed_clocks |=
			stream->extent.size &&
			strcmp(file->clock,
		               AT(file->instances, struct trace_instance, stream->instance)->clock) != 0;
	if (file->mixed_clocks)
		file->clock = CLOCK_UNNAMED;
	EACH (struct trace_instance, instance, file->instances) {
		if (!dat || !wanted || strcmp(wanted, instance->name) == 0)
			return true;
		g_string_append_printf(names, "%s\"%s\"", names->len ? ", " : "", instance->name);
	}
	return fail(error, "%s has no instance \"%s\"; it has %s", file->path, wanted, names->str);
}

struct trace_file *trace_open_fd(int fd, const char *path, const struct trace_options *options,
                                 GError **error)
{
	auto_trace_file file = g_new(struct trace_file, 1);

	*file = (struct trace_file){ g_strdup(path),
		                     .timed = true,
		                     .resolution = 1,
		                     .cpu_count = UNKNOWN,
		                     .capture_id = UNKNOWN,
		                     .events = g_ptr_array_new_with_free_func(free_event),
		                     .latency = { .latency_us = UNKNOWN, .cpu = UNKNOWN, .pid = UNKNOWN },
		                     .announced = UNKNOWN,
		                     .written = UNKNOWN,
		                     .reading = g_new(struct reading, 1) };
	*file->reading = (struct reading){ fd, options ? *options : (struct trace_options){ 0 },
		                           .names = g_string_chunk_new(4 * KB), .scratch = g_string_new("") };
	g_mutex_init(&file->reading->lock);
	find_or_add_instance(file, slice_of(""));
	return open_content(file, error) && choose_clock(file, error) ? g_steal_pointer(&file) : NULL;
}

/*
 * Reading trace_pipe takes records from a running capture, and merely closing free_buffer shrinks its ring.
 */
static bool would_disturb(const char *path)
{
	g_autofree char *real = realpath(path, NULL);
	struct statfs status;

	return real && statfs(real, &status) == 0 && status.f_type == TRACEFS_MAGIC &&
	       !g_str_has_suffix(real, "/trace") && !g_str_has_suffix(real, "/snapshot");
}

struct trace_file *trace_open(const char *path, const struct trace_options *options, GError **error)
{
	bool piped = strcmp(path, "-") == 0;

	if (!piped && would_disturb(path)) {
		fail(error,
		     "reading %s could disturb a running capture; give the file `trace`, or use "
		     "`tracewitness watch`",
		     path);
		return NULL;
	}

	int fd =
		piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);

	if (fd < 0) {
		fail_errno(error, "give a bundle or a trace file: cannot open %s", path);
		return NULL;
	}
	return trace_open_fd(fd, piped ? "standard input" : path, options, error);
}

void trace_close(struct trace_file *file)
{
	if (!file)
		return;

	struct reading *reading = file->reading;

	end_progress(file);
	g_clear_pointer(&reading->dat, dat_free);
	g_clear_pointer(&reading->text, text_free);
	g_clear_pointer(&reading->tasks, g_hash_table_unref);
	g_clear_pointer(&reading->functions, g_hash_table_unref);
	g_clear_pointer(&reading->symbols, g_array_unref);
	g_string_chunk_free(reading->names);
	g_string_free(reading->scratch, true);
	g_mutex_clear(&reading->lock);
	close_fd(&reading->fd);
	EACH (struct trace_instance, instance, file->instances) {
		g_free(instance->name);
		g_free(instance->clock);
		g_array_unref(instance->cpus);
	}
	g_array_unref(file->instances);
	g_ptr_array_unref(file->events);

	void *owned[] = { reading->symbol_names,
		          reading,
		          file->path,
		          file->format,
		          file->kernel,
		          file->tracer,
		          file->recorder,
		          file->latency.task,
		          file->latency.started_at,
		          file->latency.ended_at,
		          file };

	for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
		g_free(owned[i]);
}

void trace_close_at(struct trace_file **file)
{
	g_clear_pointer(file, trace_close);
}
