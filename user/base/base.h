/* What every part uses: counts that may be unknown, arrays, errors and file descriptors. */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>

/* A count or time that is not known. It is null in JSON, and never 0. */
#define UNKNOWN INT64_MIN

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define KB INT64_C(1024)
#define MB (KB * KB)

#define MOST_CPUS 8192

static inline int64_t add_known(int64_t a, int64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

static inline int64_t positive(int64_t value)
{
	return MAX(value, 0);
}

/* For sorting: negative if `a` is the smaller. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Takes up to `wanted` out of *pool. */
static inline int64_t take(int64_t *pool, int64_t wanted)
{
	int64_t taken = positive(MIN(*pool, wanted));

	*pool -= taken;
	return taken;
}

/* A stretch of time. Both ends belong to it. */
struct range {
	int64_t from, to;
};

#define WHOLE_RANGE ((struct range){ INT64_MIN, INT64_MAX })

int by_range_start(const void *a, const void *b);

/* A NULL GArray is an empty one. */
static inline size_t length(const GArray *array)
{
	return array ? array->len : 0;
}

void *append_zeroed(GArray **array, size_t element_size);

/* NOLINTBEGIN(bugprone-macro-parentheses): these take types */
#define AT(array, type, index) (&g_array_index(array, type, index))
#define LAST(array, type) AT(array, type, (array)->len - 1)
#define APPEND(array, type) ((type *)append_zeroed(&(array), sizeof(type)))
#define EACH(type, item, array)                                           \
	for (type *item = (array) ? (type *)(void *)(array)->data : NULL; \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In a variadic function: its last parameter, filled in with the arguments after it. */
#define FORMATTED(format)                                              \
	({                                                             \
		va_list arguments;                                     \
		va_start(arguments, format);                           \
		char *formatted = g_strdup_vprintf(format, arguments); \
		va_end(arguments);                                     \
		formatted;                                             \
	})

/* Both set *error and return false. A message names the cause and the next step. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

void close_fd(int *fd);
#define auto_fd __attribute__((cleanup(close_fd))) int

/* An unnamed file for a copy of `path`, gone when it is closed; or -1. */
int open_scratch(const char *path, GError **error);

/* These leave errno set. read_at fails with ENODATA at the end of the file. */
bool write_at(int fd, const void *data, size_t size, int64_t offset);
bool read_at(int fd, void *data, size_t size, int64_t offset);
