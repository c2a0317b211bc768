/* The filter language: what parses, what it then does to a record, and what the lint says. */
#include "support/test.h"

#include <fnmatch.h>
#include <string.h>

#include "filter/apply.h"
#include "filter/lint.h"
#include "filter/probe.h"
#include "support/filter_sample.h"

static const struct filter_dialect dialect = { .cpu_count = 8 };

static uint32_t apply(const char *expression, const struct sample *sample)
{
	auto_program program = filter_program_new(dialect, NULL);
	const struct event_facts event = { .format = (char *)SAMPLE_FORMAT, .filter = (char *)expression };

	return apply_to_record(&program, compile_event_filter(&program, &event), (const uint8_t *)sample,
	                       sizeof(*sample), 3);
}

TEST(filters_mean_what_the_kernel_means)
{
	static const char *const accepting[] = {
		"small == -2",
		"small == 254",
		"small < 0",
		"count == 0x100000007",
		"count > 06 && count < 010",
		"wide > 1",
		"wide & 0x8000000000000000",
		"count == 1 && count == 2 || count == 7",
		"!count == 1 && !(small > 0 || wide == 0)",
		"!!(count>=7)",
		"name == \"kworker/0:1\"",
		"name ~ 'kw*:[0-9]'",
		"name ~ \"!x*\"",
		"path ~ \"*.so\"",
		"path != \"/lib/*\"",
		"CPU == 3",
		"cpu & CPUS{1-N:1/2}",
		"count == CPUS{7}",
		"count != CPUS{6-7}",
		"mask & CPUS{0,2}",
		"mask == CPUS{1-2}",
		"common_pid == 42",
	};
	static const char *const rejecting[] = {
		"count < 0",          "CPU & 1",         "odd == 0",
		"odd != 0",           "name == \"kw*\"", "name ~ \"kw\"",
		"count == CPUS{6-7}", "mask == CPUS{1}", "!(count == 7 || comm == \"x\")"
	};
	static const char *const undecided[] = { "comm == \"x\"", "text == \"x\"",
		                                 "wide.function == schedule", "count ==" };
	const struct sample sample = SAMPLE;

	for (size_t i = 0; i < G_N_ELEMENTS(accepting); i++)
		expect(apply(accepting[i], &sample) == FILTER_ACCEPTS, "%s", accepting[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(rejecting); i++)
		expect(apply(rejecting[i], &sample) == FILTER_REJECTS, "%s", rejecting[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(undecided); i++)
		expect(apply(undecided[i], &sample) == FILTER_UNDECIDED, "%s", undecided[i]);
}

TEST(globs_agree_with_fnmatch)
{
	static const char *const items[] = {
		"a", "b", "a", "b", "*", "*", "?", "[ab]", "[!a]", "[b-c]", "\\*"
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(6);
	struct sample sample = SAMPLE;

	for (int round = 0; round < 3000; round++) {
		g_autoptr(GString) pattern = g_string_new("");

		memset(sample.name, 0, sizeof(sample.name));
		for (int64_t i = draw(random, 0, 6); i-- > 0;)
			sample.name[i] = "aabbc*"[draw(random, 0, 5)];
		for (int64_t i = draw(random, 0, 5); i > 0; i--)
			g_string_append(pattern, items[draw(random, 0, G_N_ELEMENTS(items) - 1)]);

		g_autofree char *expression = g_strdup_printf("name ~ \"%s\"", pattern->str);

		expect((apply(expression, &sample) == FILTER_ACCEPTS) ==
		               (fnmatch(pattern->str, sample.name, 0) == 0),
		       "%s on %s", expression, sample.name);
	}
}

TEST(a_fault_is_pointed_at)
{
	/* The bar marks the place. */
	static const char *const cases[] = { "|",
		                             "count == 1 && |",
		                             "|nmae == 1",
		                             "count |= 1",
		                             "count == |",
		                             "count == |08",
		                             "count == |-1",
		                             "count == |\"1\"",
		                             "name == |1",
		                             "name < |\"a\"",
		                             "name == |\"a",
		                             "|(count == 1",
		                             "count == 1|)",
		                             "count == 1 |count == 2",
		                             "CPU & CPUS{|8}",
		                             "wide == |18446744073709551616",
		                             "count ~ |1" };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) text = g_string_new(cases[i]);
		size_t position = strcspn(cases[i], "|");
		auto_filter filter = { 0 };
		auto_fault fault = { 0 };

		g_string_erase(text, (gssize)position, 1);
		expect(!parse_filter(&filter, text->str, event_fields(SAMPLE_FORMAT, NULL), 8, &fault), "%s",
		       cases[i]);
		expect(fault.position == position, "%s: at %zu, %s", cases[i], fault.position, fault.reason);
	}
}

static char *correction(const char *expression)
{
	auto_filter filter = { 0 };
	auto_fault fault = { 0 };

	expect(parse_filter(&filter, expression, event_fields(SAMPLE_FORMAT, NULL), 8, &fault), "%s: %s",
	       expression, fault.reason);

	g_autoptr(GArray) suspicions =
		lint_filter(&filter, "syscalls:sample", (struct filter_dialect){ 8, true });

	return suspicions->len ? g_strdup(AT(suspicions, struct suspicion, 0)->corrected) : NULL;
}

TEST(the_lint_corrects_what_cannot_be_meant)
{
	static const char *const cases[][2] = {
		{ "count == 1 && name == \"kw*\"", "count == 1 && name ~ \"kw*\"" },
		{ "name != 'k?'", "!(name ~ 'k?')" },
		{ "name == \"0123456789abcdefgh\"", "name == \"0123456789abcde\"" },
		{ "COMM ~ \"a-very-long-worker*\"", "COMM ~ \"a-very-long-wor\"" },
		{ "name ~ \"1*\"", "name ~ \"[1]*\"" },
		{ "count == 0x100000007", "count == 7" },
		{ "small > 200", "small > 127" },
		{ "fd < 0", "fd & 0x80000000" },
		{ "wide >= 0", "!(wide & 0x8000000000000000)" },
		{ "text ~ \"*.so\"", "text.ustring ~ \"*.so\"" },
		{ "CPU & 4", "CPU & CPUS{4-7}" },
		{ "count == 1 && small == 3 && count == 2", "(count == 1 || count == 2) && small == 3" },
		{ "count > 9 && count < 5", "(count > 9 || count < 5)" },
		{ "name != \"a\" || name != \"b\"", "(name != \"a\" && name != \"b\")" },
		{ "(count == 1) && (count == 2)", "((count == 1 || count == 2))" },
	};
	static const char *const sound[] = { "count > 4 && count < 6",
		                             "small == 255",
		                             "small >= -128",
		                             "name ~ \"*a*\"",
		                             "name == \"a\" || name == \"b\"",
		                             "count == 1 && small == 2",
		                             "count & 1 && count & 2",
		                             "name == \"fifteen-letters\"" };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *corrected = correction(cases[i][0]);

		assert_string_equal(corrected ?: "nothing", cases[i][1]);
		assert_null(correction(corrected));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(sound); i++)
		expect(!correction(sound[i]), "%s", sound[i]);
}

TEST(probe_definitions_are_followed_or_declined)
{
	const char *definition =
		"p:g/e vfs_read+4 a=+8(-u16($arg2)):s32 b=$retval:b4@2/32 c=@jiffies d=+0($stack3):string";
	struct origin a = probe_origin(definition, "a"), d = probe_origin(definition, "d");
	struct probe_site site = probe_site("r:g/e /bin/a:b:0x0000000000001a2b(0x10) x=%ax");

	expect(a.known && a.hop_count == 2 && a.hops[0] == -16 && a.hops[1] == 8 && a.user_hops == 1, "a");
	expect(d.known && d.hop_count == 2 && d.hops[0] == 24 && !d.user_text, "d");
	expect(!probe_origin(definition, "b").known && !probe_origin(definition, "c").known &&
	               !probe_origin(definition, "z").known,
	       "declined");
	expect(site.kind == PROBE_USER && site.on_return && site.offset == 0x1a2b && site.semaphore == 0x10,
	       "site");

	g_autofree char *path = g_strndup(site.path, site.path_size);

	assert_string_equal(path, "/bin/a:b");
}
