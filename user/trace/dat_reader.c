#include "trace/dat_reader.h"

#include <sys/stat.h>

#include "trace/clock.h"
#include "trace/dat_bytes.h"

#define MOST_OPTIONS 1000000
#define SMALLEST_PAGE 64
#define LABEL_SIZE 10

struct buffer {
	int instance;
	int64_t offset;
};

static void replace(char **text, char *owned)
{
	g_free(*text);
	*text = owned;
}

/* The kernel's long can be wider than that of the program that wrote the file. */
static void read_page_header(struct bytes *bytes)
{
	g_autofree char *label = take_string(bytes);
	g_autofree char *layout = take_text(bytes, take_number(bytes, 8));
	const char *commit = strstr(layout, " commit;"), *size = commit ? strstr(commit, "size:") : NULL;

	if (strcmp(label, "header_page") != 0)
		blame(bytes->parser, "the description of its pages is missing");
	if (size)
		bytes->parser->dat->form.long_size = size[strlen("size:")] == '4' ? 4 : 8;
	g_free(take_string(bytes));
	take_bytes(bytes, take_number(bytes, 8));
}

static void read_formats(struct bytes *bytes, const char *system)
{
	struct parser *parser = bytes->parser;

	for (int64_t left = take_number(bytes, 4); left > 0 && afford(parser, KB); left--) {
		g_autofree char *format = take_text(bytes, take_number(bytes, 8));
		int64_t type = format_id(format);

		if (type < 0 || type > MOST_EVENT_ID || parser->dat->events[type] ||
		    !g_str_has_prefix(format, "name: "))
			continue;

		const char *start = format + strlen("name: ");
		g_autofree char *name = g_strndup(start, MIN(strcspn(start, "\n"), LONGEST_NAME));
		struct trace_event *event = add_event(parser->file, system, name, g_steal_pointer(&format));

		event->id = type;
		parser->dat->events[type] = event;
	}
}

static void read_part(struct bytes *bytes, enum dat_id id)
{
	if (id == DAT_HEADER_INFO)
		read_page_header(bytes);
	else if (id == DAT_FTRACE_EVENTS)
		read_formats(bytes, "ftrace");
	else
		for (int64_t left = take_number(bytes, 4); left > 0 && afford(bytes->parser, KB); left--) {
			g_autofree char *system = take_string(bytes);

			read_formats(bytes, system);
		}
}

static int take_instance(struct bytes *bytes)
{
	g_autofree char *name = take_string(bytes);
	int index = find_or_add_instance(bytes->parser->file, slice_of(name));

	if (index < 0)
		blame(bytes->parser, "it has more instances than the limit of 64");
	return MAX(index, 0);
}

/* Either a name, or the trace_clock file with the clock in use in brackets. */
static void set_clock(struct parser *parser, int instance, char *owned)
{
	const char *name = strchr(owned, '[') ? strchr(owned, '[') + 1 : owned;

	if (g_ascii_isalpha(*name))
		replace(&AT(parser->file->instances, struct trace_instance, instance)->clock,
		        g_strndup(name, MIN(strcspn(name, "] \n"), LONGEST_NAME)));
	g_free(owned);
}

static struct trace_cpu *find_or_add_cpu(struct parser *parser, int index, int64_t number)
{
	struct trace_instance *instance = AT(parser->file->instances, struct trace_instance, index);
	size_t place = length(instance->cpus);

	while (place && AT(instance->cpus, struct trace_cpu, place - 1)->cpu >= number)
		place--;
	if (place == instance->cpus->len || AT(instance->cpus, struct trace_cpu, place)->cpu != number)
		g_array_insert_vals(instance->cpus, place, &(struct trace_cpu){ .cpu = number }, 1);
	return AT(instance->cpus, struct trace_cpu, place);
}

static void take_stream(struct bytes *bytes, struct dat_stream stream)
{
	struct parser *parser = bytes->parser;
	GArray *cpus = AT(parser->file->instances, struct trace_instance, stream.instance)->cpus;
	size_t known = cpus->len;

	stream.extent.offset = take_number(bytes, 8);
	stream.extent.size = take_number(bytes, 8);
	if (stream.extent.cpu >= MOST_CPUS)
		blame(parser, "it has more CPUs than the limit of 8,192");
	if (stream.page_size < SMALLEST_PAGE || stream.page_size > LARGEST_CHUNK)
		blame(parser, "its page size is not between 64 bytes and 16 MB");
	if ((uint64_t)stream.extent.offset > LATEST_TIME || (uint64_t)stream.extent.size > LATEST_TIME)
		blame(parser, "a size or an offset is out of all proportion");
	if (!afford(parser, KB))
		return;
	find_or_add_cpu(parser, stream.instance, stream.extent.cpu);
	if (cpus->len == known)
		blame(parser, "it lists a CPU twice");
	*APPEND(parser->dat->streams, struct dat_stream) = stream;
}

