#include "capture/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#define USUAL_MOUNT_POINT "/sys/kernel/tracing"

static char *mount_detached(void)
{
	auto_fd context = fsopen("tracefs", FSOPEN_CLOEXEC);
	int mount = -1;

	if (context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		mount = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (mount < 0)
		return NULL;

	/* Not /proc/self: COMMAND uses this path too. */
	g_autofree char *process = g_file_read_link("/proc/self", NULL);

	return g_strdup_printf("/proc/%s/fd/%d", process ?: "self", mount);
}

bool tracefs_reach(GError **error)
{
	struct statfs status;
	bool mounted = statfs(USUAL_MOUNT_POINT, &status) == 0 && status.f_type == TRACEFS_MAGIC;
	g_autofree char *path = mounted ? g_strdup(USUAL_MOUNT_POINT) : mount_detached();

	tracefs_set_loglevel(TEP_LOG_NONE);
	if (!path && errno == ENODEV)
		return fail(error, "this kernel has no tracefs; use one built with CONFIG_FTRACE=y");
	if (!path)
		return fail_errno(error, "run this with sudo, or have tracefs mounted at " USUAL_MOUNT_POINT
		                         ": cannot mount it");
	tracefs_set_tracing_dir(path);

	auto_fd probe = tracefs_open(NULL, "available_events", O_RDONLY);

	return probe >= 0 || fail_errno(error,
	                                "run this with sudo or CAP_DAC_OVERRIDE, on a kernel that is not "
	                                "locked down: cannot read %s",
	                                path);
}

char *tracefs_path(struct tracefs_instance *instance, const char *file)
{
	char *path = tracefs_instance_get_file(instance, file);
	char *copy = g_strdup(path);

	tracefs_put_tracing_file(path);
	return copy;
}

char *tracefs_read(struct tracefs_instance *instance, const char *file)
{
	return tracefs_instance_file_read(instance, file, NULL);
}

char *tracefs_read_line(struct tracefs_instance *instance, const char *file)
{
	char *text = tracefs_read(instance, file);

	return text ? g_strstrip(text) : NULL;
}

/* Appending, because truncating some of these files clears them. */
bool tracefs_write(struct tracefs_instance *instance, const char *file, const char *text, GError **error)
{
	if (tracefs_instance_file_append(instance, file, text) >= 0)
		return true;
	return fail_errno(error, "the kernel refused \"%.200s\" for %s", text, file);
}

int tracefs_open(struct tracefs_instance *instance, const char *file, int flags)
{
	return tracefs_instance_file_open(instance, file, flags | O_CLOEXEC);
}

char *cpu_file(int64_t cpu, const char *file)
{
	return g_strdup_printf("per_cpu/cpu%" PRId64 "/%s", cpu, file);
}

char *event_file(const char *event, const char *file)
{
	int system = (int)strcspn(event, ":");

	return g_strdup_printf("events/%.*s/%s/%s", system, event, event + system + 1, file);
}
