/*
 * Walks the records of one ring sub-buffer. libtraceevent's kbuffer trusts the lengths that it reads, and a
 * stored trace may be damaged.
 */
#pragma once

#include <string.h>

#include "base/base.h"

#define PAGE_HEADER_SIZE 16
#define PAGE_MISSED_EVENTS (UINT32_C(1) << 31)
#define PAGE_MISSED_STORED (UINT32_C(1) << 30)

#define TYPE_BITS 5
#define DELTA_BITS 27
#define STAMP_BITS 59
#define COMMON_FIELDS_SIZE 8

enum entry_type {
	ENTRY_LONG_DATA = 0,
	ENTRY_PADDING = 29,
	ENTRY_TIME_EXTEND = 30,
	ENTRY_TIME_STAMP = 31
};

/* How the recording machine laid a page out. */
struct page_form {
	size_t long_size;
	bool swapped; /* its byte order is not this machine's */
};

struct page_cursor {
	const uint8_t *next, *end;
	uint64_t time;
	bool after_gap; /* the ring overwrote records just before this page */
	int64_t gap;    /* how many, if the page had room to say; else UNKNOWN */
	bool damaged;   /* a length points past the end */
};

struct record {
	const uint8_t *entry; /* its header in the page */
	const uint8_t *data;
	uint32_t size;
	int64_t time;
};

static inline uint32_t load32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint64_t load64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint32_t page_data_size(const uint8_t *page)
{
	return load32(page + 8) & ~(PAGE_MISSED_EVENTS | PAGE_MISSED_STORED);
}

static inline uint64_t load_number(const uint8_t *bytes, size_t size, bool swapped)
{
	uint16_t half;

	switch (size) {
	case 1:
		return *bytes;
	case 2:
		memcpy(&half, bytes, sizeof(half));
		return swapped ? GUINT16_SWAP_LE_BE(half) : half;
	case 4:
		return swapped ? GUINT32_SWAP_LE_BE(load32(bytes)) : load32(bytes);
	default:
		return swapped ? GUINT64_SWAP_LE_BE(load64(bytes)) : load64(bytes);
	}
}

/* The page must hold its header at least. */
static inline struct page_cursor page_begin_as(const uint8_t *page, size_t page_size, struct page_form form)
{
	uint32_t commit = load_number(page + 8, form.long_size, form.swapped);
	size_t header = 8 + form.long_size, stated = commit & ~(PAGE_MISSED_EVENTS | PAGE_MISSED_STORED);
	size_t size = MIN(stated, page_size - header);
	bool counted = commit & PAGE_MISSED_STORED && header + size + form.long_size <= page_size;

	return (struct page_cursor){
		.next = page + header,
		.end = page + header + size,
		.time = load_number(page, 8, form.swapped),
		.after_gap = commit & PAGE_MISSED_EVENTS,
		.gap = counted ? (int64_t)load_number(page + header + size, form.long_size, form.swapped)
		               : UNKNOWN,
		.damaged = stated > size,
	};
}

static inline struct page_cursor page_begin(const uint8_t *page, size_t page_size)
{
	return page_begin_as(page, page_size, (struct page_form){ .long_size = 8 });
}

/* An absolute stamp lacks the clock's top bits. */
static inline uint64_t widen_stamp(uint64_t stamp, uint64_t previous)
{
	uint64_t top = previous >> STAMP_BITS << STAMP_BITS;

	return top && (stamp | top) < previous ? (stamp | top) + (UINT64_C(1) << STAMP_BITS) : stamp | top;
}

static inline __attribute__((always_inline)) bool page_next_as(struct page_cursor *cursor,
                                                               struct record *record, bool swapped)
{
	bool big_endian = swapped != (G_BYTE_ORDER == G_BIG_ENDIAN);

	while (cursor->end - cursor->next >= 8) {
		const uint8_t *entry = cursor->next;
		uint32_t bits = load_number(entry, 4, swapped);
		uint32_t type = big_endian ? bits >> DELTA_BITS : bits & ((1U << TYPE_BITS) - 1);
		uint32_t delta = big_endian ? bits & ((1U << DELTA_BITS) - 1) : bits >> TYPE_BITS;
		uint64_t word = load_number(entry + 4, 4, swapped);
		bool sized = type == ENTRY_LONG_DATA || type == ENTRY_PADDING;

		if (G_UNLIKELY(type >= ENTRY_TIME_EXTEND)) {
			uint64_t time = word << DELTA_BITS | delta;

			cursor->time = type == ENTRY_TIME_EXTEND ? cursor->time + time
			                                         : widen_stamp(time, cursor->time);
			cursor->next += 8;
			continue;
		}

		uint64_t size = 4 + (sized ? word : type * UINT64_C(4)), header = sized ? 8 : 4;

		if (G_UNLIKELY(size > (uint64_t)(cursor->end - entry) || (type == ENTRY_PADDING && !delta))) {
			cursor->damaged |= type != ENTRY_PADDING;
			break;
		}
		cursor->next += size;
		cursor->time += delta;
		if (G_UNLIKELY(type == ENTRY_PADDING || size < header + COMMON_FIELDS_SIZE))
			continue;
		*record = (struct record){ entry, entry + header, size - header, (int64_t)cursor->time };
		return true;
	}
	return false;
}

/* These three take the byte order to be this machine's. */
static inline __attribute__((always_inline)) bool page_next(struct page_cursor *cursor, struct record *record)
{
	return page_next_as(cursor, record, false);
}

static inline uint16_t record_type(const struct record *record)
{
	uint16_t type;

	memcpy(&type, record->data, sizeof(type));
	return type;
}

static inline int32_t record_pid(const struct record *record)
{
	return (int32_t)load32(record->data + 4);
}
