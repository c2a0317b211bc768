#include "capture/host.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define MOST_FILES 65536
/* The highest priority that is still below every real-time task. */
#define RECORDER_NICE (-20)

struct affinity {
	cpu_set_t words[MOST_CPUS / CPU_SETSIZE];
};

char *read_text_file(const char *path)
{
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

struct cpu_set *host_cpus(const char *name)
{
	g_autofree char *path = g_strconcat("/sys/devices/system/cpu/", name, NULL);
	g_autofree char *list = read_text_file(path);
	struct cpu_set *set = g_new0(struct cpu_set, 1);

	if (list)
		parse_cpu_list(list, set);
	return set;
}

struct cpu_set *host_housekeeping_cpus(void)
{
	g_autofree struct cpu_set *isolated = host_cpus("isolated");
	g_autofree struct cpu_set *tickless = host_cpus("nohz_full");
	struct cpu_set *set = g_new0(struct cpu_set, 1);
	struct affinity allowed = { 0 };
	bool any = false;

	sched_getaffinity(0, sizeof(allowed), allowed.words);
	for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
		set->has[cpu] = CPU_ISSET_S(cpu, sizeof(allowed), allowed.words) && !isolated->has[cpu] &&
		                !tickless->has[cpu];
		any |= set->has[cpu];
	}
	for (int cpu = 0; cpu < MOST_CPUS && !any; cpu++)
		set->has[cpu] = !isolated->has[cpu] && !tickless->has[cpu];
	return set;
}

bool set_affinity(pid_t thread, const struct cpu_set *cpus)
{
	struct affinity mask = { 0 };

	for (int cpu = 0; cpu < MOST_CPUS; cpu++)
		if (cpus->has[cpu])
			CPU_SET_S(cpu, sizeof(mask), mask.words);
	return sched_setaffinity(thread, sizeof(mask), mask.words) == 0;
}

bool pin_to_cpu(pid_t thread, int cpu)
{
	struct affinity mask = { 0 };

	CPU_SET_S(cpu, sizeof(mask), mask.words);
	return sched_setaffinity(thread, sizeof(mask), mask.words) == 0;
}

void raise_file_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
	    (files.rlim_max >= MOST_FILES ||
	     setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MOST_FILES, MOST_FILES })))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

void promote_recorder(void)
{
	g_autofree struct cpu_set *housekeeping = host_housekeeping_cpus();

	raise_file_limit();
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	setpriority(PRIO_PROCESS, 0, RECORDER_NICE);
	set_affinity(0, housekeeping);
}

bool host_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, data);
	return data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool host_has_tracing_capabilities(void)
{
	return host_has_capability(CAP_SYS_ADMIN) ||
	       (host_has_capability(CAP_BPF) && host_has_capability(CAP_PERFMON));
}

static bool concerns_tracing(const char *line)
{
	static const char *const words[] = { "TRACE",      "TRACING", "PROBE_EVENTS", "PREEMPT",
		                             "BPF_EVENTS", "BTF",     "_HZ" };

	for (size_t i = 0; i < G_N_ELEMENTS(words) && g_str_has_prefix(line, "CONFIG_"); i++)
		if (strstr(line, words[i]))
			return !strstr(line, "_HAVE_");
	return false;
}

char **host_kernel_config(void)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	struct utsname system;
	char line[512];

	uname(&system);

	g_autofree char *installed = g_strconcat("/boot/config-", system.release, NULL);
	gzFile file = gzopen("/proc/config.gz", "re") ?: gzopen(installed, "re");

	if (!file)
		return NULL;
	while (gzgets(file, line, sizeof(line)))
		if (concerns_tracing(line))
			g_strv_builder_add(lines, g_strchomp(line));
	gzclose(file);
	return g_strv_builder_end(lines);
}

int64_t host_memory_bytes(void)
{
	return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t process_cpu_ns(void)
{
	return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t thread_cpu_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* As the kernel's log has it, so without the offset of a time namespace. */
int64_t host_boot_ns(void)
{
	int64_t now = read_clock(CLOCK_BOOTTIME);
	g_autofree char *offsets = read_text_file("/proc/self/timens_offsets");
	char *line = offsets ? strstr(offsets, "boottime") : NULL;

	if (line) {
		now -= g_ascii_strtoll(line + strlen("boottime"), &line, 10) * NS_PER_S;
		now -= g_ascii_strtoll(line, NULL, 10);
	}
	return now;
}

void await_posts(sem_t *semaphore, size_t count)
{
	while (count)
		count -= sem_wait(semaphore) == 0;
}
