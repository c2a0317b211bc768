#include "trace/dat_header.h"

#include <string.h>

#include "trace/chunk.h"
#include "trace/dat.h"

#define PUT(bytes, type, value) g_byte_array_append(bytes, (const uint8_t *)&(type){ value }, sizeof(type))

static void put_string(GByteArray *bytes, const char *text)
{
	g_byte_array_append(bytes, (const uint8_t *)text, strlen(text) + 1);
}

static void put_sized(GByteArray *bytes, const char *text, size_t size_width)
{
	size_t size = text ? strlen(text) : 0;

	if (size_width == 4)
		PUT(bytes, uint32_t, size);
	else
		PUT(bytes, uint64_t, size);
	g_byte_array_append(bytes, (const uint8_t *)text, size);
}

static void put_section_header(GByteArray *bytes, enum dat_id id, uint16_t flags, uint64_t size)
{
	PUT(bytes, uint16_t, id);
	PUT(bytes, uint16_t, flags);
	PUT(bytes, uint32_t, 0);
	PUT(bytes, uint64_t, size);
}

static void put_option(GByteArray *options, enum dat_id id, const void *data, size_t size)
{
	PUT(options, uint16_t, id);
	PUT(options, uint32_t, size);
	g_byte_array_append(options, data, size);
}

static void put_text_option(GByteArray *options, enum dat_id id, char *owned_text)
{
	put_option(options, id, owned_text, strlen(owned_text) + 1);
	g_free(owned_text);
}

/* Empties `body`, ready for the next section. */
static void put_section(struct dat_header *header, enum dat_id id, GByteArray *body)
{
	auto_chunk chunk = chunk_new();

	if (id != DAT_STRINGS)
		put_option(header->options, id, &(uint64_t){ header->bytes->len }, sizeof(uint64_t));
	chunk_pack(&chunk, body->data, body->len);
	put_section_header(header->bytes, id, DAT_COMPRESSED, chunk.packed->len);
	g_byte_array_append(header->bytes, chunk.packed->data, chunk.packed->len);
	g_byte_array_set_size(body, 0);
}

static void put_event_formats(GByteArray *body, const GArray *events)
{
	uint32_t systems = 0;

	PUT(body, uint32_t, 0);
	/* A tracer's records come last, and have their formats among ftrace's own. */
	for (size_t first = 0, end;
	     first < length(events) && !AT(events, struct event_facts, first)->by_tracer;
	     first = end, systems++) {
		const char *name = AT(events, struct event_facts, first)->name;
		size_t size = strcspn(name, ":");
		g_autofree char *system = g_strndup(name, size);

		for (end = first + 1; end < length(events); end++)
			if (AT(events, struct event_facts, end)->by_tracer ||
			    strncmp(AT(events, struct event_facts, end)->name, name, size + 1) != 0)
				break;
		put_string(body, system);
		PUT(body, uint32_t, end - first);
		for (size_t i = first; i < end; i++)
			put_sized(body, AT(events, struct event_facts, i)->format, 8);
	}
	memcpy(body->data, &systems, sizeof(systems));
}

static void put_sections(struct dat_header *header, const struct evidence *evidence,
                         const struct trace_symbols *symbols)
{
	const struct trace_layout *layout = &evidence->layout;
	g_autoptr(GByteArray) body = g_byte_array_new();

	put_string(body, "header_page");
	put_sized(body, layout->header_page, 8);
	put_string(body, "header_event");
	put_sized(body, layout->header_event, 8);
	put_section(header, DAT_HEADER_INFO, body);

	PUT(body, uint32_t, layout->ftrace_formats ? g_strv_length(layout->ftrace_formats) : 0);
	for (char **format = layout->ftrace_formats; format && *format; format++)
		put_sized(body, *format, 8);
	put_section(header, DAT_FTRACE_EVENTS, body);

	put_event_formats(body, evidence->manifest.events);
	put_section(header, DAT_EVENT_FORMATS, body);
	put_sized(body, symbols->kallsyms, 4);
	put_section(header, DAT_KALLSYMS, body);
	put_sized(body, symbols->printk_formats, 4);
	put_section(header, DAT_PRINTK, body);
	put_sized(body, symbols->task_names, 8);
	put_section(header, DAT_CMDLINES, body);
	put_string(body, "tracewitness");
	put_section(header, DAT_STRINGS, body);
}

