/* Runs of sub-buffers, compressed as trace.dat version 7 stores them. A CPU's spool is a row of these too. */
#pragma once

#include <zstd.h>

#include "base/base.h"

#define CHUNK_SIZE (512 * KB)
#define LARGEST_CHUNK (16 * MB)

struct chunk_header {
	uint32_t packed_size, plain_size;
};

struct chunk {
	GByteArray *plain;
	GByteArray *packed; /* begins with the header */
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;

	/* For reading another recorder's file. */
	bool swapped, zlib;
	int64_t largest;
};

struct chunk chunk_new(void);
void chunk_clear(struct chunk *chunk);
#define auto_chunk __attribute__((cleanup(chunk_clear))) struct chunk

/* Replaces chunk->packed. */
void chunk_pack(struct chunk *chunk, const void *plain, size_t size);
/*
 * Reads the chunk at *offset into chunk->packed, and steps over it. False if it is not whole before `end`;
 * errno is then ENODATA if the file ended, and EFBIG if the chunk is larger than chunk->largest.
 */
bool chunk_read(struct chunk *chunk, int fd, int64_t *offset, int64_t end);
bool chunk_unpack(struct chunk *chunk);
