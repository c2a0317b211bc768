#include "trace/dat_reader.h"

#include <string.h>

#include "trace/dat.h"

#define LONGEST_PREAMBLE 128
#define LARGEST_OPTIONS (16 * MB)

/* Reading past the end gives zeros and sets `overrun`, so callers check once. */
struct bytes {
	const uint8_t *next;
	size_t left;
	bool overrun;
};

static struct bytes take_bytes(struct bytes *bytes, size_t size)
{
	struct bytes part = { bytes->next, size };

	if (size > bytes->left) {
		*bytes = (struct bytes){ bytes->next, 0, true };
		return *bytes;
	}
	bytes->next += size;
	bytes->left -= size;
	return part;
}

static int64_t take_number(struct bytes *bytes, size_t size)
{
	struct bytes part = take_bytes(bytes, size);
	int64_t value = 0;

	memcpy(&value, part.next, part.left);
	return value;
}

static const char *take_string(struct bytes *bytes)
{
	struct bytes part = take_bytes(bytes, strnlen((const char *)bytes->next, bytes->left) + 1);

	return part.overrun ? "" : (const char *)part.next;
}

static bool read_buffer_option(struct bytes option, struct dat_file *file)
{
	take_number(&option, 8);
	if (*take_string(&option))
		return true;
	take_string(&option);
	file->page_size = take_number(&option, 4);
	for (int64_t left = take_number(&option, 4); left > 0 && !option.overrun; left--) {
		struct cpu_extent *extent = APPEND(file->extents, struct cpu_extent);

		extent->cpu = take_number(&option, 4);
		extent->offset = take_number(&option, 8);
		extent->size = take_number(&option, 8);
	}
	return !option.overrun;
}

static bool read_options(int64_t offset, struct dat_file *file)
{
	uint64_t section[2];

	if (!read_at(file->fd, section, sizeof(section), offset) || section[1] > LARGEST_OPTIONS)
		return false;

	g_autofree uint8_t *content = g_malloc(section[1] + 1);
	struct bytes options = { content, section[1] };

	if (!read_at(file->fd, content, section[1], offset + DAT_SECTION_HEADER_SIZE))
		return false;
	for (int64_t id; (id = take_number(&options, 2)) != DAT_DONE;) {
		struct bytes option = take_bytes(&options, take_number(&options, 4));

		if (id == DAT_TRACEID)
			file->capture_id = take_number(&option, 8);
		else if (id == DAT_BUFFER && !read_buffer_option(option, file))
			return false;
	}
	return !options.overrun;
}

bool dat_read_header(int fd, struct dat_file *file)
{
	uint8_t preamble[LONGEST_PREAMBLE];
	struct bytes bytes = { preamble, sizeof(preamble) };

	*file = (struct dat_file){ .fd = fd, .capture_id = UNKNOWN };
	if (!read_at(fd, preamble, sizeof(preamble), 0) || strcmp(take_string(&bytes), DAT_MAGIC "7") != 0)
		return false;
	take_bytes(&bytes, 6); /* byte order, size of a long, page size */
	if (strcmp(take_string(&bytes), "zstd") != 0)
		return false;
	take_string(&bytes);
	return read_options(take_number(&bytes, 8), file);
}

void dat_file_clear(struct dat_file *file)
{
	g_clear_pointer(&file->extents, g_array_unref);
}
