/* The other processes that have an instance's ring open for reading. */
#pragma once

#include "capture/tracefs.h"
#include "evidence/evidence.h"

struct holder {
	int64_t pid;
	char *name; /* "cat (PID 7)" */
	char *file; /* within the instance */
	int fd;
	bool inherited; /* it shares an earlier holder's open file, or that cannot be ruled out */
};

/* struct holder, as /proc shows them now. */
GArray *find_holders(struct tracefs_instance *instance);
char *process_name(const char *comm, int64_t pid);
/* Whether it is trace, trace_pipe or trace_pipe_raw, of the instance or of one CPU. */
bool is_ring_file(const char *file);
void add_reader(struct manifest *manifest, const char *name);
