#include "base/base.h"

#include <errno.h>
#include <unistd.h>

#define ERROR_DOMAIN g_quark_from_static_string("tracewitness")

void *append_zeroed(GArray **array, size_t element_size)
{
	if (!*array)
		*array = g_array_new(false, true, element_size);
	g_array_set_size(*array, (*array)->len + 1);
	return (*array)->data + ((*array)->len - 1) * element_size;
}

static void set_error(GError **error, int cause, const char *format, va_list arguments) G_GNUC_PRINTF(3, 0);
static void set_error(GError **error, int cause, const char *format, va_list arguments)
{
	g_autofree char *message = g_strdup_vprintf(format, arguments);

	if (error && !*error)
		g_set_error(error, ERROR_DOMAIN, cause, "%s%s%s", message, cause ? ": " : "",
		            cause ? g_strerror(cause) : "");
}

bool fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	set_error(error, 0, format, arguments);
	va_end(arguments);
	return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	va_start(arguments, format);
	set_error(error, cause, format, arguments);
	va_end(arguments);
	return false;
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
