#include "trace/chunk.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

/* Compression competes with the workload for the CPU. */
#define PACKING_LEVEL 1

struct chunk chunk_new(void)
{
	return (struct chunk){ .plain = g_byte_array_new(),
		               .packed = g_byte_array_new(),
		               .largest = LARGEST_CHUNK };
}

void chunk_clear(struct chunk *chunk)
{
	g_clear_pointer(&chunk->plain, g_byte_array_unref);
	g_clear_pointer(&chunk->packed, g_byte_array_unref);
	g_clear_pointer(&chunk->packer, ZSTD_freeCCtx);
	g_clear_pointer(&chunk->unpacker, ZSTD_freeDCtx);
}

void chunk_pack(struct chunk *chunk, const void *plain, size_t size)
{
	struct chunk_header header = { .plain_size = size };

	if (!chunk->packer)
		chunk->packer = ZSTD_createCCtx();
	g_byte_array_set_size(chunk->packed, sizeof(header) + ZSTD_compressBound(size));

	size_t packed = ZSTD_compressCCtx(chunk->packer, chunk->packed->data + sizeof(header),
	                                  ZSTD_compressBound(size), plain, size, PACKING_LEVEL);

	if (ZSTD_isError(packed))
		g_error("zstd: %s", ZSTD_getErrorName(packed)); /* out of memory, which GLib treats alike */
	header.packed_size = packed;
	memcpy(chunk->packed->data, &header, sizeof(header));
	g_byte_array_set_size(chunk->packed, sizeof(header) + packed);
}

bool chunk_read(struct chunk *chunk, int fd, int64_t *offset, int64_t end)
{
	struct chunk_header header;

	if (!read_at(fd, &header, sizeof(header), *offset))
		return false;
	if (chunk->swapped)
		header = (struct chunk_header){ GUINT32_SWAP_LE_BE(header.packed_size),
			                        GUINT32_SWAP_LE_BE(header.plain_size) };

	int64_t size = (int64_t)sizeof(header) + header.packed_size;

	errno = !header.packed_size || size > end - *offset                   ? EINVAL
	        : MAX(header.packed_size, header.plain_size) > chunk->largest ? EFBIG
	                                                                      : 0;
	if (errno)
		return false;
	g_byte_array_set_size(chunk->packed, size);
	if (!read_at(fd, chunk->packed->data, size, *offset))
		return false;
	memcpy(chunk->packed->data, &header, sizeof(header));
	*offset += size;
	return true;
}

bool chunk_unpack(struct chunk *chunk)
{
	struct chunk_header header;

	memcpy(&header, chunk->packed->data, sizeof(header));
	g_byte_array_set_size(chunk->plain, header.plain_size);
	if (chunk->zlib) {
		uLongf size = header.plain_size;

		return uncompress(chunk->plain->data, &size, chunk->packed->data + sizeof(header),
		                  header.packed_size) == Z_OK &&
		       size == header.plain_size;
	}
	if (!chunk->unpacker)
		chunk->unpacker = ZSTD_createDCtx();
	return ZSTD_decompressDCtx(chunk->unpacker, chunk->plain->data, header.plain_size,
	                           chunk->packed->data + sizeof(header),
	                           header.packed_size) == header.plain_size;
}
