#include "capture/checkup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/bpf.h"
#include "capture/host.h"
#include "capture/instance.h"
#include "capture/preemption.h"

static void add_feature(struct checkup *checkup, const char *name, enum availability availability,
                        const char *detail)
{
	*APPEND(checkup->features, struct feature) = (struct feature){ name, availability, g_strdup(detail) };
}

static void require(struct checkup *checkup, const char *name, bool present, const char *detail,
                    const char *remedy)
{
	add_feature(checkup, name, present ? AVAILABLE : UNAVAILABLE, present ? detail : "missing");
	if (!present)
		advise(add_finding(&checkup->findings, "feature-missing", SEVERITY_ERROR,
		                   "Recording needs %s.", name),
		       "%s", remedy);
}

static void check_lockdown(struct checkup *checkup)
{
	g_autofree char *state = read_text_file("/sys/kernel/security/lockdown");
	bool closed = state && strstr(state, "[confidentiality]");

	add_feature(checkup, "lockdown",
	            !state   ? UNDETERMINED
	            : closed ? UNAVAILABLE
	                     : AVAILABLE,
	            state ?: "not shown: securityfs is not mounted, or the kernel has no lockdown");
	if (closed)
		advise(add_finding(&checkup->findings, "feature-missing", SEVERITY_ERROR,
		                   "Lockdown forbids tracing."),
		       "Boot with lockdown=integrity or without lockdown.");
}

static void check_bpf(struct checkup *checkup, bool privileged)
{
	bool has_btf = access(VMLINUX_BTF, R_OK) == 0;
	struct preemption preemption;

	require(checkup, "BTF", has_btf, VMLINUX_BTF,
	        "Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as Debian's are.");
	if (!privileged) {
		add_feature(checkup, "BPF", UNDETERMINED, "needs root to try");
		return;
	}
	require(checkup, "BPF",
	        libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_map_lookup_percpu_elem,
	                                NULL) == 1,
	        "tracepoint programs load",
	        "Use Linux 6.1 or later, with CONFIG_BPF_SYSCALL=y and CONFIG_BPF_EVENTS=y.");
	if (!has_btf || !probe_preemption(&preemption, NULL))
		return;
	if (preemption.anywhere && !host_has_capability(CAP_SYS_NICE))
		add_feature(checkup, "tracepoints", UNDETERMINED,
		            "taken as preemptible; needs CAP_SYS_NICE to try");
	else
		add_feature(checkup, "tracepoints", AVAILABLE,
		            preemption.anywhere      ? "preemptible"
		            : preemption.in_syscalls ? "only system call probes can sleep"
		                                     : "never preempted");
}

static void list_file(struct checkup *checkup, const char *name, const char *file, bool reached)
{
	g_autofree char *text = reached ? tracefs_read_line(NULL, file) : NULL;
	g_auto(GStrv) parts = g_strsplit_set(text ?: "needs access to tracefs", "[]", 0);
	g_autofree char *plain = g_strjoinv("", parts);

	add_feature(checkup, name, text ? AVAILABLE : UNDETERMINED, plain);
}

static void check_events(struct checkup *checkup)
{
	g_autofree char *events = tracefs_read_line(NULL, "available_events");
	g_auto(GStrv) names = g_strsplit(events ?: "", "\n", 0);
	g_autofree char *count = g_strdup(grouped(g_strv_length(names)).text);
	bool syscalls = events && strstr(events, "\nsyscalls:");

	require(checkup, "events", *names != NULL, count, "Use a kernel built with CONFIG_EVENT_TRACING=y.");
	add_feature(checkup, "syscalls:*", syscalls ? AVAILABLE : UNAVAILABLE,
	            syscalls ? "present" : "needs CONFIG_FTRACE_SYSCALLS=y");
}

static void check_leftovers(struct checkup *checkup, bool clean)
{
	g_auto(GStrv) busy = NULL;

	checkup->leftovers = find_leftovers(clean, &busy);
	for (char **name = checkup->leftovers; *name; name++) {
		if (!clean)
			advise(add_finding(&checkup->findings, "leftover", SEVERITY_WARNING,
			                   "The instance %s was left by a recorder that died.", *name),
			       "Run `sudo tracewitness doctor --clean`.");
		else if (g_strv_contains((const char *const *)busy, *name))
			advise(add_finding(&checkup->findings, "leftover", SEVERITY_ERROR,
			                   "The instance %s is stopped, but a process holds it open.", *name),
			       "End the command that was being recorded, and clean again.");
		else if (strcmp(*name, TOP_LEVEL_NAME) == 0)
			add_finding(&checkup->findings, "leftover", SEVERITY_NOTE,
			            "Restored the top level's settings.");
		else
			add_finding(&checkup->findings, "leftover", SEVERITY_NOTE, "Removed the instance %s.",
			            *name);
	}
}

