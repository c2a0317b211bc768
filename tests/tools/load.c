/* Workloads whose event counts are known by construction. Each call of getsid is one event. */
#include <elf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MOST_THREADS 256
#define NS_PER_S 1000000000L

static struct {
	long calls, threads, rate, cpu, argument, priority;
	const char *kind;
	int spread, exec;
} job = { .cpu = -1, .kind = "getsid" };

extern const char __executable_start;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void pin(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set)) {
		perror("sched_setaffinity");
		exit(1);
	}
}

/* As a 32-bit task calls it. */
static void compat_getsid(void)
{
#ifdef __x86_64__
	long number = 147;

	__asm__ volatile("int $0x80" : "+a"(number) : "b"(0) : "memory", "r8", "r9", "r10", "r11");
#else
	/* Only a 32-bit program can, so this becomes one that makes all the calls. */
	struct {
		Elf32_Ehdr header;
		Elf32_Phdr segment;
		uint32_t code[9], calls;
	} program = {
		{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT },
		  .e_type = ET_EXEC,
		  .e_machine = EM_ARM,
		  .e_version = EV_CURRENT,
		  .e_flags = EF_ARM_EABI_VER5,
		  .e_entry = 0x10000 + sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr),
		  .e_phoff = sizeof(Elf32_Ehdr),
		  .e_ehsize = sizeof(Elf32_Ehdr),
		  .e_phentsize = sizeof(Elf32_Phdr),
		  .e_phnum = 1 },
		{ .p_type = PT_LOAD,
		  .p_vaddr = 0x10000,
		  .p_filesz = sizeof(program),
		  .p_memsz = sizeof(program),
		  .p_flags = PF_R | PF_X },
		{
			0xe59f401c, /* ldr r4, calls */
			0xe3a07093, /* mov r7, #147 */
			0xe3a00000, /* again: mov r0, #0 */
			0xef000000, /* svc 0 */
			0xe2544001, /* subs r4, r4, #1 */
			0x1afffffb, /* bne again */
			0xe3a00000, /* mov r0, #0 */
			0xe3a07001, /* mov r7, #1, which is exit */
			0xef000000, /* svc 0 */
		},
		(uint32_t)job.calls,
	};
	int file = memfd_create("load32", MFD_CLOEXEC);

	if (write(file, &program, sizeof(program)) == sizeof(program))
		fexecve(file, (char *[]){ "load", NULL }, environ);
	exit(1);
#endif
}

/* Allocates in the kernel and yields now and then: syscalls, kmem and sched all fire. */
static void mixed(long index)
{
	int ends[2];

	if (pipe(ends) == 0) {
		close(ends[0]);
		close(ends[1]);
	}
	if (index % 64 == 0)
		sched_yield();
}

/* A place for uprobes. */
static __attribute__((noinline, used)) void landmark(long index)
{
	__asm__ volatile("" : : "r"(index));
}

static void *work(void *index)
{
	int is_compat = !strcmp(job.kind, "compat"), is_mixed = !strcmp(job.kind, "mixed");
	int is_spin = !strcmp(job.kind, "spin"), is_rename = !strcmp(job.kind, "rename");
	long began = now();

	if (job.exec && *(long *)index == 1)
		execl("/proc/self/exe", "load", "50", NULL);
	if (job.spread)
		pin(*(long *)index % sysconf(_SC_NPROCESSORS_ONLN));
	for (long i = 0; job.calls < 0 || i < job.calls; i++) {
		landmark(i);
		if (is_compat)
			compat_getsid();
		else if (is_rename)
			prctl(PR_SET_NAME, "load");
		else if (!is_spin)
			syscall(SYS_getsid, job.argument ? i % job.argument : 0);
		if (is_mixed)
			mixed(i);
		if (job.rate && i % 16 == 15) {
			long due = began + i * NS_PER_S / job.rate;

			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			                &(struct timespec){ due / NS_PER_S, due % NS_PER_S }, NULL);
		}
	}
	return NULL;
}

static int usage(void)
{
	fputs("usage: load [-c CPU | -s] [-t THREADS] [-r RATE] [-k getsid|compat|mixed|rename|spin] [-a "
	      "MODULUS] "
	      "[-n NAME]\n"
	      "            [-f PRIORITY] [-l SECONDS] [-p] CALLS|forever\n"
	      "CALLS is for each thread. -s pins one thread to each CPU in turn; -p prints the nanoseconds "
	      "per call.\n"
	      "-x has the second thread exec `load 50`. -o prints the offset of a function that each call "
	      "passes.\n",
	      stderr);
	return 2;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS] = { 0 };
	long indexes[MOST_THREADS] = { 0 }, limit = 600;
	int print = 0;

	for (int option; (option = getopt(argc, argv, "c:st:r:k:a:n:f:l:pxo")) != -1;) {
		long number = optarg ? strtol(optarg, NULL, 10) : 0;

		switch (option) {
		case 'c':
			job.cpu = number;
			break;
		case 's':
			job.spread = 1;
			break;
		case 't':
			job.threads = number;
			break;
		case 'r':
			job.rate = number;
			break;
		case 'k':
			job.kind = optarg;
			break;
		case 'a':
			job.argument = number;
			break;
		case 'n':
			prctl(PR_SET_NAME, optarg);
			break;
		case 'f':
			job.priority = number;
			break;
		case 'l':
			limit = number;
			break;
		case 'x':
			job.exec = 1;
			break;
		case 'o':
			return printf("%#lx\n", (long)((const char *)landmark - &__executable_start)) < 0;
		case 'p':
			print = 1;
			break;
		default:
			return usage();
		}
	}
	if (optind != argc - 1 || job.threads > MOST_THREADS)
		return usage();
	job.calls = strcmp(argv[optind], "forever") ? strtol(argv[optind], NULL, 10) : -1;
	alarm(limit); /* a test that dies leaves no load behind */
	if (job.cpu >= 0)
		pin(job.cpu);
	/*
	 * Not FIFO, which would starve PREEMPT_RT's own timer and RCU threads of the same priority for good.
	 */
	if (job.priority && sched_setscheduler(0, SCHED_RR, &(struct sched_param){ (int)job.priority }))
		return 1;

	long began = now();

	for (long i = 0; i < job.threads; i++) {
		indexes[i] = i;
		pthread_create(&threads[i], NULL, work, &indexes[i]);
	}
	if (!job.threads)
		work(indexes);
	for (long i = 0; i < job.threads; i++)
		pthread_join(threads[i], NULL);
	if (print)
		printf("%.2f\n", (double)(now() - began) / (double)job.calls);
	return 0;
}
