#include "trace/dat_bytes.h"

#include <errno.h>

bool going(const struct parser *parser)
{
	return !parser->fault && !parser->file->header_cut;
}

void blame(struct parser *parser, const char *fault)
{
	if (going(parser))
		parser->fault = fault;
}

struct bytes file_from(struct parser *parser, int64_t offset)
{
	return (struct bytes){ parser, NULL, offset, parser->dat->size };
}

struct bytes take_bytes(struct bytes *bytes, int64_t size)
{
	struct parser *parser = bytes->parser;

	if (size < 0 || bytes->at < 0)
		blame(parser, "a size or an offset is out of all proportion");
	else if (size > bytes->end - bytes->at && (bytes->memory || bytes->end < parser->dat->size))
		blame(parser, "a part is shorter than what it says it holds");
	else if (size > bytes->end - bytes->at && going(parser))
		parser->file->header_cut = true;
	if (!going(parser))
		return (struct bytes){ parser };
	bytes->at += size;
	return (struct bytes){ parser, bytes->memory, bytes->at - size, bytes->at };
}

static void copy_out(struct bytes part, void *out)
{
	if (part.memory)
		memcpy(out, part.memory + part.at, part.end - part.at);
	else if (!read_at(part.parser->file->reading->fd, out, part.end - part.at, part.at))
		blame(part.parser, g_strerror(errno));
}

int64_t take_number(struct bytes *bytes, size_t size)
{
	uint8_t raw[8] = { 0 };

	copy_out(take_bytes(bytes, (int64_t)size), raw);
	return (int64_t)load_number(raw, size, bytes->parser->dat->form.swapped);
}

bool afford(struct parser *parser, int64_t size)
{
	if ((parser->budget -= size) < 0)
		blame(parser, "its formats and options take more than the limit of 128 MB");
	return going(parser);
}

char *take_text(struct bytes *bytes, int64_t size)
{
	struct bytes part = take_bytes(bytes, size);

	if (!afford(bytes->parser, part.end - part.at))
		return g_strdup("");

	char *text = g_malloc0(size + 1);

	copy_out(part, text);
	return text;
}

char *take_string(struct bytes *bytes)
{
	struct bytes ahead = *bytes;
	char text[LONGEST_NAME + 1] = "";

	copy_out(take_bytes(&ahead, CLAMP(bytes->end - bytes->at, 0, LONGEST_NAME)), text);
	if (strlen(text) == LONGEST_NAME)
		blame(bytes->parser, "a name is longer than 255 bytes");
	take_bytes(bytes, (int64_t)strlen(text) + 1);
	return g_strdup(text);
}

struct chunk dat_chunk_new(const struct dat_file *dat)
{
	struct chunk chunk = chunk_new();

	chunk.swapped = dat->form.swapped;
	chunk.zlib = dat->zlib;
	return chunk;
}

/* A section of version 7. If it is compressed, what is returned lies in the chunk. */
struct bytes open_section(struct parser *parser, int64_t offset, enum dat_id id, struct chunk *chunk)
{
	struct bytes bytes = file_from(parser, offset);

	if (take_number(&bytes, 2) != id)
		blame(parser, "an offset points to the wrong section");

	bool compressed = take_number(&bytes, 2) & DAT_COMPRESSED;

	take_number(&bytes, 4);

	struct bytes body = take_bytes(&bytes, take_number(&bytes, 8));

	if (!compressed || !going(parser))
		return body;
	chunk->largest = LARGEST_PART;
	if (!chunk_read(chunk, parser->file->reading->fd, &body.at, parser->dat->size))
		blame(parser, errno == EFBIG ? "a section is larger than the limit of 64 MB"
		                             : "a section's size is wrong");
	else if (!chunk_unpack(chunk))
		blame(parser, "a section cannot be decompressed");
	if (!afford(parser, chunk->plain->len) || !chunk->plain->len)
		return (struct bytes){ parser };
	return (struct bytes){ parser, chunk->plain->data, 0, chunk->plain->len };
}