static bool may_make_instances(void)
{
	g_autofree char *path = tracefs_path(NULL, "instances");

	return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

static void warn_if(struct checkup *checkup, bool lacking, const char *consequence, const char *remedy)
{
	if (lacking)
		advise(add_finding(&checkup->findings, "no-privileges", SEVERITY_WARNING, "%s", consequence),
		       "%s", remedy);
}

/* A level that Debian and some others add to the kernel's own. */
static bool perf_lacks_sys_admin(void)
{
	g_autofree char *level = read_text_file("/proc/sys/kernel/perf_event_paranoid");

	return level && g_ascii_strtoll(level, NULL, 10) > 2 && !host_has_capability(CAP_SYS_ADMIN);
}

static void check_privileges(struct checkup *checkup, bool privileged, bool shut_out)
{
	bool cannot_load = privileged && bpf_lacks_sys_admin();
	bool enough = privileged && !shut_out && !cannot_load;

	add_feature(checkup, "privileges", enough ? AVAILABLE : UNAVAILABLE,
	            enough       ? "enough to record"
	            : privileged ? "too few capabilities"
	                         : "not root");
	warn_if(checkup, !privileged, "Only `check`, `explain` and `latency` work without privileges.",
	        "Use sudo to record, and to see the rest of this list.");
	if (!privileged)
		return;
	warn_if(checkup, cannot_load,
	        "On this kernel, this version of libbpf cannot load the witness with CAP_BPF.",
	        "Add CAP_SYS_ADMIN, or build with libbpf 1.3 or later.");
	warn_if(checkup, perf_lacks_sys_admin(),
	        "perf events are closed to CAP_PERFMON, so some events cannot be counted.",
	        "Set kernel.perf_event_paranoid to 2, or add CAP_SYS_ADMIN.");
	warn_if(checkup, shut_out, "This user may not make a tracefs instance.",
	        "Use sudo; or have tracefs mounted, and add CAP_DAC_OVERRIDE.");
	warn_if(checkup, !host_has_capability(CAP_SYS_NICE),
	        "The recorder cannot run ahead of the workload, so a busy machine loses records sooner.",
	        "Add CAP_SYS_NICE.");
	warn_if(checkup, !host_has_capability(CAP_SYSLOG),
	        "The kernel may hide its symbols: functions then have no names, and a capture may be "
	        "unqualified.",
	        "Add CAP_SYSLOG.");
}

void run_checkup(struct checkup *checkup, bool clean)
{
	g_autofree char *file_systems = read_text_file("/proc/filesystems");
	bool privileged = host_has_tracing_capabilities(), reached = tracefs_reach(NULL);
	bool forbidden = !reached && file_systems && strstr(file_systems, "tracefs") &&
	                 !(host_has_capability(CAP_SYS_ADMIN) && host_has_capability(CAP_DAC_OVERRIDE));
	struct utsname system;

	bpf_ready(NULL); /* it silences libbpf */
	uname(&system);
	add_feature(checkup, "kernel", AVAILABLE, system.release);
	check_privileges(checkup, privileged, forbidden || (reached && !may_make_instances()));
	check_lockdown(checkup);
	check_bpf(checkup, privileged);
	if (forbidden)
		add_feature(checkup, "tracefs", UNDETERMINED, "the kernel has it; needs root to try");
	else
		require(checkup, "tracefs", reached, "readable",
		        "Use a kernel built with CONFIG_FTRACE=y, outside any container that hides it.");
	list_file(checkup, "tracers", "available_tracers", reached);
	list_file(checkup, "clocks", "trace_clock", reached);
	if (reached) {
		check_events(checkup);
		check_leftovers(checkup, clean);
	}
}

void checkup_clear(struct checkup *checkup)
{
	EACH (struct feature, feature, checkup->features)
		g_free(feature->detail);
	g_clear_pointer(&checkup->features, g_array_unref);
	g_clear_pointer(&checkup->leftovers, g_strfreev);
	findings_clear(&checkup->findings);
}
