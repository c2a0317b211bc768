#include "capture/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/top_level.h"

#define LEASES "/run/tracewitness"
#define TOP_LEVEL_LEASE ".top-level" /* no instance of ours can have this name */
#define REMOVAL_TRIES 10
#define REMOVAL_PAUSE_US 20000
#define REAPER_PAUSE_US 100000

bool instance_name_is_valid(const char *name)
{
	return g_regex_match_simple("\\A[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}\\z", name, 0, 0);
}

static char *instance_path(const char *name)
{
	return g_strdup_printf("%s/instances/%s", tracefs_tracing_dir(), name);
}

/* Someone may have removed our instance and made another of the same name. */
static bool lease_matches(int lease, const char *name)
{
	g_autofree char *path = instance_path(name);
	struct stat status;
	ino_t inode;

	return read_at(lease, &inode, sizeof(inode), 0) && stat(path, &status) == 0 && status.st_ino == inode;
}

/* -1 with EWOULDBLOCK if its owner lives. */
static int lock_lease(const char *name, int flags)
{
	g_autofree char *path = g_build_filename(LEASES, name, NULL);
	auto_fd lease = -1;

	/* The last owner to leave removes the folder, perhaps just now. */
	for (int try = 0; try < 3 && lease < 0; try++) {
		if (flags & O_CREAT)
			mkdir(LEASES, 0755);
		lease = open(path, flags | O_NOFOLLOW | O_CLOEXEC, 0644);
	}
	return lease >= 0 && flock(lease, LOCK_EX | LOCK_NB) == 0 ? g_steal_fd(&lease) : -1;
}

static void drop_lease(const char *path)
{
	unlink(path);
	rmdir(LEASES);
}

bool instance_create(struct instance *instance, const char *name, GError **error)
{
	g_autofree char *chosen =
		name ? g_strdup(name)
		     : g_strdup_printf("tracewitness-%d-%04x", getpid(), g_random_int() >> 16);
	g_autofree char *lease_path = g_build_filename(LEASES, chosen, NULL);
	g_autofree char *path = instance_path(chosen);
	auto_fd lease = lock_lease(chosen, O_RDWR | O_CREAT);
	struct stat status;

	if (lease < 0 && errno == EWOULDBLOCK)
		return fail(error,
		            "the instance %s already exists: another tracewitness is using it, or waits for "
		            "a process to let go of it; give -B another name",
		            chosen);
	if (lease >= 0 && lease_matches(lease, chosen))
		return fail(error,
		            "the instance %s already exists, left by a recorder that died; run `tracewitness "
		            "doctor --clean`",
		            chosen);
	if (mkdir(path, 0750) || stat(path, &status)) {
		if (errno == EEXIST)
			fail(error,
			     "the instance %s already exists, and may be someone's capture; give -B another "
			     "name",
			     chosen);
		else
			fail_errno(error, "run this with sudo: cannot create %s", path);
		drop_lease(lease_path);
		return false;
	}
	/* Without a writable /run there is no lease, and doctor leaves the instance alone. */
	write_at(lease, &status.st_ino, sizeof(status.st_ino), 0);
	*instance = (struct instance){ tracefs_instance_alloc(NULL, chosen), g_strdup(chosen),
		                       g_steal_fd(&lease) };
	return true;
}

/* The lease holds what to restore, for `doctor --clean`. */
bool instance_borrow_top_level(struct instance *instance, GError **error)
{
	auto_fd lease = lock_lease(TOP_LEVEL_LEASE, O_RDWR | O_CREAT);

	if (lease < 0)
		return errno == EWOULDBLOCK
		               ? fail(error, "another tracewitness is using the top level; wait for it")
		               : fail_errno(error, "make /run writable: cannot note the top level's settings "
		                                   "in " LEASES);
	if (lseek(lease, 0, SEEK_END) > 0)
		return fail(
			error,
			"a recorder that died left the top level set up; run `tracewitness doctor --clean`");

	g_autoptr(json_t) writes = note_top_level(error);

	if (!writes || (json_dumpfd(writes, lease, 0) && !fail_errno(error, "cannot write to " LEASES))) {
		drop_lease(LEASES "/" TOP_LEVEL_LEASE);
		return false;
	}
	blank_top_level();
	*instance = (struct instance){ tracefs_instance_alloc(NULL, NULL), g_strdup(TOP_LEVEL_LEASE),
		                       g_steal_fd(&lease) };
	return true;
}

