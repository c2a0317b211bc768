#include "examine/assemble.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "examine/gap_marks.h"
#include "examine/trim.h"
#include "trace/chunk.h"

struct assembly {
	const struct bundle *bundle;
	struct chunk chunk;
	struct trim trim;
	int output;
	int64_t size;
	bool consume, clock_changed;
};

/* Returns whether the chunk, which began at `offset` of the spool, still holds a record. */
static bool trim_chunk(struct assembly *assembly, int64_t offset)
{
	struct trim *trim = &assembly->trim;
	struct chunk *chunk = &assembly->chunk;

	/* Stamps of a later clock say nothing about the start. */
	if (assembly->clock_changed && offset >= trim->cpu->head_bytes)
		trim->at_start = false;
	trim->at_end = trim->cpu->tail_offset != UNKNOWN && offset >= trim->cpu->tail_offset;
	if (!trim->at_start && !trim->at_end && !trim->cpu->gap_at_end)
		return true;
	if (!chunk_unpack(chunk))
		return false;
	if (trim_pages(trim, chunk->plain))
		chunk_pack(chunk, chunk->plain->data, chunk->plain->len);
	return chunk->plain->len > 0;
}

static void note_error(struct cpu_facts *cpu)
{
	if (!cpu->error)
		cpu->error = g_strdup_printf("cannot write " TRACE_FILE ": %s", g_strerror(errno));
}

static void copy_spool(struct assembly *assembly, struct cpu_facts *cpu, struct cpu_extent *extent)
{
	g_autofree char *name = spool_name(cpu->cpu);
	auto_fd spool = assembly->consume
	                        ? openat(assembly->bundle->directory, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC)
	                        : bundle_open_file(assembly->bundle, name);
	int64_t end = assembly->size + (int64_t)sizeof(uint32_t);
	GByteArray *packed = assembly->chunk.packed;
	uint32_t chunks = 0;

	assembly->trim.cpu = cpu;
	assembly->trim.at_start = true;
	assembly->trim.start.fence = AT(cpu->checkpoints, struct checkpoint, 0)->time;
	assembly->trim.end.fence = LAST(cpu->checkpoints, struct checkpoint)->time;
	for (int64_t start = 0, next = 0; chunk_read(&assembly->chunk, spool, &next, INT64_MAX);
	     start = next) {
		if (assembly->consume)
			fallocate(spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, next);
		if (!trim_chunk(assembly, start))
			continue;
		if (!write_at(assembly->output, packed->data, packed->len, end)) {
			note_error(cpu);
			break;
		}
		end += packed->len;
		chunks++;
	}
	extent->offset = assembly->size;
	if (chunks && write_at(assembly->output, &chunks, sizeof(chunks), assembly->size)) {
		extent->size = end - assembly->size;
		assembly->size = end;
	} else if (chunks) {
		note_error(cpu);
	}
}

static bool write_header(struct dat_header *header, const struct evidence *evidence, const GArray *extents,
                         const GArray *gap_extents, int output, int64_t size)
{
	dat_header_place(header, evidence, extents, gap_extents, size);
	return (!size || !ftruncate(output, size)) &&
	       write_at(output, header->bytes->data, header->bytes->len, 0);
}

bool assemble_trace(const struct bundle *bundle, struct evidence *evidence,
                    const struct trace_symbols *symbols, int output, bool consume, GError **error)
{
	/* Only a recorder that finishes has the last counts that the judge needs. */
	bool marks_gaps = evidence->ended_by && may_have_gaps(evidence);
	g_autofree char *task_names =
		g_strconcat(symbols->task_names ?: "", marks_gaps ? GAP_TASK_NAME : "", NULL);
	__attribute__((cleanup(dat_header_clear))) struct dat_header header = dat_header_new(
		evidence, &(struct trace_symbols){ task_names, symbols->kallsyms, symbols->printk_formats });
	g_autoptr(GHashTable) start_cuts = index_cuts(&evidence->start_edge);
	g_autoptr(GHashTable) end_cuts = index_cuts(&evidence->end_edge);
	g_autoptr(GArray) extents = NULL;

	EACH (struct cpu_facts, cpu, evidence->cpus)
		APPEND(extents, struct cpu_extent)->cpu = cpu->cpu;
	/* This leaves room for the marks. */
	if (!write_header(&header, evidence, extents, extents, output, 0))
		return fail_errno(error, "cannot write " TRACE_FILE);

	struct assembly assembly = {
		.bundle = bundle,
		.chunk = chunk_new(),
		.trim = { .start = { .opened = evidence->start_edge.opened, .cuts = start_cuts },
		          .end = { .opened = evidence->end_edge.opened, .cuts = end_cuts },
		          .page_size = evidence->manifest.page_size },
		.output = output,
		.size = header.bytes->len,
		.consume = consume,
		.clock_changed = evidence_clock_changed(evidence),
	};

	for (size_t i = 0; i < length(extents); i++)
		copy_spool(&assembly, AT(evidence->cpus, struct cpu_facts, i),
		           AT(extents, struct cpu_extent, i));
	chunk_clear(&assembly.chunk);

	bool written = write_header(&header, evidence, extents, NULL, output, assembly.size);
	g_autoptr(GArray) gap_extents =
		written && marks_gaps ? append_gap_marks(output, &assembly.size, evidence) : NULL;

	return (written && write_header(&header, evidence, extents, gap_extents, output, assembly.size)) ||
	       fail_errno(error, "cannot write " TRACE_FILE);
}
