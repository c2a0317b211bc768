/* Numbers, CPU sets, statistics and names. */
#include "support/test.h"

#include <string.h>

#include "base/text.h"
#include "trace/stats.h"

TEST(durations_are_read_exactly)
{
	static const char *const bad[] = {
		"", "s", "0", "-1", "1 s", "1.2.3", "5x", "1e3", "99999999999999999999", "3000000h"
	};
	static const struct {
		const char *text;
		int64_t ns;
	} good[] = { { "500ms", 500000000 }, { "10", 10000000000 },     { "2m", 120000000000 },
		     { ".5s", 500000000 },   { "1.5h", 5400000000000 }, { "0.000000001", 1 } };
	int64_t ns;

	for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
		expect(parse_duration(good[i].text, &ns) && ns == good[i].ns, "%s", good[i].text);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		expect(!parse_duration(bad[i], &ns), "%s", bad[i]);
}

TEST(cpu_sets_survive_both_spellings)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	static struct cpu_set set, again;

	expect(parse_cpu_mask("1,2", &set) && set.has[32] && set.has[1] && !set.has[0] && !set.has[4],
	       "groups are 32 CPUs");
	expect(!parse_cpu_mask("", &set) && !parse_cpu_mask("0x", &set) && !parse_cpu_mask("1,,2", &set),
	       "no digits");
	expect(!parse_cpu_list("3-1", &set) && !parse_cpu_list("9000", &set) && !parse_cpu_list("a", &set),
	       "no CPUs");
	for (int round = 0; round < 100; round++) {
		int count = (int)draw(random, 1, 300);

		memset(&set, 0, sizeof(set));
		for (int cpu = 0; cpu < count; cpu++)
			set.has[cpu] = g_rand_boolean(random);

		g_autofree char *mask = format_cpu_mask(&set, count);
		g_autofree char *list = format_cpu_list(&set);

		expect(parse_cpu_mask(mask, &again) && memcmp(&set, &again, sizeof(set)) == 0, "%s", mask);
		expect(parse_cpu_list(list, &again) && memcmp(&set, &again, sizeof(set)) == 0, "%s", list);
	}
}

TEST(ring_statistics_are_whole_or_refused)
{
	const char *text =
		"entries: 5\noverrun: 70\ncommit overrun: 1\nbytes: 64\noldest event ts:    11.000000\n"
		"now ts:   386.102250\ndropped events: 2\nread events: 900\n";
	struct ring_stats stats;

	expect(parse_ring_stats(text, &stats), "refused");
	expect_equal(stats.counts.committed, 975);
	expect_equal(stats.counts.overrun, 70);
	expect_equal(stats.counts.commit_overrun, 1);
	expect_equal(stats.now, 386102250000);
	for (size_t size = 0; size < strlen(text) - strlen("900\n"); size++) {
		g_autofree char *cut = g_strndup(text, size);

		expect(!parse_ring_stats(cut, &stats), "%s", cut);
	}
}

TEST(numbers_and_names_are_printed_for_people)
{
	g_autofree char *escaped = printable("a\033[0m\n\xff\xe2\x80\x8bz\xc3\xa9");
	g_autofree char *nearest =
		nearest_names("sched_swich", (const char *[]){ "irq:entry", "sched:sched_switch", NULL });

	assert_string_equal(grouped(-123456).text, "-123,456");
	assert_string_equal(grouped(1234567).text, "1,234,567");
	assert_string_equal(grouped(UNKNOWN).text, "?");
	assert_string_equal(duration_phrase(1500000).text, "1.5 ms");
	assert_string_equal(escaped, "a\\x1b[0m\\x0a\xef\xbf\xbd\\u200bz\xc3\xa9");
	assert_string_equal(nearest, "sched:sched_switch");
	assert_null(nearest_names("zebra", (const char *[]){ "sched", NULL }));
}