static void put_facts(GByteArray *options, const struct evidence *evidence)
{
	const struct manifest *manifest = &evidence->manifest;

	put_option(options, DAT_TRACEID, &evidence->capture_id, sizeof(uint64_t));
	put_option(options, DAT_CPUCOUNT, &(uint32_t){ LAST(evidence->cpus, struct cpu_facts)->cpu + 1 }, 4);
	put_text_option(options, DAT_TRACECLOCK, g_strdup_printf("[%s]\n", manifest->clock));
	put_text_option(options, DAT_UNAME,
	                g_strdup_printf("Linux %s %s", manifest->kernel, manifest->machine));
	put_text_option(options, DAT_VERSION, g_strdup(manifest->recorder));
	EACH (struct cpu_facts, cpu, evidence->cpus)
		if (cpu->stats_after)
			put_text_option(options, DAT_CPUSTAT,
			                g_strdup_printf("CPU: %" PRId64 "\n%s", cpu->cpu, cpu->stats_after));
}

struct dat_header dat_header_new(const struct evidence *evidence, const struct trace_symbols *symbols)
{
	struct dat_header header = { g_byte_array_new(), g_byte_array_new() };

	put_string(header.bytes, DAT_MAGIC "7");
	PUT(header.bytes, uint8_t, G_BYTE_ORDER == G_BIG_ENDIAN);
	PUT(header.bytes, uint8_t, sizeof(long));
	PUT(header.bytes, uint32_t, evidence->manifest.page_size);
	put_string(header.bytes, "zstd");
	put_string(header.bytes, ZSTD_versionString());

	size_t options_pointer = header.bytes->len;

	PUT(header.bytes, uint64_t, 0);
	put_sections(&header, evidence, symbols);
	put_facts(header.options, evidence);
	header.fixed_size = header.bytes->len;
	memcpy(header.bytes->data + options_pointer, &(uint64_t){ header.fixed_size }, sizeof(uint64_t));
	return header;
}

static void put_buffer(GByteArray *options, enum dat_id id, const char *name, const struct evidence *evidence,
                       const GArray *extents, uint64_t section)
{
	g_autoptr(GByteArray) buffer = g_byte_array_new();

	PUT(buffer, uint64_t, section);
	put_string(buffer, name);
	put_string(buffer, evidence->manifest.clock);
	if (id == DAT_BUFFER) {
		PUT(buffer, uint32_t, evidence->manifest.page_size);
		PUT(buffer, uint32_t, length(extents));
	}
	EACH (struct cpu_extent, extent, extents) {
		PUT(buffer, uint32_t, extent->cpu);
		PUT(buffer, uint64_t, extent->offset);
		PUT(buffer, uint64_t, extent->size);
	}
	put_option(options, id, buffer->data, buffer->len);
}

/* Ends the options with those for the records, whose section follows. */
static void put_options(struct dat_header *header, enum dat_id id, const struct evidence *evidence,
                        const GArray *extents, const GArray *gap_extents)
{
	/* The first pass finds where that section begins. */
	for (int pass = 0; pass < 2; pass++) {
		g_autoptr(GByteArray) options = g_byte_array_new();
		uint64_t section = header->bytes->len;

		g_byte_array_append(options, header->options->data, header->options->len);
		put_buffer(options, id, "", evidence, extents, section);
		if (gap_extents)
			put_buffer(options, id, GAPS_INSTANCE, evidence, gap_extents, section);
		put_option(options, DAT_DONE, &(uint64_t){ 0 }, sizeof(uint64_t));
		g_byte_array_set_size(header->bytes, header->fixed_size);
		put_section_header(header->bytes, DAT_OPTIONS, 0, options->len);
		g_byte_array_append(header->bytes, options->data, options->len);
	}
}

void dat_header_place(struct dat_header *header, const struct evidence *evidence, const GArray *extents,
                      const GArray *gap_extents, int64_t file_size)
{
	put_options(header, DAT_BUFFER, evidence, extents, gap_extents);
	put_section_header(header->bytes, DAT_BUFFER, DAT_COMPRESSED,
	                   positive(file_size - header->bytes->len - DAT_SECTION_HEADER_SIZE));
}

void dat_header_add_text(struct dat_header *header, const struct evidence *evidence, const char *text)
{
	put_options(header, DAT_BUFFER_TEXT, evidence, NULL, NULL);
	put_section_header(header->bytes, DAT_BUFFER_TEXT, 0, strlen(text));
	g_byte_array_append(header->bytes, (const uint8_t *)text, strlen(text));
}

void dat_header_clear(struct dat_header *header)
{
	g_clear_pointer(&header->bytes, g_byte_array_unref);
	g_clear_pointer(&header->options, g_byte_array_unref);
}
