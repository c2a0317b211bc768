#include "capture/holders.h"

#include <linux/kcmp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/host.h"

#define MOST_READERS 1024

char *process_name(const char *comm, int64_t pid)
{
	return g_strdup_printf("%.15s (PID %" PRId64 ")", comm, pid);
}

bool is_ring_file(const char *file)
{
	const char *slash = strrchr(file, '/');

	return g_strv_contains((const char *[]){ "trace", "trace_pipe", "trace_pipe_raw", NULL },
	                       slash ? slash + 1 : file);
}

/* By inode, since tracefs has many mount points. */
static char *ring_file_behind(struct tracefs_instance *instance, const char *link)
{
	g_autofree char *target = g_file_read_link(link, NULL);

	if (!target || *target != '/' || !is_ring_file(target))
		return NULL;

	const char *file = (g_strrstr(target, "/per_cpu/") ?: strrchr(target, '/')) + 1;
	g_autofree char *path = tracefs_path(instance, file);
	struct stat held, wanted;

	return !stat(link, &held) && !stat(path, &wanted) && held.st_dev == wanted.st_dev &&
	                       held.st_ino == wanted.st_ino
	               ? g_strdup(file)
	               : NULL;
}

static void add_holdings(GArray *holders, struct tracefs_instance *instance, const char *process)
{
	g_autofree char *folder = g_build_filename("/proc", process, "fd", NULL);
	g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
	int64_t pid = g_ascii_strtoll(process, NULL, 10);

	for (const char *number; descriptors && (number = g_dir_read_name(descriptors));) {
		g_autofree char *link = g_build_filename(folder, number, NULL);
		char *file = ring_file_behind(instance, link);

		if (!file)
			continue;

		g_autofree char *path = g_build_filename("/proc", process, "comm", NULL);
		g_autofree char *comm = read_text_file(path);

		struct holder holder = { pid, process_name(comm ?: "?", pid), file,
			                 (int)g_ascii_strtoll(number, NULL, 10) };

		EACH (struct holder, other, holders)
			holder.inherited |=
				strcmp(other->file, file) == 0 &&
				syscall(SYS_kcmp, pid, other->pid, KCMP_FILE, holder.fd, other->fd) <= 0;
		*APPEND(holders, struct holder) = holder;
	}
}

static void holder_clear(void *pointer)
{
	struct holder *holder = pointer;

	g_free(holder->name);
	g_free(holder->file);
}

GArray *find_holders(struct tracefs_instance *instance)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	GArray *holders = g_array_new(false, true, sizeof(struct holder));

	g_array_set_clear_func(holders, holder_clear);
	for (const char *process; processes && (process = g_dir_read_name(processes));)
		if (g_ascii_isdigit(*process) && g_strcmp0(process, self) != 0)
			add_holdings(holders, instance, process);
	return holders;
}

void add_reader(struct manifest *manifest, const char *name)
{
	size_t count = manifest->readers ? g_strv_length(manifest->readers) : 0;

	if (count >= MOST_READERS || (count && g_strv_contains((const char *const *)manifest->readers, name)))
		return;
	manifest->readers = g_renew(char *, manifest->readers, count + 2);
	manifest->readers[count] = g_strdup(name);
	manifest->readers[count + 1] = NULL;
}
