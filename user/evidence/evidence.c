#include "evidence/evidence.h"

#include <stdlib.h>
#include <string.h>

#define MOST_CHANGES 1024

/* clang-format off */
#define T struct event_facts
const struct shape event_shape = SHAPE(T,
	FIELD(T, name, TEXT), FIELD(T, id, COUNT), FIELD(T, format, TEXT), FIELD(T, filter, MAYBE_TEXT),
	FIELD(T, unwitnessed, MAYBE_TEXT), FIELD(T, can_park, BOOL), FIELD(T, preemptible, BOOL),
	FIELD(T, shared_program, MAYBE_COUNT), FIELD(T, probe, MAYBE_TEXT), FIELD(T, probe_misses, COUNT),
	OPTIONAL(T, rejected_filter, MAYBE_TEXT, NULL), OPTIONAL(T, part_time, BOOL, NULL),
	OPTIONAL(T, by_tracer, BOOL, NULL), OPTIONAL(T, function_start, COUNT, NULL),
	OPTIONAL(T, function_size, COUNT, NULL), OPTIONAL(T, conditional, BOOL, NULL));
#undef T
#define T struct filter_dialect
static const struct shape dialect_shape = SHAPE(T,
	FIELD(T, cpu_count, COUNT), FIELD(T, digit_starts_literal, BOOL), FIELD(T, suffix_ends_array, BOOL),
	FIELD(T, class_takes_nul, BOOL), FIELD(T, large_cpu_fails, BOOL),
	 FIELD(T, stale_strings, BOOL),
	FIELD(T, probes_fault, BOOL));
#undef T
#define T struct clock_reading
static const struct shape clock_shape = SHAPE(T,
	FIELD(T, trace, MAYBE_COUNT), FIELD(T, boot_ns, MAYBE_COUNT), FIELD(T, wall_ns, MAYBE_COUNT));
#undef T
#define T struct command_facts
static const struct shape command_shape = SHAPE(T,
	FIELD(T, argv, TEXTS), FIELD(T, user, MAYBE_TEXT), FIELD(T, exit_status, MAYBE_COUNT),
	FIELD(T, signal, MAYBE_COUNT), FIELD(T, stopped_by_recorder, BOOL));
#undef T
#define T struct change
static const struct shape change_shape = SHAPE(T,
	FIELD(T, time, COUNT), FIELD(T, file, TEXT), FIELD(T, action, TEXT), FIELD(T, by, MAYBE_TEXT));
#undef T
#define T struct manifest
const struct shape manifest_shape = SHAPE(T,
	FIELD(T, recorder, TEXT), FIELD(T, kernel, TEXT), FIELD(T, kernel_build, TEXT), FIELD(T, machine, TEXT),
	FIELD(T, kernel_config, TEXTS), FIELD(T, instance, TEXT), FIELD(T, tracer, TEXT), FIELD(T, clock, TEXT),
	FIELD(T, coarse_clock, BOOL), FIELD(T, mode, TEXT), FIELD(T, overwrite, BOOL), FIELD(T, cpu_mask, TEXT),
	FIELD(T, options, TEXTS), FIELD(T, page_size, COUNT), FIELD(T, pids, COUNTS),
	FIELD(T, follows_children, BOOL), NESTED(T, events, OBJECTS, event_shape), FIELD(T, readers, TEXTS),
	NESTED(T, start, OBJECT, clock_shape), NESTED(T, end, OBJECT, clock_shape),
	NESTED(T, command, OBJECT, command_shape), NESTED(T, dialect, OBJECT, dialect_shape),
	OPTIONAL(T, notrace_pids, COUNTS, NULL), OPTIONAL(T, until_stopped, BOOL, NULL),
	OPTIONAL(T, functions, TEXTS, NULL), OPTIONAL(T, not_functions, TEXTS, NULL),
	OPTIONAL(T, graph_functions, TEXTS, NULL), OPTIONAL(T, graph_depth, COUNT, NULL),
	OPTIONAL(T, max_latency_ns, COUNT, NULL));
#undef T
#define T struct ring_counts
static const struct shape ring_shape = SHAPE(T,
	FIELD(T, committed, COUNT), FIELD(T, overrun, COUNT), FIELD(T, dropped, COUNT),
	FIELD(T, commit_overrun, COUNT), FIELD(T, read, COUNT));
#undef T
#define T struct firings
static const struct shape firings_shape = TUPLE(T,
	FIELD(T, event, COUNT), FIELD(T, fired, COUNT), FIELD(T, excluded, COUNT), FIELD(T, undecided, COUNT),
	FIELD(T, skipped, COUNT), OPTIONAL(T, paused, COUNT, NULL));
