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
	int rcu_read_lock_nesting;
	struct thread_info thread_info;
	unsigned int __state;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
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

struct buffer_page {
	local_t entries;
};

struct ring_buffer_per_cpu {
	atomic_t record_disabled;
	struct buffer_page *reader_page;
	unsigned long nr_pages;
	local_t entries_bytes, entries, overrun, commit_overrun, dropped_events;
	unsigned long read, read_bytes;
	struct rb_time_struct write_stamp, before_stamp;
};

struct trace_buffer {
	unsigned int flags, subbuf_size;
	atomic_t record_disabled;
	struct ring_buffer_per_cpu **buffers;
};

struct list_head {
	struct list_head *next;
};

struct timespec64 {
	__s64 tv_sec;
};

struct trace_array_cpu {
	bool ignore_pid;
};

struct array_buffer {
	struct trace_buffer *buffer;
	struct trace_array_cpu *data;
};

struct tracer {
	const char *name;
};

struct trace_pid_list {
	void *upper[1];
};

struct cpumask {
	unsigned long bits[1];
};

struct trace_array {
	struct list_head list, events;
	char *name;
	struct array_buffer array_buffer;
	struct trace_pid_list *filtered_pids, *filtered_no_pids;
	struct tracer *current_trace;
	struct cpumask tracing_cpumask[1];
	unsigned int trace_flags;
	int clock_id;
};

struct trace_array___offstack {
	struct cpumask *tracing_cpumask;
};

struct syscall_metadata {
	int syscall_nr;
};

struct trace_event {
	int type;
};

struct event_filter {
	char *filter_string;
};

struct trace_event_call {
	struct trace_event event;
	void *data;
};

struct trace_event_file {
	struct list_head list;
	struct event_filter *filter;
	struct trace_array *tr;
	unsigned long flags;
	struct trace_event_call *event_call;
};

#pragma clang attribute pop