static void read_buffer_option(struct bytes *option, enum dat_id id)
{
	struct parser *parser = option->parser;
	int64_t offset = take_number(option, 8);
	struct bytes name = *option;
	g_autofree char *instance = take_string(&name);

	if (strcmp(instance, GAPS_INSTANCE) == 0)
		return;

	struct dat_stream stream = { .instance = take_instance(option) };

	if (parser->dat->version == 6) {
		*APPEND(parser->buffers, struct buffer) = (struct buffer){ stream.instance, offset };
		return;
	}
	set_clock(parser, stream.instance, take_string(option));

	struct bytes section = file_from(parser, offset);

	take_number(&section, 2);
	stream.compressed = take_number(&section, 2) & DAT_COMPRESSED;
	take_number(&section, 4);
	stream.extent.size = take_number(&section, 8) & LATEST_TIME;
	stream.extent.offset = section.at;
	if (id == DAT_BUFFER_TEXT) {
		stream.page_size = KB;
		parser->dat->text = stream;
		return;
	}
	stream.page_size = take_number(option, 4);
	for (int64_t left = take_number(option, 4); left > 0 && going(parser); left--) {
		stream.extent.cpu = take_number(option, 4);
		take_stream(option, stream);
	}
}

/* uname's "Linux HOST RELEASE MACHINE"; tracewitness leaves the host out. */
static char *kernel_release(const char *uname)
{
	g_auto(GStrv) words = g_strsplit(uname, " ", 5);
	size_t count = g_strv_length(words);

	return g_strdup(count >= 3 ? words[count - 2] : uname);
}

static void read_text_option(struct bytes *option, enum dat_id id)
{
	struct parser *parser = option->parser;
	g_autofree char *text = take_text(option, option->end - option->at);

	if (id == DAT_CPUSTAT)
		g_string_append_printf(parser->stats, "\n%s", text);
	else if (id == DAT_UNAME)
		replace(&parser->file->kernel, kernel_release(text));
	else if (id == DAT_VERSION)
		replace(&parser->file->recorder, g_steal_pointer(&text));
	else if (id == DAT_TRACECLOCK)
		set_clock(parser, 0, g_steal_pointer(&text));
	else if (!parser->file->reading->options.ring_times)
		parser->dat->time_offset += g_ascii_strtoll(text, NULL, 0) * (id == DAT_DATE ? 1000 : 1);
}

static void read_option(struct bytes *option, int64_t id)
{
	struct parser *parser = option->parser;

	parser->has_clock |= id == DAT_TRACECLOCK;
	if (id == DAT_BUFFER || id == DAT_BUFFER_TEXT) {
		read_buffer_option(option, id);
	} else if (id == DAT_CPUCOUNT) {
		parser->file->cpu_count = take_number(option, 4);
	} else if (id == DAT_TRACEID) {
		parser->file->capture_id = take_number(option, 8);
	} else if (id == DAT_TSC2NSEC && !parser->file->reading->options.ring_times) {
		parser->dat->time_factor = take_number(option, 4);
		parser->dat->time_shift = take_number(option, 4) % 33;
	} else if (id >= DAT_HEADER_INFO && id <= DAT_CMDLINES && parser->dat->version == 7) {
		parser->dat->parts[id] = take_number(option, 8);
	} else if (id == DAT_DATE || id == DAT_OFFSET || id == DAT_CPUSTAT || id == DAT_TRACECLOCK ||
	           id == DAT_UNAME || id == DAT_VERSION) {
		read_text_option(option, id);
	}
}

static void read_options(struct bytes *bytes)
{
	struct parser *parser = bytes->parser;

	for (;;) {
		int64_t id = take_number(bytes, 2);

		if (++parser->options > MOST_OPTIONS)
			blame(parser, "it has more options than the limit of a million");
		if (id == DAT_DONE || !going(parser))
			return;

		struct bytes option = take_bytes(bytes, take_number(bytes, 4));

		read_option(&option, id);
	}
}

