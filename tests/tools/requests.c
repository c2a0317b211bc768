/*
 * Marked requests whose sleeps, spins and rivals are known by construction.
 * usage: requests ROUNDS MICROSECONDS KIND...
 * Prints what the process itself, and the scheduler's own statistics, measured of each one, as JSON.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000L

static int marker, to_partner[2], from_partner[2];
static long span;
static pid_t helper;

static void check(int succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	check(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static void spin(void)
{
	for (long end = now(CLOCK_THREAD_CPUTIME_ID) + span; now(CLOCK_THREAD_CPUTIME_ID) < end;)
		continue;
}

static void nap(void)
{
	nanosleep(&(struct timespec){ span / NS_PER_S, span % NS_PER_S }, NULL);
}

static void migrate(void)
{
	spin();
	pin(0);
	spin();
	nap();
	pin(1);
}

static void ask(void)
{
	char byte = 0;

	check(write(to_partner[1], &byte, 1) == 1 && read(from_partner[0], &byte, 1) == 1, "pipe");
}

static void hog(void)
{
	for (;;)
		spin();
}

static void answer(void)
{
	pin(0);
	for (char byte; read(to_partner[0], &byte, 1) == 1;) {
		if (span)
			nap();
		check(write(from_partner[1], &byte, 1) == 1, "pipe");
	}
}

static const struct kind {
	const char *name;
	void (*work)(void);
	const char *helper_name;
	void (*help)(void);
} kinds[] = {
	{ "spin", spin },
	{ "sleep", nap },
	{ "migrate", migrate },
	{ "contend", spin, "hog", hog },
	{ "ask", ask, "partner", answer },
};

struct reading {
	long wall, cpu, queued, sleeps;
};

/* `queued` stays negative on a kernel without CONFIG_SCHED_INFO. */
static struct reading take_reading(void)
{
	struct reading reading = { .queued = -1 };
	FILE *statistics = fopen("/proc/self/schedstat", "r");
	struct rusage usage;
	char line[128];

	if (statistics && fgets(line, sizeof(line), statistics) && strchr(line, ' '))
		reading.queued = strtol(strchr(line, ' '), NULL, 10);
	if (statistics)
		fclose(statistics);
	getrusage(RUSAGE_SELF, &usage);
	reading.sleeps = usage.ru_nvcsw;
	reading.cpu = now(CLOCK_THREAD_CPUTIME_ID);
	reading.wall = now(CLOCK_MONOTONIC);
	return reading;
}

static void mark(char edge, const char *name)
{
	char text[64];
	int size = snprintf(text, sizeof(text), "%c|%d%s%s", edge, getpid(), *name ? "|" : "", name);

	/* The kernel refuses a marker while tracing is off or the ring is full, which some tests want. */
	check(write(marker, text, size) == size || fcntl(marker, F_GETFD) >= 0, "trace_marker");
}

/* The inner readings lie between the markers, and the outer ones around them. */
static void measure(const struct kind *kind, const char *separator)
{
	struct reading before = take_reading();

	mark('B', kind->name);

	struct reading first = take_reading();

	kind->work();

	struct reading last = take_reading();

	mark('E', "");

	struct reading after = take_reading();

	printf("%s{\"name\": \"%s\", \"pid\": %d, \"helper\": %d, \"inner\": %ld, \"outer\": %ld, \"cpu\": "
	       "%ld, "
	       "\"queued\": %ld, \"sleeps\": %ld}\n",
	       separator, kind->name, getpid(), helper, last.wall - first.wall, after.wall - before.wall,
	       last.cpu - first.cpu, last.queued - first.queued, after.sleeps - before.sleeps);
}

static void start_helper(const struct kind *kind)
{
	helper = kind->help ? fork() : 0;
	check(helper >= 0, "fork");
	if (kind->help && !helper) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, kind->helper_name);
		kind->help();
		_exit(0);
	}
}

int main(int argc, char **argv)
{
	const char *path = getenv("TRACEWITNESS_MARKER"), *separator = "";

	check(argc > 3 && path, "usage: TRACEWITNESS_MARKER=PATH requests ROUNDS MICROSECONDS KIND...");
	marker = open(path, O_WRONLY);
	check(marker >= 0 && pipe(to_partner) == 0 && pipe(from_partner) == 0, path);
	span = 1000 * strtol(argv[2], NULL, 10);
	pin(1);
	puts("[");
	for (char **name = argv + 3; *name; name++) {
		const struct kind *kind = kinds;

		while (strcmp(kind->name, *name) != 0)
			check(++kind < kinds + sizeof(kinds) / sizeof(*kinds), *name);
		start_helper(kind);
		for (long round = strtol(argv[1], NULL, 10); round > 0; round--, separator = ",")
			measure(kind, separator);
		if (helper) {
			kill(helper, SIGKILL);
			waitpid(helper, NULL, 0);
		}
	}
	puts("]");
	return 0;
}
