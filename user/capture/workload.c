#include "capture/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/host.h"
#include "capture/signals.h"

#define LONGEST_PAUSE_NS (100 * NS_PER_MS)
#define GRACE_NS (2 * NS_PER_S)

static struct passwd *find_user(const char *name)
{
	guint64 number;

	return getpwnam(name)
	               ?: g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX, &number, NULL)
	                  ? getpwuid(number)
	                  : NULL;
}

bool check_workload(const struct plan *plan, GError **error)
{
	g_autofree char *path = plan->command ? g_find_program_in_path(plan->command[0]) : NULL;

	if (plan->user && !find_user(plan->user))
		return fail(error, "there is no user \"%s\"; give --user a name from /etc/passwd",
		            plan->user);
	if (plan->user && !(host_has_capability(CAP_SETUID) && host_has_capability(CAP_SETGID)))
		return fail(error, "--user needs root, or CAP_SETUID and CAP_SETGID; run it with sudo, or "
		                   "leave --user out");
	if (plan->command && !path)
		return fail(error,
		            "cannot run %s: it is not found or not executable; give its full path, since "
		            "sudo resets PATH",
		            plan->command[0]);
	return true;
}

/* setuid drops capabilities only on the way from root. */
static bool become(const struct passwd *user)
{
	return prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) == 0 &&
	       initgroups(user->pw_name, user->pw_gid) == 0 && setgid(user->pw_gid) == 0 &&
	       setuid(user->pw_uid) == 0 && g_setenv("HOME", user->pw_dir, true) &&
	       g_setenv("USER", user->pw_name, true) && g_setenv("LOGNAME", user->pw_name, true);
}

static bool pass_marker(struct tracefs_instance *instance)
{
	g_autofree char *path = tracefs_path(instance, "trace_marker");
	int marker = open(path, O_WRONLY); /* NOLINT(android-cloexec-open): COMMAND inherits it */
	g_autofree char *number = g_strdup_printf("%d", marker);

	return marker >= 0 && g_setenv("TRACEWITNESS_MARKER", path, true) &&
	       g_setenv("TRACEWITNESS_MARKER_FD", number, true);
}

/* The recorder has no other thread yet, so the child may allocate. */
static _Noreturn void run_child(int gate, const struct plan *plan, struct tracefs_instance *instance,
                                const sigset_t *signals)
{
	bool ready = (!instance || pass_marker(instance)) && (!plan->user || become(find_user(plan->user))) &&
	             (!plan->json || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0);
	int cause = errno;
	char go;

	if (read(gate, &go, 1) != 1)
		_exit(0);
	if (ready) {
		sigprocmask(SIG_SETMASK, signals, NULL);
		execvp(plan->command[0], plan->command);
		cause = errno;
	}
	send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(127);
}

bool workload_fork(struct workload *workload, const struct plan *plan, struct tracefs_instance *instance,
                   const sigset_t *signals, GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "cannot start %s", plan->command[0]);

	pid_t child = fork();

	if (child == 0) {
		close(ends[0]);
		run_child(ends[1], plan, instance, signals);
	}
	close_fd(&ends[1]);
	*workload = (struct workload){ MAX(child, 0), ends[0] };
	return child > 0 || fail_errno(error, "cannot start %s", plan->command[0]);
}

bool workload_release(struct workload *workload, const char *name, GError **error)
{
	int cause = EPIPE;

	if (send(workload->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(workload->gate, &cause, sizeof(cause)) != sizeof(cause))
		return true;
	errno = cause;
	return fail_errno(error, "check the command and who may run it: cannot start %s", name);
}

bool workload_reap(struct workload *workload, struct command_facts *facts)
{
	int status;

	if (workload->pid && waitpid(workload->pid, &status, WNOHANG) == workload->pid) {
		facts->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN;
		facts->signal = WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN;
		workload->pid = 0;
		close_fd(&workload->gate);
	}
	return !workload->pid;
}

const char *workload_wait(struct workload *workload, const struct plan *plan, int signals,
                          struct command_facts *facts, bool (*stopped)(void *context), void *context)
{
	int64_t deadline = plan->duration_ns ? monotonic_ns() + plan->duration_ns : INT64_MAX;

	for (int64_t left; (left = MIN(deadline - monotonic_ns(), LONGEST_PAUSE_NS)) > 0;) {
		ppoll(&(struct pollfd){ signals, POLLIN }, 1, &(struct timespec){ 0, left }, NULL);
		if (read_signals(signals) & TOLD_TO_STOP)
			return "signal";
		if (stopped && stopped(context))
			return "stopped";
		if (plan->command && workload_reap(workload, facts))
			return "command";
	}
	return "duration";
}

void workload_await(const struct workload *workload)
{
	auto_fd process = workload->pid ? pidfd_open(workload->pid, 0) : -1;

	if (process >= 0)
		poll(&(struct pollfd){ process, POLLIN }, 1, GRACE_NS / NS_PER_MS);
}

static void add_children(GArray *pids, pid_t parent)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", parent);
	g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);

	for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
		g_autofree char *path = g_build_filename(folder, thread, "children", NULL);
		g_autofree char *list = read_text_file(path);

		for (char *at = list; at && g_ascii_isdigit(*at); at += *at == ' ')
			*APPEND(pids, pid_t) = (pid_t)g_ascii_strtoll(at, &at, 10);
	}
}

/* By descriptor, so that a PID that is used again meanwhile is safe. */
static GArray *open_family(pid_t root)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);
	bool proc_is_ours = self && g_ascii_strtoll(self, NULL, 10) == getpid();
	g_autoptr(GArray) pids = NULL;
	GArray *family = NULL;

	*APPEND(pids, pid_t) = root;
	for (size_t i = 0; i < pids->len; i++) {
		*APPEND(family, struct pollfd) =
			(struct pollfd){ pidfd_open(*AT(pids, pid_t, i), 0), POLLIN };
		if (proc_is_ours)
			add_children(pids, *AT(pids, pid_t, i));
	}
	return family;
}

void workload_stop(struct workload *workload, struct command_facts *facts)
{
	if (workload_reap(workload, facts))
		return;

	g_autoptr(GArray) family = open_family(workload->pid);
	int64_t deadline = monotonic_ns() + GRACE_NS;

	close_fd(&workload->gate);
	facts->stopped_by_recorder = true;
	EACH (struct pollfd, member, family)
		pidfd_send_signal(member->fd, SIGTERM, NULL, 0);
	EACH (struct pollfd, member, family) {
		if (member->fd >= 0 &&
		    poll(member, 1, (int)(positive(deadline - monotonic_ns()) / NS_PER_MS)) <= 0)
			pidfd_send_signal(member->fd, SIGKILL, NULL, 0);
		close_fd(&member->fd);
	}
	waitid(P_PID, workload->pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	workload_reap(workload, facts);
}
