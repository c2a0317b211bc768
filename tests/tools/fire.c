/* Fires one tracepoint in a loop on the last CPU, and prints the nanoseconds that the loop took. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static int null_device;
static pid_t self;

static void rename_task(void)
{
	prctl(PR_SET_NAME, "fire");
}

/* To the child, which yields back. */
static void switch_task(void)
{
	sched_yield();
}

static void enter_kernel(void)
{
	syscall(SYS_getppid);
}

/* The kernel keeps up to eight vectors on its stack, and allocates for more. */
static void allocate(void)
{
	static const struct iovec vectors[9];

	if (writev(null_device, vectors, 9) < 0)
		exit(1);
}

static void signal_self(void)
{
	kill(self, SIGURG); /* ignored */
}

static const struct {
	const char *event;
	void (*fire)(void);
} kinds[] = { { "task_rename", rename_task },
	      { "sched_switch", switch_task },
	      { "sys_enter", enter_kernel },
	      { "kmalloc", allocate },
	      { "signal_generate", signal_self } };

static long time_loop(void (*fire)(void), long count)
{
	struct timespec began, ended;

	clock_gettime(CLOCK_MONOTONIC, &began);
	while (count--)
		fire();
	clock_gettime(CLOCK_MONOTONIC, &ended);
	return (ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec - began.tv_nsec;
}

int main(int argc, char **argv)
{
	cpu_set_t last;

	self = getpid();
	null_device = open("/dev/null", O_WRONLY | O_CLOEXEC);
	CPU_ZERO(&last);
	CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &last);
	sched_setaffinity(0, sizeof(last), &last);
	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].event) != 0)
			continue;
		if (kinds[i].fire == switch_task && fork() == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			while (getppid() == self)
				time_loop(switch_task, 1000);
			return 0;
		}
		return printf("%ld\n", time_loop(kinds[i].fire, strtol(argv[2], NULL, 10))) < 0;
	}
	fputs("usage: fire task_rename|sched_switch|sys_enter|kmalloc|signal_generate COUNT\n", stderr);
	return 2;
}