#undef T
#define T struct watch_notes
static const struct shape watch_shape = SHAPE(T,
	FIELD(T, last_stamp, COUNT), FIELD(T, cleared, COUNT), FIELD(T, on_reader_page, COUNT),
	FIELD(T, raced, COUNT), FIELD(T, uncounted, BOOL), FIELD(T, reset, BOOL), FIELD(T, reset_running, BOOL),
 FIELD(T, contested, BOOL));
#undef T
#define T struct checkpoint
const struct shape checkpoint_shape = SHAPE(T,
	FIELD(T, cpu, COUNT), FIELD(T, time, COUNT), FIELD(T, doubt, MAYBE_COUNT), FIELD(T, parked, COUNT),
	FIELD(T, settled, BOOL), FIELD(T, ahead, COUNT), NESTED(T, ring, OBJECT, ring_shape),
	FIELD(T, ring_off, BOOL), FIELD(T, offline, BOOL), FIELD(T, ring_pages, COUNT), FIELD(T, ring_swaps, COUNT),
	FIELD(T, clock, COUNT), FIELD(T, blind, COUNTS), NESTED(T, firings, OBJECTS, firings_shape),
	OPTIONAL(T, leeway, COUNT, NULL), OPTIONAL(T, watch, OBJECT, &watch_shape));
#undef T
#define T struct cpu_facts
static const struct shape cpu_shape = SHAPE(T,
	FIELD(T, cpu, COUNT), FIELD(T, masked, BOOL), FIELD(T, buffer_kb, MAYBE_COUNT),
	FIELD(T, stats_before, MAYBE_TEXT), FIELD(T, stats_after, MAYBE_TEXT),
	NESTED(T, last_ring, OBJECT, ring_shape), FIELD(T, drained, MAYBE_COUNT), FIELD(T, trimmed_before, COUNT),
	FIELD(T, trimmed_within, COUNT), FIELD(T, trimmed_after, COUNT), FIELD(T, gap_at_end, BOOL),
	FIELD(T, slowest_write_ns, COUNT), FIELD(T, error, MAYBE_TEXT), FIELD(T, strays, COUNT),
	FIELD(T, crossings, COUNT), FIELD(T, head_bytes, COUNT), FIELD(T, tail_offset, MAYBE_COUNT));
#undef T
#define T struct cut
static const struct shape cut_shape = TUPLE(T,
	FIELD(T, pid, COUNT), FIELD(T, event_id, COUNT), FIELD(T, stamp, COUNT));
#undef T
#define T struct edge
static const struct shape edge_shape = SHAPE(T,
	FIELD(T, opened, MAYBE_COUNT), NESTED(T, cuts, OBJECTS, cut_shape));
#undef T
#define T struct trace_layout
static const struct shape layout_shape = SHAPE(T,
	FIELD(T, header_page, TEXT), FIELD(T, header_event, TEXT), FIELD(T, ftrace_formats, TEXTS));
#undef T
#define T struct tariff
static const struct shape tariff_shape = SHAPE(T,
	FIELD(T, count_ns, COUNT), FIELD(T, refusal_ns, COUNT), FIELD(T, record_ns, COUNT),
	FIELD(T, recorder_cpu_ns, COUNT));
#undef T
#define T struct evidence
const struct shape evidence_shape = SHAPE(T,
	FIELD(T, format, COUNT), FIELD(T, capture_id, COUNT), FIELD(T, finished, BOOL),
	FIELD(T, ended_by, MAYBE_TEXT), NESTED(T, manifest, OBJECT, manifest_shape),
	NESTED(T, cpus, OBJECTS, cpu_shape), NESTED(T, changes, OBJECTS, change_shape),
	FIELD(T, recorder_pids, COUNTS), FIELD(T, uncovered_firings, COUNT),
	NESTED(T, start_edge, OBJECT, edge_shape), NESTED(T, end_edge, OBJECT, edge_shape),
	NESTED(T, layout, OBJECT, layout_shape), FIELD(T, trace_digest, MAYBE_TEXT),
	FIELD(T, checkpoints_digest, MAYBE_TEXT), OPTIONAL(T, tariff, OBJECT, &tariff_shape),
	OPTIONAL(T, qualification, OBJECT, &qualification_shape));
#undef T
/* clang-format on */

void evidence_clear(struct evidence *evidence)
{
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			clear_fields(&checkpoint_shape, checkpoint);
		g_clear_pointer(&cpu->checkpoints, g_array_unref);
	}
	clear_fields(&evidence_shape, evidence);
	g_free(evidence->damage);
	*evidence = (struct evidence){ 0 };
}

