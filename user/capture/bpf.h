/* The few ways in which we use libbpf. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/base.h"

/* Checks for privileges and BTF, and keeps libbpf's log off the terminal unless TRACEWITNESS_DEBUG is set. */
bool bpf_ready(GError **error);
/* The witness cannot be loaded with only CAP_BPF and CAP_PERFMON, here. */
bool bpf_lacks_sys_admin(void);
bool fail_bpf(GError **error, const char *what);

/* The kernel's BTF, or NULL, and questions to it. A constant that it lacks is UNKNOWN. */
const struct btf *kernel_types(void);
bool kernel_has(const char *name, uint32_t kind);
void kernel_constants(const char *const *names, int64_t *values, size_t count);

/* Runs a raw tracepoint program once, in this thread. Returns its result, or a negative number. */
int run_program(const struct bpf_program *program, uint64_t first, uint64_t second, uint64_t third);
/* The same on `cpu`, by interrupt if this thread is elsewhere. */
int run_program_on(const struct bpf_program *program, int cpu, uint64_t argument);

struct patch {
	int32_t marker, value;
};

/*
 * Loads a copy of a loaded program with some constants replaced. Returns a descriptor or a negative number.
 */
int clone_program(const struct bpf_program *program, const struct patch *patches, size_t patch_count);
/* The same, as an fentry program for a function of vmlinux. */
int clone_for_function(const struct bpf_program *program, const char *function, const struct patch *patches,
                       size_t patch_count);
/* Before loading: points the load at offset `marker` to a field instead. */
void aim_load(struct bpf_program *program, int16_t marker, int16_t offset, size_t size);
/* Attaches to a trace event through perf. Returns a descriptor or a negative number. */
int attach_through_perf(int program, int64_t event_id, uint64_t cookie);

void *map_array(const struct bpf_map *map);
void unmap_array(const struct bpf_map *map, void *address);
