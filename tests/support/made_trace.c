#include "support/made_trace.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define PAGE 4096
#define TICK_ID 300
#define TICK_SIZE 40
#define TIME_EXTEND 30

struct writer {
	const struct made_form *form;
	GByteArray *out;
};

static void set(struct writer writer, size_t at, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		writer.out->data[at + (writer.form->big_endian ? size - 1 - i : i)] = value >> 8 * i;
}

static void pad(struct writer writer, size_t size)
{
	while (writer.out->len < size)
		g_byte_array_append(writer.out, (const uint8_t *)"", 1);
}

/* Returns where it went. */
static size_t put(struct writer writer, uint64_t value, size_t size)
{
	size_t at = writer.out->len;

	pad(writer, at + size);
	set(writer, at, value, size);
	return at;
}

static void put_string(struct writer writer, const char *text)
{
	g_byte_array_append(writer.out, (const uint8_t *)text, strlen(text) + 1);
}

static void put_sized(struct writer writer, const char *text, size_t width)
{
	put(writer, strlen(text), width);
	g_byte_array_append(writer.out, (const uint8_t *)text, strlen(text));
}

static bool is_packed(struct writer writer)
{
	return strcmp(writer.form->packing, "none") != 0;
}

/* Compresses everything from `start` on, in place. */
static void pack_from(struct writer writer, size_t start)
{
	size_t size = writer.out->len - start;
	uLongf room = ZSTD_compressBound(size) + compressBound(size);
	g_autofree uint8_t *packed = g_malloc(room);

	if (strcmp(writer.form->packing, "zlib") == 0)
		compress(packed, &room, writer.out->data + start, size);
	else
		room = ZSTD_compress(packed, room, writer.out->data + start, size, 1);
	g_byte_array_set_size(writer.out, start);
	put(writer, room, 4);
	put(writer, size, 4);
	g_byte_array_append(writer.out, packed, room);
}

/* Every fiftieth record comes a second late, which takes a time extend. */
int64_t made_time(int instance, int cpu, int64_t n)
{
	return 100 * NS_PER_S + n / 50 * NS_PER_S + n * 10000 + cpu * 2000 + instance * 1000;
}

static void put_entry(struct writer writer, uint32_t type, uint32_t delta)
{
	put(writer, writer.form->big_endian ? type << 27 | delta : delta << 5 | type, 4);
}

static void put_page(struct writer writer, int instance, int cpu, int64_t first, int64_t flag)
{
	size_t start = put(writer, made_time(instance, cpu, first), 8),
	       commit = put(writer, 0, writer.form->long_size);
	size_t data = writer.out->len;

	for (int64_t n = first; n < MIN(first + MADE_PER_PAGE, MADE_RECORDS); n++) {
		uint64_t delta =
			n == first ? 0 : made_time(instance, cpu, n) - made_time(instance, cpu, n - 1);

		if (delta >> 27) {
			put_entry(writer, TIME_EXTEND, delta % (1 << 27));
			put(writer, delta >> 27, 4);
		}
		put_entry(writer, TICK_SIZE / 4, delta >> 27 ? 0 : delta);

		size_t record = put(writer, TICK_ID, 2);

		put(writer, 0, 2);
		put(writer, MADE_PID, 4);
		put(writer, n, 8);
		put(writer, -n, 4);
		put(writer, sizeof("tick") << 16 | 32, 4);
		put(writer, MADE_FUNCTION + n, writer.form->long_size);
		pad(writer, record + 32);
		put_string(writer, "tick");
		pad(writer, record + TICK_SIZE);
	}
	set(writer, commit, (writer.out->len - data) | (flag ? 1U << 31 : 0) | (flag > 0 ? 1U << 30 : 0),
	    writer.form->long_size);
	if (flag > 0)
		put(writer, flag, writer.form->long_size);
	pad(writer, start + PAGE);
}

static bool is_victim(const struct made_form *form, int instance, int cpu)
{
	return instance == form->second_instance && cpu == 1;
}

