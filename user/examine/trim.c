#include "examine/trim.h"

#include "trace/page.h"

static void *cut_key(int64_t pid, int64_t event_id)
{
	return GSIZE_TO_POINTER((size_t)pid << 16 | event_id);
}

GHashTable *index_cuts(const struct edge *edge)
{
	GHashTable *index = g_hash_table_new(NULL, NULL);

	EACH (struct cut, cut, edge->cuts)
		g_hash_table_insert(index, cut_key(cut->pid, cut->event_id), cut);
	return index;
}

static bool beyond(const struct border *border, const struct record *record)
{
	if (record->time > border->fence)
		return true;
	if (record->time <= border->opened)
		return false;

	const struct cut *cut =
		g_hash_table_lookup(border->cuts, cut_key(record_pid(record), record_type(record)));

	return cut && record->time > cut->stamp;
}

/* Returns the counter that a record outside the window adds to, or NULL for one inside. */
static int64_t *outside(struct trim *trim, const struct record *record)
{
	if (trim->at_start && !beyond(&trim->start, record))
		return &trim->cpu->trimmed_before;
	if (trim->at_end && beyond(&trim->end, record))
		return record->time > trim->end.fence ? &trim->cpu->trimmed_after
		                                      : &trim->cpu->trimmed_within;
	return NULL;
}

struct page_builder {
	uint8_t *page;
	size_t size;
	int64_t time;
};

static void put_word(struct page_builder *builder, uint32_t word)
{
	memcpy(builder->page + builder->size, &word, sizeof(word));
	builder->size += sizeof(word);
}

/* There is always room: a jump in time needs fewer bytes than whatever stood between the two records. */
static void put_record(struct page_builder *builder, const struct record *record)
{
	size_t rest = record->data + record->size - record->entry - 4;

	if (builder->size == PAGE_HEADER_SIZE) {
		builder->time = record->time;
		memcpy(builder->page, &builder->time, sizeof(builder->time));
	}

	uint64_t delta = record->time - builder->time;

	if (delta >> DELTA_BITS) {
		put_word(builder, (uint32_t)record->time << TYPE_BITS | ENTRY_TIME_STAMP);
		put_word(builder, (uint64_t)record->time >> DELTA_BITS);
		delta = 0;
	}
	put_word(builder, delta << TYPE_BITS | (load32(record->entry) & ((1U << TYPE_BITS) - 1)));
	memcpy(builder->page + builder->size, record->entry + 4, rest);
	builder->size += rest;
	builder->time = record->time;
}

/* Returns whether the page keeps a record. `scratch` is twice a page, in case the page is damaged. */
static bool trim_page(struct trim *trim, uint8_t *page, uint8_t *scratch, bool *changed)
{
	struct page_cursor cursor = page_begin(page, trim->page_size);
	struct page_builder builder = { .page = scratch, .size = PAGE_HEADER_SIZE };
	bool inherited_gap = trim->cpu->gap_at_end, removed = false;
	bool before_window = trim->at_start && (int64_t)cursor.time <= trim->start.opened;
	bool gap = inherited_gap || (cursor.after_gap && !before_window);
	struct record record;

	while (page_next(&cursor, &record)) {
		int64_t *counter = outside(trim, &record);

		if (counter) {
			++*counter;
			removed = true;
		} else {
			put_record(&builder, &record);
		}
	}

	bool kept = builder.size > PAGE_HEADER_SIZE;

	trim->cpu->gap_at_end = gap && !kept;
	*changed |= removed || inherited_gap || !kept;
	if (kept && (removed || inherited_gap)) {
		size_t size = MIN(builder.size, trim->page_size);
		uint64_t commit = (size - PAGE_HEADER_SIZE) | (gap ? PAGE_MISSED_EVENTS : 0);

		memcpy(scratch + 8, &commit, sizeof(commit));
		memcpy(page, scratch, size);
		memset(page + size, 0, trim->page_size - size);
	}
	return kept;
}

bool trim_pages(struct trim *trim, GByteArray *pages)
{
	g_autofree uint8_t *scratch = g_malloc(2 * trim->page_size);
	bool changed = false;
	size_t kept = 0;

	for (size_t offset = 0; offset + trim->page_size <= pages->len; offset += trim->page_size) {
		uint8_t *page = pages->data + offset;

		if ((int64_t)load64(page) > trim->start.fence)
			trim->at_start = false;
		if (!trim_page(trim, page, scratch, &changed))
			continue;
		memmove(pages->data + kept, page, trim->page_size);
		kept += trim->page_size;
	}
	g_byte_array_set_size(pages, kept);
	return changed;
}
