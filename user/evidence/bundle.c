#include "evidence/bundle.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_LINKS 40

static bool trusted(const struct stat *status, uid_t owner)
{
	return status->st_uid == 0 || status->st_uid == owner || status->st_uid == geteuid();
}

/* Opens a folder step by step, following only links that root or the bundle's owner made. */
static int open_parent(const char *path, uid_t owner, GError **error)
{
	auto_fd current = open(".", O_PATH | O_CLOEXEC);
	g_autofree char *rest = g_strdup(path);

	for (int links = 0; *rest;) {
		size_t size = *rest == '/' ? 1 : strcspn(rest, "/");
		g_autofree char *name = g_strndup(rest, size);
		g_autofree char *walked = g_steal_pointer(&rest);
		const char *after = walked + size + strspn(walked + size, "/");
		auto_fd next = openat(current, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		char target[PATH_MAX] = "";
		struct stat status;

		if (next < 0 || fstat(next, &status)) {
			fail_errno(error, "choose another output folder: cannot open %s", path);
			return -1;
		}
		if (!S_ISLNK(status.st_mode)) {
			close_fd(&current);
			current = g_steal_fd(&next);
			rest = g_strdup(after);
		} else if (trusted(&status, owner) && ++links < MOST_LINKS &&
		           readlinkat(next, "", target, sizeof(target) - 1) > 0) {
			rest = g_strconcat(target, "/", after, NULL);
		} else {
			fail(error,
			     "%s leads through %s, a link that loops or that another user made; choose "
			     "another -o",
			     path, name);
			return -1;
		}
	}
	return g_steal_fd(&current);
}

static GStrv list_files(int directory)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	DIR *stream = fdopendir(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	for (struct dirent *entry; stream && (entry = readdir(stream));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			g_strv_builder_add(names, entry->d_name);
	if (stream)
		closedir(stream);
	return g_strv_builder_end(names);
}

static bool claim_directory(struct bundle *bundle, GError **error)
{
	g_auto(GStrv) files = list_files(bundle->directory);
	struct stat status;

	if (*files || flock(bundle->directory, LOCK_EX | LOCK_NB))
		return fail(
			error,
			"%s is not empty or is in use, and nothing is ever overwritten; give -o a new folder",
			bundle->path);
	/* Some file systems have no owners, and give a folder that we made to someone else. */
	if (fstat(bundle->directory, &status) || (!trusted(&status, bundle->owner) && !bundle->created))
		return fail(error, "%s belongs to another user; give -o a new folder", bundle->path);
	if ((fchmod(bundle->directory, 0700) || fchown(bundle->directory, bundle->owner, bundle->group)) &&
	    errno != EPERM && errno != EOPNOTSUPP)
		return fail_errno(error, "choose another output folder: cannot make %s private",
		                  bundle->path);
	return true;
}

bool bundle_create(struct bundle *bundle, const char *path, uid_t owner, gid_t group, GError **error)
{
	g_autofree char *trimmed = g_strdup(path);

	for (size_t size = strlen(trimmed); size > 1 && trimmed[size - 1] == '/';)
		trimmed[--size] = '\0';

	g_autofree char *parent_path = g_path_get_dirname(trimmed);
	g_autofree char *name = g_path_get_basename(trimmed);
	auto_fd parent = open_parent(parent_path, owner, error);

	*bundle =
		(struct bundle){ .path = g_strdup(trimmed), .directory = -1, .owner = owner, .group = group };
	if (parent < 0)
		return false;
	bundle->created = mkdirat(parent, name, 0700) == 0;
	if (!bundle->created && errno != EEXIST)
		return fail_errno(error, "choose another output folder: cannot create %s", path);
	bundle->directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (bundle->directory < 0)
		return fail(error, "%s exists, and is a file or a link; give -o a new folder", path);
	if (claim_directory(bundle, error))
		return true;
	close_fd(&bundle->directory);
	return false;
}

void bundle_discard(struct bundle *bundle)
{
	if (bundle->directory < 0)
		return;

	g_auto(GStrv) files = list_files(bundle->directory);
	g_autofree char *name = g_path_get_basename(bundle->path);
	auto_fd parent = openat(bundle->directory, "..", O_PATH | O_CLOEXEC);

	for (char **file = files; *file; file++)
		unlinkat(bundle->directory, *file, 0);
	if (bundle->created)
		unlinkat(parent, name, AT_REMOVEDIR);
}

bool bundle_open(struct bundle *bundle, const char *path, GError **error)
{
	struct stat status;

	*bundle = (struct bundle){ .path = g_strdup(path),
		                   .directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	if (bundle->directory < 0 && errno == ENOTDIR)
		return fail(error, "%s is a file; give the bundle, the folder that `record` wrote", path);
	if (bundle->directory < 0 || fstat(bundle->directory, &status))
		return fail_errno(error, "check the path and who owns it: cannot open the bundle %s", path);
	bundle->owner = status.st_uid;
	bundle->group = status.st_gid;
	if (flock(bundle->directory, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
		return fail(error, "%s is still being recorded; stop the recorder first", path);
	return true;
}

void bundle_close(struct bundle *bundle)
{
	close_fd(&bundle->directory);
	g_clear_pointer(&bundle->path, g_free);
}

int bundle_create_file(const struct bundle *bundle, const char *name)
{
	auto_fd file = openat(bundle->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file >= 0 && fchown(file, bundle->owner, bundle->group) && errno != EPERM && errno != EOPNOTSUPP)
		return -1;
	return g_steal_fd(&file);
}

int bundle_open_file(const struct bundle *bundle, const char *name)
{
	auto_fd file = openat(bundle->directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (file < 0 || fstat(file, &status))
		return -1;
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? g_steal_fd(&file) : -1;
}

char *spool_name(int64_t cpu)
{
	return g_strdup_printf("cpu%" PRId64 ".part", cpu);
}
