/* What the programs of `watch` tell the loader. docs/watch.md explains how they follow an owner. */
#pragma once

#include "shared.h"

#define NO_FILTER 1
#define LONGEST_INSTANCE_NAME 127
#define EVENT_IDS 65536
#define COPY_SIZE 8192
/* Times as text are rounded to microseconds, so a fence keeps this far from the records around it. */
#define QUIET_FENCE_NS 2000

/* Bits of trace_event_file.flags, which move from kernel to kernel. */
struct event_flags {
	__u64 enabled, soft_disabled, filtered, pid_filter;
};

/* Where one event's paused firings on one CPU stood at the first start, and at the last stop. */
struct pause_marks {
	__u64 leading[COUNTERS], at_stop[COUNTERS];
	__u64 phase; /* of that stop */
};

/* An event that is enabled, or that has a filter's text. */
struct sighting {
	__u64 id, setting, filter_text;
};

/* The instance's settings. What is longer than a word is given by its address. */
struct survey {
	__u64 instance; /* 0 if there is none of that name */
	__u64 tracer_name, cpu_mask, pid_lists[2];
	__u64 options;
	__u64 at, boot_offset; /* the monotonic clock, and how far the boot clock is ahead at least */
	__u32 top_level_clock, clock, overwrite, off, page_bytes;
	__u32 sightings;
};

enum message_kind {
	MESSAGE_GLIMPSE,
	MESSAGE_ACTOR
};

struct glimpse {
	__u32 kind, cpu;
	__u64 at;
	struct ring_reading ring;
};

/* The task that caused an inotify event, and how it left tracing_on. */
struct actor {
	__u32 kind, pid;
	__u8 in_command, exists, off;
	__u64 at;
	char comm[16];
};
