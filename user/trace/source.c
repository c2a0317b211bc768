#include "trace/source.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define ATRACE_LABEL "TRACE:\n"
#define LONGEST_ATRACE_PREAMBLE 64
#define GZIP_OR_ZLIB (MAX_WBITS + 32)

static size_t read_raw(struct source *source, void *out, size_t size)
{
	int fd = source->file->reading->fd;
	size_t done = 0;

	while (done < size && !source->failure) {
		ssize_t got = !source->stored ? read(fd, (char *)out + done, size - done)
		                              : pread(fd, (char *)out + done, size - done,
		                                      source->offset + (int64_t)done);

		if (!got)
			break;
		if (got < 0 && errno != EINTR)
			source->failure = errno;
		done += positive(got);
	}
	source->offset += (int64_t)done;
	note_progress(source->file, (int64_t)done);
	return done;
}

static size_t read_inflated(struct source *source, char *out, size_t size)
{
	z_stream *stream = &source->inflater;

	stream->next_out = (Bytef *)out;
	stream->avail_out = size;
	while (stream->avail_out) {
		if (!stream->avail_in) {
			stream->next_in = source->packed;
			stream->avail_in = read_raw(source, source->packed, LONGEST_LINE);
		}

		int status = inflate(stream, Z_NO_FLUSH);

		/* Another member may follow, or padding. */
		if (status == Z_STREAM_END)
			inflateReset(stream);
		source->within_member = stream->total_out > 0;
		if (status != Z_OK && status != Z_STREAM_END)
			break;
	}
	return size - stream->avail_out;
}

bool source_fill(struct source *source)
{
	size_t kept = source->end - source->next, room = LONGEST_LINE - kept;

	if (source->ended)
		return false;
	memmove(source->buffer, source->next, kept);

	size_t added = source->packed ? read_inflated(source, source->buffer + kept, room)
	                              : read_raw(source, source->buffer + kept, room);

	source->next = source->buffer;
	source->end = source->buffer + kept + added;
	source->ended = added < room;
	source->has_escapes = memchr(source->buffer, '\033', kept + added);
	return added > 0;
}

/* Where compressed data begins, or NULL. */
static const char *find_packed(struct source *source)
{
	size_t size = source->end - source->next;
	const char *label = memmem(source->next, MIN(size, LONGEST_ATRACE_PREAMBLE), ATRACE_LABEL "\x78\x9c",
	                           strlen(ATRACE_LABEL) + 2);

	if (size >= 2 && memcmp(source->next, "\x1f\x8b", 2) == 0) {
		source->packing = "gzip";
		return source->next;
	}
	source->packing = label ? "atrace -z" : NULL;
	return label ? label + strlen(ATRACE_LABEL) : NULL;
}

static void begin(struct source *source, struct trace_file *file)
{
	struct stat status;
	/* tracefs's own files are regular, have no size, and cannot be read twice alike. */
	bool stored = fstat(file->reading->fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;

	file->reading->total = stored ? status.st_size : 0;
	file->reading->done = 0;
	*source = (struct source){ file, stored, .buffer = g_malloc0(LONGEST_LINE + SOURCE_SLACK) };
	source->next = source->end = source->buffer;
	source_fill(source);

	const char *packed = find_packed(source);

	if (!packed)
		return;
	source->packed = g_malloc(LONGEST_LINE);
	source->inflater.next_in = memcpy(source->packed, packed, source->end - packed);
	source->inflater.avail_in = source->end - packed;
	if (inflateInit2(&source->inflater, GZIP_OR_ZLIB) != Z_OK)
		g_error("zlib: out of memory");
	source->next = source->end;
	source->ended = false;
	source_fill(source);
}

static void release(struct source *source)
{
	if (source->packed)
		inflateEnd(&source->inflater);
	g_free(source->packed);
	g_free(source->buffer);
}

struct source *source_new(struct trace_file *file)
{
	struct source *source = g_new(struct source, 1);

	begin(source, file);
	return source;
}

bool source_rewind(struct source *source)
{
	if (!source->stored)
		return false;
	release(source);
	begin(source, source->file);
	return true;
}

void source_free(struct source *source)
{
	release(source);
	g_free(source);
}

bool source_spool(struct source *source, GError **error)
{
	struct trace_file *file = source->file;
	auto_fd scratch = open_scratch(file->path, error);
	int64_t size = 0;

	if (scratch < 0)
		return false;
	do {
		if (!write_at(scratch, source->next, source->end - source->next, size))
			return fail_errno(error, "set TMPDIR to a folder with room: cannot copy %s",
			                  file->path);
		size += source->end - source->next;
		source->next = source->end;
	} while (source_fill(source));
	errno = source->failure;
	if (errno)
		return fail_errno(error, "cannot read %s", file->path);
	close_fd(&file->reading->fd);
	file->reading->fd = g_steal_fd(&scratch);
	return true;
}

char *source_line_slowly(struct source *source, char **end, bool *terminated)
{
	char *newline = NULL;

	while (!newline && source->end - source->next < LONGEST_LINE && source_fill(source)) {
		newline = memchr(source->next, '\n', source->end - source->next);
		if (source->in_long_line) {
			source->next = newline ? newline + 1 : source->end;
			source->in_long_line = !newline;
			newline = memchr(source->next, '\n', source->end - source->next);
		}
	}

	char *line = source->next;

	if (line == source->end)
		return NULL;
	source->in_long_line = !newline && !source->ended;
	*terminated = newline || source->in_long_line;
	*end = newline ?: source->end;
	source->next = newline ? newline + 1 : source->end;
	**end = '\0';
	return line;
}