/* Fills in each CPU's offset and size at `table`, whose rows are `stride` apart. */
static void put_cpus(struct writer writer, int instance, size_t table, size_t stride)
{
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		bool packed = is_packed(writer) && cpu < MADE_CPUS - 1;

		pad(writer, (writer.out->len + PAGE - 1) / PAGE * PAGE);

		size_t start = writer.out->len;

		if (packed)
			put(writer, G_N_ELEMENTS(writer.form->flag_on_page), 4);
		for (int64_t first = 0; first < MADE_RECORDS && cpu < MADE_CPUS - 1; first += MADE_PER_PAGE) {
			size_t page = writer.out->len;

			put_page(writer, instance, cpu, first,
			         is_victim(writer.form, instance, cpu)
			                 ? writer.form->flag_on_page[first / MADE_PER_PAGE]
			                 : 0);
			if (packed)
				pack_from(writer, page);
		}
		set(writer, table + cpu * stride, start, 8);
		set(writer, table + cpu * stride + 8, writer.out->len - start, 8);
	}
}

static void put_part(struct writer writer, int id)
{
	int word = writer.form->long_size;
	g_autofree char *page = g_strdup_printf("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
	                                        "\tfield: local_t commit;\toffset:8;\tsize:%d;\tsigned:1;\n"
	                                        "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
	                                        "\tfield: char data;\toffset:%d;\tsize:%d;\tsigned:1;\n",
	                                        word, 8 + word, PAGE - 8 - word);
	g_autofree char *format =
		g_strdup_printf("name: tick\nID: %d\nformat:\n"
	                        "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	                        "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	                        "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	                        "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	                        "\tfield:u64 serial;\toffset:8;\tsize:8;\tsigned:0;\n"
	                        "\tfield:int minus;\toffset:16;\tsize:4;\tsigned:1;\n"
	                        "\tfield:__data_loc char[] label;\toffset:20;\tsize:4;\tsigned:1;\n"
	                        "\tfield:unsigned long function;\toffset:24;\tsize:%d;\tsigned:0;\n\n"
	                        "print fmt: \"serial=%%llu minus=%%d label=%%s function=%%ps\", REC->serial, "
	                        "REC->minus, __get_str(label), REC->function\n",
	                        TICK_ID, word);

	if (id == 16) {
		put_string(writer, "header_page");
		put_sized(writer, page, 8);
		put_string(writer, "header_event");
		put_sized(writer, "\n", 8);
	} else if (id == 18) {
		put(writer, 1, 4);
		put_string(writer, "made");
		put(writer, 1, 4);
		put_sized(writer, format, 8);
	} else {
		put_sized(writer,
		          id == 19   ? "00001000 T early\n00001064 t late\t[module]\n00002000 T end\n"
		          : id == 21 ? "42 a b-1 [2]\n"
		                     : "",
		          id == 21 ? 8 : 4);
	}
}

static void put_option(struct writer writer, int id, const char *text)
{
	put(writer, id, 2);
	put(writer, strlen(text) + 1, 4);
	put_string(writer, text);
}

static void put_text_options(struct writer writer)
{
	const struct made_form *form = writer.form;

	if (form->time_offset)
		put_option(writer, 7, form->time_offset);
	for (int instance = 0; instance <= form->second_instance && !form->no_stats; instance++) {
		if (instance)
			put_option(writer, 2, "\nBuffer: second\n\n");
		for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
			int64_t victim = is_victim(form, instance, cpu),
				held = (cpu < MADE_CPUS - 1 ? MADE_RECORDS : 0) + victim * form->stolen;
			g_autofree char *text = g_strdup_printf(
				"CPU: %d\nentries: %" PRId64 "\noverrun: %" PRId64
				"\ncommit overrun: 0\nbytes: 0\noldest event ts: 1.000000\n"
				"now ts: 200.000000\ndropped events: %" PRId64 "\nread events: %" PRId64 "\n",
				cpu, form->stats_before_reading ? held : 0, victim * form->overrun,
				victim * form->dropped, form->stats_before_reading ? 0 : held);

			put_option(writer, 2, text);
		}
	}
}