const struct change *add_change(struct evidence *evidence, int64_t time, const char *file, const char *action,
                                const char *by)
{
	if (length(evidence->changes) == MOST_CHANGES) {
		clear_fields(&change_shape, AT(evidence->changes, struct change, MOST_CHANGES / 2));
		g_array_remove_index(evidence->changes, MOST_CHANGES / 2);
	}

	struct change *change = APPEND(evidence->changes, struct change);

	*change = (struct change){ time, g_strdup(file), g_strdup(action), g_strdup(by) };
	return change;
}

const char *bare_name(const char *name)
{
	const char *colon = strchr(name, ':');

	return colon ? colon + 1 : name;
}

int64_t format_id(const char *format)
{
	const char *id = format ? strstr(format, "\nID: ") : NULL;

	return id ? g_ascii_strtoll(id + strlen("\nID: "), NULL, 10) : -1;
}

bool manifest_has_option(const struct manifest *manifest, const char *option)
{
	return manifest->options && g_strv_contains((const char *const *)manifest->options, option);
}

static int compare_cpu(const void *wanted, const void *facts)
{
	int64_t a = *(const int64_t *)wanted, b = ((const struct cpu_facts *)facts)->cpu;

	return ORDER(a, b);
}

struct cpu_facts *evidence_cpu(const struct evidence *evidence, int64_t cpu)
{
	if (!length(evidence->cpus))
		return NULL;
	return bsearch(&cpu, evidence->cpus->data, evidence->cpus->len, sizeof(struct cpu_facts),
	               compare_cpu);
}

bool ring_restarted(const struct ring_counts *before, const struct ring_counts *after)
{
	return after->committed < before->committed || after->read < before->read ||
	       after->overrun < before->overrun || after->dropped < before->dropped;
}

void add_ring_growth(struct ring_counts *sum, const struct ring_counts *before,
                     const struct ring_counts *after)
{
	const struct ring_counts base = ring_restarted(before, after) ? (struct ring_counts){ 0 } : *before;

	sum->committed += after->committed - base.committed;
	sum->overrun += after->overrun - base.overrun;
	sum->dropped += after->dropped - base.dropped;
	sum->commit_overrun += positive(after->commit_overrun - base.commit_overrun);
	sum->read += after->read - base.read;
}

bool evidence_is_watched(const struct evidence *evidence)
{
	return g_strcmp0(evidence->manifest.mode, "watch") == 0;
}

bool evidence_is_worst_case(const struct evidence *evidence)
{
	return g_strcmp0(evidence->manifest.mode, "worst-case") == 0;
}

bool evidence_clock_changed(const struct evidence *evidence)
{
	EACH (struct cpu_facts, cpu, evidence->cpus)
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			if (checkpoint->clock != AT(cpu->checkpoints, struct checkpoint, 0)->clock)
				return true;
	return false;
}

static bool validate_checkpoint(const struct checkpoint *checkpoint, size_t event_count, GError **error)
{
	int64_t previous = -1;

	if (length(checkpoint->blind) != SHARED_PROGRAMS)
		return fail(error, "a checkpoint's \"blind\" has the wrong length");
	EACH (struct firings, firings, checkpoint->firings) {
		if (firings->event <= previous || firings->event >= (int64_t)event_count)
			return fail(error, "a checkpoint counts an event that the manifest lacks");
		previous = firings->event;
	}
	return true;
}

bool evidence_validate(const struct evidence *evidence, GError **error)
{
	int64_t previous = -1, page_size = evidence->manifest.page_size;

	if (page_size < KB || page_size > 8 * MB || (page_size & (page_size - 1)))
		return fail(error, "the page size is impossible");
	if (evidence->manifest.dialect.cpu_count > MOST_CPUS)
		return fail(error, "it has more than %d CPUs", MOST_CPUS);
	if (evidence_is_worst_case(evidence))
		return true;
	if (!length(evidence->cpus) || (!length(evidence->manifest.events) && !evidence_is_watched(evidence)))
		return fail(error, "it lists no CPU or no event");
	EACH (struct event_facts, event, evidence->manifest.events)
		if (event->id > MOST_EVENT_ID || event->shared_program >= SHARED_PROGRAMS)
			return fail(error, "an event's numbers are out of range");
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		if (cpu->cpu <= previous || cpu->cpu >= MOST_CPUS)
			return fail(error, "the CPUs are out of order or range");
		previous = cpu->cpu;
		if (!length(cpu->checkpoints))
			return fail(error, "CPU %" PRId64 " has no checkpoint", cpu->cpu);
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			if (!validate_checkpoint(checkpoint, length(evidence->manifest.events), error))
				return false;
	}
	return true;
}
