#include "trace/dat_pages.h"

#include <errno.h>

#include "base/text.h"

#define PLAIN_BLOCK (128 * KB)

struct dat_pages dat_pages_of(struct trace_file *file, const struct dat_stream *stream)
{
	return (struct dat_pages){ file,
		                   stream,
		                   dat_chunk_new(file->reading->dat),
		                   .offset = stream->extent.offset,
		                   .end = stream->extent.offset + stream->extent.size,
		                   .chunks = UNKNOWN,
		                   .ended = !stream->extent.size };
}

struct dat_pages dat_pages_begin(struct trace_file *file, size_t stream)
{
	return dat_pages_of(file, AT(file->reading->dat->streams, struct dat_stream, stream));
}

void dat_pages_end(struct dat_pages *pages)
{
	chunk_clear(&pages->chunk);
}

static enum page_status give_up(struct dat_pages *pages, int cause)
{
	pages->ended = true;
	return cause == ENODATA ? PAGES_CUT
	       : cause == EFBIG ? PAGES_TOO_LARGE
	       : cause          ? PAGES_DAMAGED
	                        : PAGES_ENDED;
}

static enum page_status read_plain(struct dat_pages *pages)
{
	const struct reading *reading = pages->file->reading;
	int64_t page_size = pages->stream->page_size,
		left = MIN(pages->end, reading->dat->size) - pages->offset;
	int64_t size = MIN(left, MAX(PLAIN_BLOCK / page_size, 1) * page_size);

	if (size <= 0)
		return give_up(pages, pages->offset < pages->end ? ENODATA : 0);
	g_byte_array_set_size(pages->chunk.plain, size);
	if (!read_at(reading->fd, pages->chunk.plain->data, size, pages->offset))
		return give_up(pages, errno);
	pages->offset += size;
	return PAGE_READ;
}

static enum page_status read_compressed(struct dat_pages *pages)
{
	const struct reading *reading = pages->file->reading;
	uint8_t count[sizeof(uint32_t)];

	if (pages->chunks == UNKNOWN) {
		if (!read_at(reading->fd, count, sizeof(count), pages->offset))
			return give_up(pages, errno);
		pages->chunks = (int64_t)load_number(count, sizeof(count), reading->dat->form.swapped);
		pages->offset += sizeof(count);
	}
	/* trace-cmd leaves the count out of the size. */
	if (!pages->chunks--)
		return give_up(pages, pages->offset < pages->end ? EINVAL : 0);
	if (!chunk_read(&pages->chunk, reading->fd, &pages->offset, pages->end + (int64_t)sizeof(count)))
		return give_up(pages, errno);
	return chunk_unpack(&pages->chunk) ? PAGE_READ : PAGES_DAMAGED;
}

enum page_status dat_block_next(struct dat_pages *pages)
{
	int64_t before = pages->offset;
	enum page_status status = pages->ended                ? PAGES_ENDED
	                          : pages->stream->compressed ? read_compressed(pages)
	                                                      : read_plain(pages);

	note_progress(pages->file, pages->offset - before);
	pages->position = status == PAGE_READ ? 0 : pages->chunk.plain->len;
	return status;
}

enum page_status dat_page_next(struct dat_pages *pages, struct page_cursor *cursor)
{
	const GByteArray *block = pages->chunk.plain;

	while (block->len - pages->position < PAGE_HEADER_SIZE) {
		enum page_status status = dat_block_next(pages);

		if (status != PAGE_READ)
			return status;
	}

	size_t size = MIN((size_t)pages->stream->page_size, block->len - pages->position);

	*cursor = page_begin_as(block->data + pages->position, size, pages->file->reading->dat->form);
	pages->position += size;
	return PAGE_READ;
}

static int64_t shown_time(const struct dat_file *dat, uint64_t stamp)
{
	if (G_UNLIKELY(dat->time_factor))
		stamp = (uint64_t)((unsigned __int128)stamp * dat->time_factor >> dat->time_shift);
	return (int64_t)((stamp + dat->time_offset) & LATEST_TIME);
}

static bool put_mark(struct dat_records *records, enum record_kind kind, int64_t lost)
{
	const struct dat_stream *stream = records->pages.stream;

	records->record =
		(struct trace_record){ kind, .time = records->record.time, .cpu = (int)stream->extent.cpu,
		                       .instance = stream->instance, .lost = lost };
	return true;
}

/* False at the end. If there is something to say before the page's records, the record becomes a mark. */
static bool turn_page(struct dat_records *records, GError **error)
{
	struct dat_pages *pages = &records->pages;
	const struct dat_file *dat = pages->file->reading->dat;
	bool at_cut = pages->offset == dat->size && pages->offset < pages->end &&
	              pages->position == pages->chunk.plain->len;
	bool damaged = records->page.damaged && !at_cut;

	records->page = (struct page_cursor){ 0 };
	records->record = (struct trace_record){ .time = records->record.time,
		                                 .cpu = (int)pages->stream->extent.cpu,
		                                 .instance = pages->stream->instance };
	switch (damaged ? PAGES_DAMAGED : dat_page_next(pages, &records->page)) {
	case PAGE_READ:
		if (!records->page.after_gap)
			return true;
		records->record.time = shown_time(dat, records->page.time);
		return put_mark(records, MARK_LOST,
		                records->page.gap > 0 && records->page.gap <= LARGEST_COUNT
		                        ? records->page.gap
		                        : UNKNOWN);
	case PAGES_DAMAGED:
		return put_mark(records, MARK_DAMAGED, UNKNOWN);
	case PAGES_CUT:
		return put_mark(records, MARK_CUT, UNKNOWN);
	case PAGES_TOO_LARGE:
		return fail(error,
		            "%s has a compressed chunk larger than the limit of %s; try `trace-cmd convert "
		            "--compression none`",
		            pages->file->path, size_phrase(pages->chunk.largest).text);
	default:
		return false;
	}
}

bool dat_record_next(struct dat_records *records, GError **error)
{
	const struct dat_file *dat = records->pages.file->reading->dat;
	struct trace_record *record = &records->record;
	bool swapped = dat->form.swapped;
	struct record raw;

	while (!(swapped ? page_next_as(&records->page, &raw, true) : page_next(&records->page, &raw))) {
		if (!turn_page(records, error))
			return false;
		if (is_mark(record))
			return true;
	}
	record->event = dat->events[load_number(raw.data, 2, swapped)] ?: dat->unknown;
	record->kind = record->event->kind;
	record->time = shown_time(dat, raw.time);
	record->pid = (int)load_number(raw.data + 4, 4, swapped);
	record->body = (struct slice){ (const char *)raw.data, raw.size };
	return true;
}
