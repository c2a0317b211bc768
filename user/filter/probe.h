/* A dynamic event's line in dynamic_events: what it probes, and how it fetches each field. */
#pragma once

#include "filter/fields.h"

enum probe_kind {
	PROBE_OTHER,
	PROBE_KERNEL,
	PROBE_USER
};

struct probe_site {
	enum probe_kind kind;
	bool on_return;
	const char *path; /* of a uprobe, within the definition */
	size_t path_size;
	uint64_t offset, semaphore;
};

struct probe_site probe_site(const char *definition);
/* Not known for a form that the witness cannot follow. */
struct origin probe_origin(const char *definition, const char *field);