static void read_version_7(struct bytes *bytes)
{
	struct parser *parser = bytes->parser;
	g_autofree char *compression = take_string(bytes);

	parser->dat->zlib = strcmp(compression, "zlib") == 0;
	parser->packed = parser->dat->zlib || strcmp(compression, "zstd") == 0;
	if (!parser->packed && strcmp(compression, "none") != 0)
		blame(parser, "its compression is neither zstd nor zlib");
	g_free(take_string(bytes));

	auto_chunk chunk = dat_chunk_new(parser->dat);
	int64_t next = take_number(bytes, 8);

	/* The recorder fills this in last. */
	parser->file->header_cut |= !next;
	while (next && afford(parser, 64 * KB)) {
		struct bytes options = open_section(parser, next, DAT_OPTIONS, &chunk);

		read_options(&options);
		take_number(&options, 4);
		next = take_number(&options, 8);
	}

	/* The formats come first in the file, so they may be there although the options are cut. */
	bool cut = parser->file->header_cut;

	parser->file->header_cut = false;
	for (enum dat_id id = DAT_HEADER_INFO; id <= DAT_EVENT_FORMATS && going(parser); id++)
		if (parser->dat->parts[id]) {
			struct bytes section = open_section(parser, parser->dat->parts[id], id, &chunk);

			read_part(&section, id);
		}
	parser->file->header_cut |= cut;
}

static void read_cpu_table(struct bytes *bytes, int instance, int64_t cpus, const char *label)
{
	struct parser *parser = bytes->parser;

	if (strcmp(label, "flyrecord") != 0)
		blame(parser, "the list of its CPUs is missing");
	for (int64_t cpu = 0; cpu < cpus && going(parser); cpu++)
		take_stream(bytes, (struct dat_stream){ instance, { cpu }, parser->page_size });
	if (!parser->has_clock)
		return;

	int64_t size = take_number(bytes, 8);

	if (size > 0 && size <= LONGEST_NAME)
		set_clock(parser, instance, take_text(bytes, size));
}

static void read_version_6(struct bytes *bytes)
{
	struct parser *parser = bytes->parser;

	for (enum dat_id id = DAT_HEADER_INFO; id <= DAT_EVENT_FORMATS; id++)
		read_part(bytes, id);
	for (enum dat_id id = DAT_KALLSYMS; id <= DAT_CMDLINES; id++) {
		parser->dat->parts[id] = bytes->at;
		take_bytes(bytes, take_number(bytes, id == DAT_CMDLINES ? 8 : 4));
	}

	int64_t cpus = take_number(bytes, 4);
	g_autofree char *label = take_text(bytes, LABEL_SIZE);

	if (g_str_has_prefix(label, "options")) {
		read_options(bytes);
		replace(&label, take_text(bytes, LABEL_SIZE));
	}
	parser->file->cpu_count = cpus;
	if (g_str_has_prefix(label, "latency")) {
		parser->dat->text = (struct dat_stream){ 0, { 0, bytes->at, bytes->end - bytes->at }, KB };
		return;
	}
	read_cpu_table(bytes, 0, cpus, label);
	EACH (struct buffer, buffer, parser->buffers) {
		struct bytes table = file_from(parser, buffer->offset);

		replace(&label, take_text(&table, LABEL_SIZE));
		read_cpu_table(&table, buffer->instance, cpus, label);
	}
}

static bool plausible(const struct ring_counts *counts)
{
	return MAX(MAX(counts->overrun, counts->dropped), MAX(counts->commit_overrun, counts->read)) <=
	               LARGEST_COUNT &&
	       (counts->committed == UNKNOWN || (uint64_t)counts->committed <= LARGEST_COUNT);
}

/* "CPU: n" comes before each stats file, and "Buffer: name" before those of an instance. */
static void read_stats(struct parser *parser)
{
	int instance = 0;

	for (const char *line = parser->stats->str; (line = strchr(line, '\n')) && instance >= 0;) {
		line++;
		if (g_str_has_prefix(line, "Buffer: ")) {
			line += strlen("Buffer: ");
			instance = find_or_add_instance(parser->file,
			                                (struct slice){ line, strcspn(line, "\n") });
		} else if (g_str_has_prefix(line, "CPU: ") && afford(parser, KB)) {
			uint64_t number = g_ascii_strtoull(line + strlen("CPU: "), NULL, 10);
			g_autofree char *text = g_strndup(line, 2 * LONGEST_NAME);
			struct ring_counts counts;

			*(strstr(text, "\nCPU: ") ?: strchr(text, '\0')) = '\0';
			if (number < MOST_CPUS && parse_ring_counts(text, &counts) && plausible(&counts))
				*find_or_add_cpu(parser, instance, (int64_t)number) =
					(struct trace_cpu){ (int64_t)number, true, counts };
		}
	}
}

