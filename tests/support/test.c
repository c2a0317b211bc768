#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

static GArray *tests;

void register_test(const char *name, CMUnitTestFunction function)
{
	*APPEND(tests, struct CMUnitTest) = (struct CMUnitTest){ name, function };
}

/* A glob that begins with ! leaves tests out. */
static bool is_chosen(const char *name, char **globs)
{
	bool chosen = !*globs || **globs == '!';

	for (; *globs; globs++)
		if (g_pattern_match_simple(*globs + (**globs == '!'), name))
			chosen = **globs != '!';
	return chosen;
}

int run_registered_tests(char **globs, CMFixtureFunction setup, CMFixtureFunction teardown)
{
	g_autoptr(GArray) chosen = NULL;

	setvbuf(stdout, NULL, _IOLBF, 0);
	EACH (struct CMUnitTest, test, tests)
		if (is_chosen(test->name, globs))
			*APPEND(chosen, struct CMUnitTest) =
				(struct CMUnitTest){ test->name, test->test_func, setup, teardown };
	if (!chosen) {
		puts("[  FAILED  ] no test matches");
		return 1;
	}
	return _cmocka_run_group_tests("tests", AT(chosen, struct CMUnitTest, 0), chosen->len, NULL, NULL) !=
	       0;
}

int64_t setting(const char *variable, int64_t otherwise)
{
	const char *text = getenv(variable);

	return text && *text ? g_ascii_strtoll(text, NULL, 10) : otherwise;
}

int64_t draw(GRand *random, int64_t least, int64_t most)
{
	return least + g_rand_int_range(random, 0, (gint32)(most - least + 1));
}
