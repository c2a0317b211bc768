#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define ERROR_DOMAIN g_quark_from_static_string("tracewitness")

void *append_zeroed(GArray **array, size_t element_size)
{
	if (!*array)
		*array = g_array_new(false, true, element_size);
	g_array_set_size(*array, (*array)->len + 1);
	return (*array)->data + ((*array)->len - 1) * element_size;
}

int by_range_start(const void *a, const void *b)
{
	return ORDER(((const struct range *)a)->from, ((const struct range *)b)->from);
}

static bool set_error(GError **error, int cause, char *owned)
{
	if (error && !*error)
		g_set_error(error, ERROR_DOMAIN, cause, "%s%s%s", owned, cause ? ": " : "",
		            cause ? g_strerror(cause) : "");
	g_free(owned);
	return false;
}

bool fail(GError **error, const char *format, ...)
{
	return set_error(error, 0, FORMATTED(format));
}

bool fail_errno(GError **error, const char *format, ...)
{
	int cause = errno;

	return set_error(error, cause, FORMATTED(format));
}

void close_fd(int *fd)
{
	int cause = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = cause;
}

bool write_at(int fd, const void *data, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, (const char *)data + done, size - done, offset + (int64_t)done);

		if (written < 0 && errno != EINTR)
			return false;
		done += positive(written);
	}
	return true;
}

bool read_at(int fd, void *data, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done, offset + (int64_t)done);

		if (got == 0)
			errno = ENODATA;
		if (got <= 0 && errno != EINTR)
			return false;
		done += positive(got);
	}
	return true;
}

int open_scratch(const char *path, GError **error)
{
	int fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		fail_errno(error, "set TMPDIR to a folder with room: cannot make a temporary copy of %s",
		           path);
	return fd;
}
