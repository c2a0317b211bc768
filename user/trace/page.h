/*
 * Walks the records of one ring sub-buffer, in this machine's byte order. libtraceevent's kbuffer trusts the
 * lengths that it reads, and a stored trace may be damaged.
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

struct page_cursor {
	const uint8_t *next, *end;
	uint64_t time;
	bool after_gap; /* the ring overwrote records just before this page */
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

static inline struct page_cursor page_begin(const uint8_t *page, size_t page_size)
{
	size_t size = MIN(page_data_size(page), page_size - PAGE_HEADER_SIZE);

	return (struct page_cursor){ .next = page + PAGE_HEADER_SIZE,
		                     .end = page + PAGE_HEADER_SIZE + size,
		                     .time = load64(page),
		                     .after_gap = load32(page + 8) & PAGE_MISSED_EVENTS };
}

/* An absolute stamp lacks the clock's top bits. */
static inline uint64_t widen_stamp(uint64_t stamp, uint64_t previous)
{
	uint64_t top = previous >> STAMP_BITS << STAMP_BITS;

	return top && (stamp | top) < previous ? (stamp | top) + (UINT64_C(1) << STAMP_BITS) : stamp | top;
}

static inline __attribute__((always_inline)) bool page_next(struct page_cursor *cursor, struct record *record)
{
	while (cursor->end - cursor->next >= 8) {
		const uint8_t *entry = cursor->next;
		uint32_t type = load32(entry) & ((1U << TYPE_BITS) - 1), delta = load32(entry) >> TYPE_BITS;
		uint64_t word = load32(entry + 4);
		bool sized = type == ENTRY_LONG_DATA || type == ENTRY_PADDING;

		if (G_UNLIKELY(type >= ENTRY_TIME_EXTEND)) {
			uint64_t time = word << DELTA_BITS | delta;

			cursor->time = type == ENTRY_TIME_EXTEND ? cursor->time + time
			                                         : widen_stamp(time, cursor->time);
			cursor->next += 8;
			continue;
		}

		uint64_t size = 4 + (sized ? word : type * UINT64_C(4)), header = sized ? 8 : 4;

		if (G_UNLIKELY(size > (uint64_t)(cursor->end - entry) || (type == ENTRY_PADDING && !delta)))
			break;
		cursor->next += size;
		cursor->time += delta;
		if (G_UNLIKELY(type == ENTRY_PADDING || size < header + COMMON_FIELDS_SIZE))
			continue;
		*record = (struct record){ entry, entry + header, size - header, (int64_t)cursor->time };
		return true;
	}
	return false;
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
