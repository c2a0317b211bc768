/* cmocka, with tests that register themselves. Arguments are globs of the tests to run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/base.h"

/* cmocka's fail() would hide the product's. */
#include <cmocka.h>
#undef fail
#undef fail_msg

void register_test(const char *name, CMUnitTestFunction function);
int run_registered_tests(char **globs, CMFixtureFunction setup, CMFixtureFunction teardown);

#define TEST(name)                                                     \
	static void name(void **state);                                \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		register_test(#name, name);                            \
	}                                                              \
	static void name(void **state)

/* A failure, with a message in the manner of printf. */
#define expect(condition, ...)                                    \
	do {                                                      \
		if (!(condition)) {                               \
			print_error("expected %s: ", #condition); \
			print_error(__VA_ARGS__);                 \
			print_error("\n");                        \
			_fail(__FILE__, __LINE__);                \
			__builtin_unreachable();                  \
		}                                                 \
	} while (0)

#define expect_equal(actual, expected)                                                                  \
	do {                                                                                            \
		int64_t actual_ = (actual), expected_ = (expected);                                     \
		expect(actual_ == expected_, "%s is %" PRId64 ", and %s is %" PRId64, #actual, actual_, \
		       #expected, expected_);                                                           \
	} while (0)

#define skip_unless(condition, reason)                          \
	do {                                                    \
		if (!(condition)) {                             \
			print_message("skipped: %s\n", reason); \
			skip();                                 \
			__builtin_unreachable();                \
		}                                               \
	} while (0)

int64_t setting(const char *variable, int64_t otherwise);
/* From `least` to `most`, both included. */
int64_t draw(GRand *random, int64_t least, int64_t most);
