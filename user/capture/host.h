/* Facts about this machine and its kernel. */
#pragma once

#include <linux/capability.h>
#include <sched.h>
#include <semaphore.h>

#include "base/text.h"

#define VMLINUX_BTF "/sys/kernel/btf/vmlinux"

/* NULL if it cannot be read. Space at either end is gone. */
char *read_text_file(const char *path);

/* `name` is a list in /sys/devices/system/cpu, such as "online". One that is absent is empty. */
struct cpu_set *host_cpus(const char *name);
/* The CPUs that the recorder's own threads may use: never the isolated ones, if there are others. */
struct cpu_set *host_housekeeping_cpus(void);
bool set_affinity(pid_t thread, const struct cpu_set *cpus);
bool pin_to_cpu(pid_t thread, int cpu);

/* Each event takes two descriptors. */
void raise_file_limit(void);
/* This thread, and those that it starts. Call it after the fork, so that COMMAND inherits none of it. */
void promote_recorder(void);

bool host_has_capability(int capability);
/* Enough to load and attach BPF programs. */
bool host_has_tracing_capabilities(void);
/* The kernel's tracing options, as CONFIG_X=y lines; NULL if it does not publish them. */
char **host_kernel_config(void);
int64_t host_memory_bytes(void);
int64_t monotonic_ns(void);
#define TIMESPEC(ns) (&(struct timespec){ (ns) / NS_PER_S, (ns) % NS_PER_S })
int64_t process_cpu_ns(void);
int64_t thread_cpu_ns(void);
int64_t host_boot_ns(void);

/* Waits through signals. */
void await_posts(sem_t *semaphore, size_t count);
