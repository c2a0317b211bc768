/* Reads one stream, or merges them all by time. */
#include "trace/dat_pages.h"
#include "trace/text_reader.h"

#define MOST_THREADS 16
/* Merging holds a chunk of every stream at once. */
#define MERGING_MEMORY (256 * MB)

struct trace_cursor {
	struct trace_file *file;
	struct text_reader *text;
	GError *error;
	bool started;
	size_t count, live;
	struct dat_records *streams;
	struct dat_records **heap; /* the live streams, earliest first */
};

size_t trace_stream_count(const struct trace_file *file)
{
	return file->is_text ? 1 : length(file->reading->dat->streams);
}

static struct trace_cursor *read_streams(struct trace_file *file, size_t first, size_t count)
{
	struct trace_cursor *cursor = g_new0(struct trace_cursor, 1);

	cursor->file = file;
	if (file->is_text) {
		cursor->text = text_begin(file->reading->text, &cursor->error) ? file->reading->text : NULL;
		return cursor;
	}
	cursor->count = count;
	cursor->streams = g_new0(struct dat_records, count);
	cursor->heap = g_new(struct dat_records *, count);
	for (size_t i = 0; i < count; i++) {
		cursor->streams[i].pages = dat_pages_begin(file, first + i);
		cursor->streams[i].pages.chunk.largest =
			CLAMP(MERGING_MEMORY / (int64_t)count, 2 * CHUNK_SIZE, LARGEST_CHUNK);
	}
	return cursor;
}

struct trace_cursor *trace_read_stream(struct trace_file *file, size_t stream)
{
	return read_streams(file, stream, 1);
}

struct trace_cursor *trace_read_merged(struct trace_file *file)
{
	return read_streams(file, 0, trace_stream_count(file));
}

static bool earlier(const struct dat_records *a, const struct dat_records *b)
{
	return a->record.time < b->record.time || (a->record.time == b->record.time && a < b);
}

static void sift_down(struct trace_cursor *cursor, size_t place)
{
	struct dat_records **heap = cursor->heap, *moving = heap[place];

	for (size_t child; (child = 2 * place + 1) < cursor->live; place = child) {
		child += child + 1 < cursor->live && earlier(heap[child + 1], heap[child]);
		if (!earlier(heap[child], moving))
			break;
		heap[place] = heap[child];
	}
	heap[place] = moving;
}

static void start(struct trace_cursor *cursor)
{
	for (size_t i = 0; i < cursor->count && !cursor->error; i++)
		if (dat_record_next(&cursor->streams[i], &cursor->error))
			cursor->heap[cursor->live++] = &cursor->streams[i];
	for (size_t place = cursor->live / 2; place-- > 0;)
		sift_down(cursor, place);
	cursor->started = true;
}

const struct trace_record *trace_next(struct trace_cursor *cursor)
{
	if (G_UNLIKELY(cursor->error))
		return NULL;
	if (cursor->text)
		return text_next(cursor->text, &cursor->error);
	if (G_UNLIKELY(!cursor->started)) {
		start(cursor);
	} else if (cursor->live) {
		if (G_UNLIKELY(!dat_record_next(cursor->heap[0], &cursor->error)))
			cursor->heap[0] = cursor->heap[--cursor->live];
		if (cursor->live > 1)
			sift_down(cursor, 0);
	}
	return cursor->live ? &cursor->heap[0]->record : NULL;
}

bool trace_finish(struct trace_cursor *cursor, GError **error)
{
	bool whole = !cursor->error || fail(error, "%s", cursor->error->message);

	if (cursor->file->is_text || cursor->count == trace_stream_count(cursor->file))
		end_progress(cursor->file);
	for (size_t i = 0; i < cursor->count; i++)
		dat_pages_end(&cursor->streams[i].pages);
	g_clear_error(&cursor->error);
	g_free(cursor->streams);
	g_free(cursor->heap);
	g_free(cursor);
	return whole;
}

struct crew {
	stream_job *job;
	void *context;
	size_t count;
	atomic_size_t next;
	GError **error;
	atomic_bool failed;
};

static void *work(void *pointer)
{
	struct crew *crew = pointer;

	for (size_t stream; !crew->failed && (stream = crew->next++) < crew->count;) {
		g_autoptr(GError) error = NULL;

		if (!crew->job(crew->context, stream, &error) && !atomic_exchange(&crew->failed, true))
			g_propagate_error(crew->error, g_steal_pointer(&error));
	}
	return NULL;
}

bool trace_each_stream(struct trace_file *file, stream_job *job, void *context, GError **error)
{
	struct crew crew = { job, context, trace_stream_count(file), .error = error };
	size_t threads = MIN(MIN(g_get_num_processors(), MOST_THREADS), crew.count);
	GThread *helpers[MOST_THREADS];

	for (size_t i = 1; i < threads; i++)
		helpers[i] = g_thread_try_new("tw-read", work, &crew, NULL);
	work(&crew);
	for (size_t i = 1; i < threads; i++)
		if (helpers[i])
			g_thread_join(helpers[i]);
	end_progress(file);
	return !crew.failed;
}
