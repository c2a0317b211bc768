/*
 * What passed through the rings in one run: the records' sizes, their flow over time, and COMMAND's markers.
 */
#pragma once

#include "evidence/evidence.h"

#define MOST_MARKS (4 * MB)

struct volume {
	int64_t records, bytes;
};

/* NAN without a record. */
static inline double mean_size(struct volume volume)
{
	return (double)volume.bytes / (double)volume.records;
}

struct event_traffic {
	struct volume own, stack_traces;
};

struct cpu_traffic {
	int64_t cpu;
	struct volume kept;
	int64_t lost;
	struct volume others; /* of those kept: a tracer's, which are no event, stack trace or marker */
	int64_t bin_ns;
	GArray *bins; /* int64_t: the bytes that were offered in each bin_ns from traffic.start */
};

struct traffic {
	GArray *events; /* struct event_traffic */
	GArray *cpus;   /* struct cpu_traffic */
	int64_t start, operations;
	GArray *marks; /* of requests; it stops at MOST_MARKS */

	GArray *event_of_type;
	int64_t page_size, last_time;
	struct event_traffic *last_event;
	GArray *gaps;
};

/* `start` is when tracing was switched on, in the trace's clock. */
void traffic_init(struct traffic *traffic, const struct manifest *manifest, int64_t start);
void traffic_clear(struct traffic *traffic);
#define auto_traffic __attribute__((cleanup(traffic_clear))) struct traffic

/* One CPU after the other, and each one's pages in ring order. */
void traffic_begin_cpu(struct traffic *traffic, int64_t cpu);
void traffic_add_page(struct traffic *traffic, const uint8_t *page);
/* The records that the ring lost count as offered evenly over its gaps, at the mean size. */
void traffic_end_cpu(struct traffic *traffic, int64_t lost);

struct volume traffic_kept(const struct traffic *traffic);
int64_t traffic_lost(const struct traffic *traffic);
/* The lengths of the marked requests, ascending. */
GArray *traffic_requests(struct traffic *traffic);
