/* The kernel types that bpf/ reads. Only names matter: CO-RE finds the offsets at load time. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_info {
	unsigned long flags;
	__u32 status;        /* x86 */
	__u64 preempt_count; /* arm64 */
};

struct pt_regs {
	unsigned long di, si, dx, r10, r8, r9, orig_ax; /* x86 */
	__u64 regs[31], orig_x0;                        /* arm64 */
	__s32 syscallno;
};

struct inode {
	void *i_private;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	int pid;
	unsigned long nvcsw, nivcsw;
	int trc_reader_nesting;
	char comm[16];
	struct files_struct *files;
	struct pid *thread_pid;
	void *utask;
};

struct bpf_iter__task {
	struct task_struct *task;
};

struct bpf_array {
	void *pptrs[1];
};

struct bpf_prog_stats {
	struct {
		long unused;
	} misses;
};

struct bpf_prog {
	struct bpf_prog_stats *stats;
};

typedef struct {
	long unused;
} local_t;

typedef struct {
	int counter;
} atomic_t;

struct rb_time_struct {
	long unused;
};

struct ring_buffer_per_cpu {
	atomic_t record_disabled;
	unsigned long nr_pages;
	local_t entries_bytes, entries, overrun, commit_overrun, dropped_events;
	unsigned long read, read_bytes;
	struct rb_time_struct write_stamp, before_stamp;
};

struct trace_buffer {
	atomic_t record_disabled;
	struct ring_buffer_per_cpu **buffers;
};

struct array_buffer {
	struct trace_buffer *buffer;
};

struct trace_array {
	struct array_buffer array_buffer;
	int clock_id;
};

struct syscall_metadata {
	int syscall_nr;
};

struct trace_event_call {
	void *data;
};

struct trace_event_file {
	struct trace_event_call *event_call;
};

#pragma clang attribute pop