/* Keeps the streams of the instance that was asked for. */
static void choose_streams(struct parser *parser)
{
	const char *wanted = parser->file->reading->options.instance;
	GArray *streams = parser->dat->streams;
	int64_t present = 0;
	size_t kept = 0;

	EACH (struct dat_stream, stream, streams) {
		present += positive(MIN(stream->extent.size, parser->dat->size - stream->extent.offset));
		if (!wanted ||
		    strcmp(wanted,
		           AT(parser->file->instances, struct trace_instance, stream->instance)->name) == 0)
			*AT(streams, struct dat_stream, kept++) = *stream;
	}
	if (present > parser->dat->size)
		parser->fault = "the records of its CPUs overlap";
	if (streams)
		g_array_set_size(streams, kept);
}

bool dat_open(struct trace_file *file, GError **error)
{
	struct dat_file *dat = file->reading->dat = g_new0(struct dat_file, 1);
	g_autoptr(GString) stats = g_string_new("");
	struct parser parser = { file, dat, .budget = 2 * LARGEST_PART, .stats = stats };
	struct stat status;

	if (fstat(file->reading->fd, &status))
		return fail_errno(error, "cannot read %s", file->path);
	dat->size = status.st_size;
	dat->events = g_new0(const struct trace_event *, MOST_EVENT_ID + 1);

	struct bytes bytes = file_from(&parser, strlen(DAT_MAGIC));
	g_autofree char *version = take_string(&bytes);

	if (going(&parser) && strcmp(version, "6") != 0 && strcmp(version, "7") != 0)
		return fail(error,
		            "%s is a trace.dat of version \"%.8s\", and only 6 and 7 are read; try "
		            "`trace-cmd convert --file-version 7`",
		            file->path, version);
	dat->version = *version == '6' ? 6 : 7;
	dat->form.swapped = (take_number(&bytes, 1) != 0) != (G_BYTE_ORDER == G_BIG_ENDIAN);
	dat->form.long_size = take_number(&bytes, 1) == 4 ? 4 : 8;
	dat->unknown = add_event(file, NULL, "unknown", g_strdup(""));
	parser.page_size = take_number(&bytes, 4);
	(dat->version == 6 ? read_version_6 : read_version_7)(&bytes);
	g_clear_pointer(&parser.buffers, g_array_unref);

	bool cut = file->header_cut;

	/* What was read before the cut still counts. */
	file->header_cut = false;
	read_stats(&parser);
	choose_streams(&parser);
	file->header_cut = cut;
	if (parser.fault)
		return fail(
			error,
			"%s is a trace.dat that cannot be read: %s; copy it again from where it was recorded",
			file->path, parser.fault);

	EACH (struct trace_instance, instance, file->instances)
		if (dat->time_factor)
			replace(&instance->clock, g_strdup(CLOCK_SCALED_TSC));
	file->format = g_strdup_printf("trace.dat %d%s", dat->version,
	                               dat->zlib       ? ", zlib"
	                               : parser.packed ? ", zstd"
	                                               : "");
	return true;
}

char *dat_read_table(struct trace_file *file, enum dat_id id)
{
	/* A table that cannot be read only costs names, and must not mark the file as cut. */
	struct trace_file bystander = { .reading = file->reading };
	struct dat_file *dat = file->reading->dat;
	struct parser parser = { &bystander, dat, .budget = 2 * LARGEST_PART };

	if (!dat || !dat->parts[id])
		return g_strdup("");

	auto_chunk chunk = dat_chunk_new(dat);
	struct bytes bytes = dat->version == 6 ? file_from(&parser, dat->parts[id])
	                                       : open_section(&parser, dat->parts[id], id, &chunk);

	return take_text(&bytes, take_number(&bytes, id == DAT_CMDLINES ? 8 : 4));
}

void dat_free(struct dat_file *dat)
{
	g_clear_pointer(&dat->streams, g_array_unref);
	g_free(dat->events);
	g_free(dat);
}
