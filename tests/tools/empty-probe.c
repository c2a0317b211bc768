/*
 * empty-probe raw|perf TRACEPOINT|ID COMMAND...: runs COMMAND with the cheapest BPF program there is
 * attached.
 */
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int attach(int through_perf, const char *target)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 },
		                         { .code = BPF_JMP | BPF_EXIT } };
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(event), .disabled = 1 };
	union bpf_attr load, link;

	memset(&load, 0, sizeof(load));
	memset(&link, 0, sizeof(link));
	load.prog_type = through_perf ? BPF_PROG_TYPE_TRACEPOINT : BPF_PROG_TYPE_RAW_TRACEPOINT;
	load.insns = (uintptr_t)code;
	load.insn_cnt = 2;
	load.license = (uintptr_t) "GPL";
	link.raw_tracepoint.name = (uintptr_t)target;
	link.raw_tracepoint.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (!through_perf)
		return (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &link, sizeof(link));
	event.config = strtoul(target, NULL, 10);
	return ioctl((int)syscall(SYS_perf_event_open, &event, -1, 0, -1, 0), PERF_EVENT_IOC_SET_BPF,
	             link.raw_tracepoint.prog_fd);
}

int main(int argc, char **argv)
{
	int status = 1;

	if (argc < 4 || attach(!strcmp(argv[1], "perf"), argv[2]) < 0) {
		perror("empty-probe");
		return 126;
	}
	if (fork() == 0)
		_exit(execvp(argv[3], argv + 3));
	wait(&status);
	return status != 0;
}
