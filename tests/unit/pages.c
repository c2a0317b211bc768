/* The page walker and the trimmer, against libtraceevent's reader. */
#include "support/test.h"

#include <traceevent/kbuffer.h>

#include "examine/trim.h"
#include "trace/page.h"

#define PAGE 4096
#define ROUNDS 300

struct sighting {
	int64_t time, pid, size;
};

static void put(uint8_t **at, uint32_t word)
{
	memcpy(*at, &word, sizeof(word));
	*at += sizeof(word);
}

/* Short and long records, time extends and discarded records, as the kernel writes them. */
static void fill_page(GRand *random, uint8_t *page, uint64_t start)
{
	uint8_t *at = page + PAGE_HEADER_SIZE;

	memset(page, 0, PAGE);
	memcpy(page, &start, sizeof(start));
	while (at < page + PAGE - 400) {
		uint32_t kind = draw(random, 0, 9), words = draw(random, 3, kind == 0 ? 70 : 28);
		uint32_t delta = draw(random, 1, kind == 3 ? (1 << DELTA_BITS) - 1 : 500);

		put(&at, delta << TYPE_BITS | (kind == 1   ? ENTRY_TIME_EXTEND
		                               : kind == 2 ? ENTRY_PADDING
		                               : kind      ? words
		                                           : 0));
		if (kind <= 2)
			put(&at, kind == 1 ? 1 : words * 4 + 4);
		if (kind == 1)
			continue;
		put(&at, 100);
		put(&at, draw(random, 1, 3));
		at += (size_t)(words - 2) * 4;
	}
	memcpy(page + 8, &(uint64_t){ at - page - PAGE_HEADER_SIZE }, 8);
}

static GArray *read_with_kbuffer(uint8_t *pages, size_t size)
{
	struct kbuffer *reader = kbuffer_alloc(KBUFFER_LSIZE_8, KBUFFER_ENDIAN_LITTLE);
	GArray *seen = g_array_new(false, true, sizeof(struct sighting));
	unsigned long long time;

	for (uint8_t *page = pages; page < pages + size; page += PAGE) {
		kbuffer_load_subbuffer(reader, page);
		for (uint8_t *data = kbuffer_read_event(reader, &time); data;
		     data = kbuffer_next_event(reader, &time))
			*APPEND(seen, struct sighting) = (struct sighting){ (int64_t)time, load32(data + 4),
				                                            kbuffer_event_size(reader) };
	}
	kbuffer_free(reader);
	return seen;
}

TEST(the_page_walker_agrees_with_libtraceevent)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	uint8_t page[PAGE];

	for (int round = 0; round < ROUNDS; round++) {
		fill_page(random, page, draw(random, 0, 1 << 30));

		g_autoptr(GArray) expected = read_with_kbuffer(page, PAGE);
		struct page_cursor cursor = page_begin(page, PAGE);
		struct record record;

		EACH (struct sighting, sighting, expected) {
			expect(page_next(&cursor, &record), "too few records");
			expect_equal(record.time, sighting->time);
			expect_equal(record_pid(&record), sighting->pid);
			expect_equal(record.size, sighting->size);
		}
		expect(expected->len && !page_next(&cursor, &record), "too many records");
	}
}

TEST(trimming_keeps_just_the_window_with_its_times)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GByteArray) pages = g_byte_array_set_size(g_byte_array_new(), 3 * PAGE);

		for (size_t i = 0; i < 3; i++)
			fill_page(random, pages->data + i * PAGE, (uint64_t)i << 36);

		g_autoptr(GArray) all = read_with_kbuffer(pages->data, pages->len);
		int64_t times[4];

		for (int i = 0; i < 4; i++)
			times[i] = AT(all, struct sighting,
			              draw(random, i * all->len / 4, (i + 1) * all->len / 4 - 1))
			                   ->time;

		/* Task 1 crosses the start early, and task 2 the end. */
		struct edge start = { 0 }, end = { 0 };

		*APPEND(start.cuts, struct cut) = (struct cut){ 1, 100, times[0] };
		*APPEND(end.cuts, struct cut) = (struct cut){ 2, 100, times[2] };

		g_autoptr(GHashTable) start_cuts = index_cuts(&start);
		g_autoptr(GHashTable) end_cuts = index_cuts(&end);
		struct cpu_facts cpu = { 0 };
		struct trim trim = { { times[0], times[1], start_cuts },
			             { times[2], times[3], end_cuts },
			             true,
			             true,
			             PAGE,
			             &cpu };

		trim_pages(&trim, pages);

		g_autoptr(GArray) kept = read_with_kbuffer(pages->data, pages->len);
		size_t count = 0;

		EACH (struct sighting, sighting, all)
			if (sighting->time > times[sighting->pid == 1 ? 0 : 1] &&
			    sighting->time <= times[sighting->pid == 2 ? 2 : 3]) {
				expect(count < kept->len, "too few records");
				assert_memory_equal(sighting, AT(kept, struct sighting, count++),
				                    sizeof(*sighting));
			}
		expect_equal(kept->len, count);
		expect_equal(cpu.trimmed_before + cpu.trimmed_within + cpu.trimmed_after, all->len - count);
		g_array_unref(start.cuts);
		g_array_unref(end.cuts);
	}
}

TEST(a_damaged_page_is_never_read_past_its_end)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	g_autofree uint8_t *page = g_malloc(PAGE);

	for (int round = 0; round < 10 * ROUNDS; round++) {
		struct record record;

		fill_page(random, page, 0);
		for (int i = 0; i < 20; i++)
			page[draw(random, 8, i ? PAGE - 1 : 12)] = g_rand_int(random);
		for (struct page_cursor cursor = page_begin(page, PAGE); page_next(&cursor, &record);)
			expect(record.size >= COMMON_FIELDS_SIZE && record.data + record.size <= page + PAGE,
			       "round %d", round);
	}
}