static void put_version_6(struct writer writer)
{
	size_t pointer = 0;

	for (int id = 16; id <= 21; id++)
		put_part(writer, id);
	put(writer, MADE_CPUS, 4);
	put_string(writer, "options  ");
	put_text_options(writer);
	put_option(writer, 4, "");
	if (writer.form->second_instance) {
		put(writer, 3, 2);
		put(writer, 8 + sizeof("second"), 4);
		pointer = put(writer, 0, 8);
		put_string(writer, "second");
	}
	put(writer, 0, 2);
	for (int instance = 0; instance <= writer.form->second_instance; instance++) {
		if (instance)
			set(writer, pointer, writer.out->len, 8);
		put_string(writer, "flyrecord");

		size_t table = writer.out->len;

		pad(writer, table + MADE_CPUS * 16);
		put_sized(writer, "local [mono] boot\n", 8);
		put_cpus(writer, instance, table, 16);
	}
}

/* Returns where its size goes. */
static size_t begin_section(struct writer writer, int id, bool packed)
{
	put(writer, id, 2);
	put(writer, packed, 2);
	put(writer, 0, 4);
	return put(writer, 0, 8);
}

static void end_section(struct writer writer, size_t size_at)
{
	set(writer, size_at, writer.out->len - size_at - 8, 8);
}

/* Ends an options section, and returns where the next one's offset goes. */
static size_t end_options(struct writer writer, size_t size_at)
{
	put(writer, 0, 2);
	put(writer, 8, 4);

	size_t next = put(writer, 0, 8);

	end_section(writer, size_at);
	return next;
}

static void put_version_7(struct writer writer)
{
	size_t parts[22];

	put_string(writer, writer.form->packing);
	put_string(writer, "1");

	size_t next = put(writer, 0, 8), size_at;

	for (int id = 16; id <= 21; id++) {
		parts[id] = writer.out->len;
		size_at = begin_section(writer, id, is_packed(writer));
		put_part(writer, id);
		if (is_packed(writer))
			pack_from(writer, size_at + 8);
		end_section(writer, size_at);
	}
	set(writer, next, writer.out->len, 8);
	size_at = begin_section(writer, 0, false);
	for (int id = 16; id <= 21; id++) {
		put(writer, id, 2);
		put(writer, 8, 4);
		put(writer, parts[id], 8);
	}
	put(writer, 8, 2);
	put(writer, 4, 4);
	put(writer, MADE_CPUS, 4);
	put_text_options(writer);
	next = end_options(writer, size_at);
	for (int instance = 0; instance <= writer.form->second_instance; instance++) {
		set(writer, next, writer.out->len, 8);
		size_at = begin_section(writer, 0, false);
		put(writer, 3, 2);

		size_t option = put(writer, 0, 4), section = put(writer, 0, 8);

		put_string(writer, instance ? "second" : "");
		put_string(writer, "mono");
		put(writer, PAGE, 4);

		size_t table = put(writer, MADE_CPUS, 4) + 8;

		for (int cpu = 0; cpu < MADE_CPUS; cpu++)
			pad(writer, put(writer, cpu, 4) + 20);
		set(writer, option, writer.out->len - section, 4);
		next = end_options(writer, size_at);
		set(writer, section, writer.out->len, 8);
		size_at = begin_section(writer, 3, is_packed(writer));
		put_cpus(writer, instance, table, 20);
		end_section(writer, size_at);
	}
}

GBytes *make_trace(const struct made_form *form)
{
	struct writer writer = { form, g_byte_array_new() };

	put_string(writer, form->version == 6 ? "\x17\x08\x44tracing6" : "\x17\x08\x44tracing7");
	put(writer, form->big_endian, 1);
	put(writer, form->long_size, 1);
	put(writer, PAGE, 4);
	(form->version == 6 ? put_version_6 : put_version_7)(writer);
	return g_byte_array_free_to_bytes(writer.out);
}

GArray *every_form(void)
{
	static const char *const packings[] = { "none", "none", "zlib", "zstd" };
	GArray *forms = NULL;

	for (int i = 0; i < 16; i++)
		*APPEND(forms, struct made_form) =
			(struct made_form){ i % 4 ? 7 : 6, i & 4 ? 4 : 8, i & 8, packings[i % 4],
			                    .second_instance = true };
	return forms;
}