static bool return_top_level(int lease)
{
	g_autoptr(json_t) writes = lseek(lease, 0, SEEK_SET) == 0 ? json_loadfd(lease, 0, NULL) : NULL;

	if (writes)
		restore_top_level(writes);
	return true;
}

static void silence(struct tracefs_instance *instance)
{
	tracefs_write(instance, "tracing_on", "0", NULL);
	tracefs_write(instance, "events/enable", "0", NULL);
}

/*
 * The grandchild keeps the lease and the folder, and no other descriptor: not the caller's pipes, above all.
 */
static void leave_reaper(const struct instance *instance, const char *lease_path)
{
	auto_fd folder = tracefs_open(NULL, "instances", O_RDONLY | O_DIRECTORY);
	pid_t child = fork();

	if (child != 0) {
		waitpid(child, NULL, 0);
		return;
	}
	if (fork() != 0 || fchdir(folder))
		_exit(0);
	setsid();
	close(0);
	dup2(instance->lease, 0);
	close_range(1, ~0U, 0);
	sigprocmask(SIG_SETMASK, &(sigset_t){ 0 }, NULL);
	while (rmdir(instance->name) && errno == EBUSY)
		usleep(REAPER_PAUSE_US);
	drop_lease(lease_path);
	_exit(0);
}

bool instance_remove(struct instance *instance)
{
	if (!instance->name)
		return true;

	g_autofree char *lease_path = g_build_filename(LEASES, instance->name, NULL);
	g_autofree char *path = instance_path(instance->name);
	bool gone = strcmp(instance->name, TOP_LEVEL_LEASE) == 0 && return_top_level(instance->lease);

	for (int try = 0; try < REMOVAL_TRIES && !gone; try++) {
		gone = rmdir(path) == 0 || errno == ENOENT;
		if (!gone) {
			silence(instance->tracefs);
			usleep(REMOVAL_PAUSE_US);
		}
	}
	if (gone)
		drop_lease(lease_path);
	else
		leave_reaper(instance, lease_path);
	close_fd(&instance->lease);
	tracefs_instance_free(instance->tracefs);
	g_clear_pointer(&instance->name, g_free);
	return gone;
}

/*
 * Removing an instance is the one request that always makes the kernel wait so, and that touches nobody's
 * set-up.
 */
bool wait_for_tracepoints(GError **error)
{
	struct instance scratch = { 0 };

	if (!instance_create(&scratch, NULL, error))
		return false;
	return instance_remove(&scratch) ||
	       fail(error, "another process holds a scratch instance open; record again");
}

/* A recorder's death switches tracing off. If it is on again, somebody else has taken over. */
static bool is_left_over(int lease, const char *name)
{
	if (strcmp(name, TOP_LEVEL_LEASE) != 0)
		return lease_matches(lease, name);
	return lseek(lease, 0, SEEK_END) > 0 && tracefs_trace_is_on(NULL) == 0;
}

static bool remove_leftover(int lease, const char *name)
{
	if (strcmp(name, TOP_LEVEL_LEASE) == 0)
		return return_top_level(lease);

	g_autofree char *path = instance_path(name);
	struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);
	bool gone = rmdir(path) == 0;

	if (!gone && instance)
		silence(instance);
	tracefs_instance_free(instance);
	return gone;
}

char **find_leftovers(bool remove, char ***busy)
{
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();
	g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
	g_autoptr(GDir) leases = g_dir_open(LEASES, 0, NULL);

	for (const char *name; leases && (name = g_dir_read_name(leases));) {
		g_autofree char *lease_path = g_build_filename(LEASES, name, NULL);
		auto_fd lease = lock_lease(name, O_RDONLY);
		bool ours = lease >= 0 && is_left_over(lease, name);

		if (ours)
			g_strv_builder_add(found, strcmp(name, TOP_LEVEL_LEASE) == 0 ? TOP_LEVEL_NAME : name);
		if (remove && ours && !remove_leftover(lease, name))
			g_strv_builder_add(kept, name);
		else if (remove && lease >= 0)
			drop_lease(lease_path);
	}
	*busy = g_strv_builder_end(kept);
	return g_strv_builder_end(found);
}
