#include "live/harness.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing"
#define TIME_LIMIT_S 240
#define MOST_REPORTS_KEPT 3 /* of each test */

static struct {
	char *folder, *last_command;
	GPtrArray *outcomes, *cleanups;
	GArray *children;
	pid_t load;
	int reports_kept;
} test;

static void free_outcome(void *pointer)
{
	struct outcome *outcome = pointer;

	g_free(outcome->out);
	g_free(outcome->err);
	json_decref(outcome->report);
	g_free(outcome);
}

static pid_t spawn(const char *command, const char *out, const char *err)
{
	pid_t child = fork();

	if (child == 0) {
		setpgid(0, 0);
		if (freopen("/dev/null", "r", stdin) && freopen(out, "w", stdout) &&
		    freopen(err, "w", stderr))
			execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	*APPEND(test.children, pid_t) = child;
	return child;
}

static void wake(int signal)
{
}

/* `make test-live` checks what is in $REPORTS against the schema afterwards. */
static void keep_for_schema(const struct outcome *outcome)
{
	if (!getenv("REPORTS") || !json_object_get(outcome->report, "schema") ||
	    test.reports_kept == MOST_REPORTS_KEPT)
		return;

	g_autofree char *path =
		g_strdup_printf("%s/%s-%d.json", getenv("REPORTS"), getenv("B"), test.reports_kept++);

	g_file_set_contents(path, outcome->out, -1, NULL);
}

struct outcome *shell(const char *format, ...)
{
	g_autofree char *command = FORMATTED(format);
	struct outcome *outcome = g_new0(struct outcome, 1);
	pid_t child = spawn(command, "../stdout", "../stderr");
	siginfo_t end = { 0 };

	g_ptr_array_add(test.outcomes, outcome);
	g_free(test.last_command);
	test.last_command = g_strdup(command);
	alarm(TIME_LIMIT_S);
	/* It stays a zombie until the test ends, so that its process group is still ours to kill. */
	expect(waitid(P_PID, child, &end, WEXITED | WNOWAIT) == 0, "timed out: %s", command);
	alarm(0);
	outcome->status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
	g_file_get_contents("../stdout", &outcome->out, NULL, NULL);
	g_file_get_contents("../stderr", &outcome->err, NULL, NULL);
	outcome->report = json_loads(outcome->out, 0, NULL);
	keep_for_schema(outcome);
	return outcome;
}

void forget_outcomes(void)
{
	g_ptr_array_set_size(test.outcomes, 0);
}

char *must(const char *format, ...)
{
	g_autofree char *command = FORMATTED(format);
	struct outcome *outcome = shell("%s", command);

	expect(outcome->status == 0, "%s\n%s", command, outcome->err);
	return g_strstrip(outcome->out);
}

static bool has_error(const json_t *report)
{
	return json_array_size(member(report, "findings")) &&
	       strcmp(text(report, "findings.0.severity"), "error") == 0;
}

json_t *judged(const char *format, ...)
{
	g_autofree char *command = FORMATTED(format);
	struct outcome *outcome = shell("%s", command);

	expect(outcome->report, "status %d: %s from %s", outcome->status, outcome->err, command);

	const char *verdict = text(outcome->report, "verdict");

	expect_sound(outcome->report);
	expect(strcmp(verdict, "lossy") != 0 || has_error(outcome->report),
	       "lossy, with no error to say why");
	expect_equal(outcome->status, has_error(outcome->report)         ? 1
	                              : strcmp(verdict, "complete") == 0 ? 0
	                                                                 : 3);
	return outcome->report;
}

json_t *record(const char *format, ...)
{
	g_autofree char *flags = FORMATTED(format);

	return judged("rm -rf bundle; exec tracewitness record --json -B $B -o bundle %s", flags);
}

int background(const char *format, ...)
{
	g_autofree char *command = FORMATTED(format);
	g_autofree char *replacing = g_strconcat("exec ", command, NULL);

	return spawn(replacing, "/dev/null", "/dev/null");
}

void full_load(void)
{
	test.load = background("load -t %d -k mixed forever", 3 * cpu_count());
}

void end_load(void)
{
	kill(test.load, SIGKILL);
}

void afterwards(const char *command)
{
	g_ptr_array_add(test.cleanups, g_strdup(command));
}

static char *account_of(const json_t *report)
{
	GString *lines = g_string_new(test.last_command);
	json_t *item;
	size_t i;

	json_array_foreach (member(report, "findings"), i, item)
		if (strcmp(text(item, "severity"), "note") != 0 && i < 6)
			g_string_append_printf(lines, "\n  %s: %s", text(item, "code"),
			                       text(item, "message"));
	return g_string_free(lines, false);
}

void expect_verdict(const json_t *report, const char *verdict)
{
	expect(strcmp(text(report, "verdict"), verdict) == 0, "%s, not %s: %s", text(report, "verdict"),
	       verdict, account_of(report));
}

void expect_finding(const json_t *report, const char *code, const char *words)
{
	json_t *finding;
	size_t i;

	json_array_foreach (member(report, "findings"), i, finding)
		if (strcmp(text(finding, "code"), code) == 0 &&
		    (strstr(text(finding, "message"), words) || strstr(text(finding, "advice"), words)))
			return;
	expect(false, "no %s that says \"%s\": %s", code, words, account_of(report));
}

void expect_refusal(const struct outcome *outcome, const char *words)
{
	expect(outcome->status == 2 && strstr(outcome->err, words),
	       "%s gave status %d, and not \"%s\" but: %s", test.last_command, outcome->status, words,
	       outcome->err);
}

int64_t trace_cmd_count(const char *pattern)
{
	return strtol(must("trace-cmd report -N -i bundle/trace.dat >report.txt && { grep -cE -- '%s' "
	                   "report.txt || true; }",
	                   pattern),
	              NULL, 10);
}

/*
 * Some hosted kernels run no BPF program while a thread of PID 1 is on the CPU, and still record the
 * interrupts that land on it. The right verdict is then "unqualified", with just those records as surplus.
 */
int64_t withheld_records(void)
{
	g_autofree char *pattern = g_strdup_printf("(<\\.\\.\\.>-[0-9]+|-(%s)) +\\[",
	                                           must("ls /proc/1/task | xargs | tr ' ' '|'"));

	return in_guest() ? 0 : trace_cmd_count(pattern);
}

void expect_nothing_lost(const json_t *report)
{
	int64_t surplus = ledger(report, "*", "surplus");

	expect_verdict(report, surplus && !in_guest() ? "unqualified" : "complete");
	expect_equal(number(report, "missing"), 0);
	expect_equal(ledger(report, "*", "uncertain"), 0);
	if (surplus)
		assert_in_range(surplus, 1, withheld_records());
}

bool instance_has(const char *file)
{
	return shell("mkdir $I && test -e $I/%s; status=$?; rmdir $I; exit $status", file)->status == 0;
}

bool in_guest(void)
{
	return getenv("TRACEWITNESS_GUEST") != NULL;
}

int64_t scaled(int64_t count)
{
	return in_guest() ? MAX(count / 20, 1) : count;
}

int cpu_count(void)
{
	return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static int begin_test(void **state)
{
	static int serial;
	g_autofree char *name = g_strdup_printf("test-%d-%d", getpid(), serial++);
	g_autofree char *instance = g_build_filename(TRACEFS, "instances", name, NULL);

	test.folder = g_dir_make_tmp("tracewitness-test-XXXXXX", NULL);
	test.outcomes = g_ptr_array_new_with_free_func(free_outcome);
	test.cleanups = g_ptr_array_new_with_free_func(g_free);
	test.reports_kept = 0;
	setenv("B", name, true);
	setenv("I", instance, true);
	return chmod(test.folder, 0755) || chdir(test.folder) || mkdir("work", 0755) || chdir("work");
}

static void end_children(void)
{
	EACH (pid_t, child, test.children) {
		kill(-*child, SIGKILL);
		waitpid(*child, NULL, 0);
	}
	g_clear_pointer(&test.children, g_array_unref);
}

/* Every test also checks that the kernel is left as it was. */
static int end_test(void **state)
{
	end_children();
	for (size_t i = test.cleanups->len; i-- > 0;)
		shell("%s", (char *)test.cleanups->pdata[i]);

	bool left_behind = access(g_getenv("I"), F_OK) == 0;

	if (left_behind) {
		print_error("the instance %s was left behind\n", getenv("B"));
		shell("rmdir $I; rm -f /run/tracewitness/$B");
	}
	shell("rm -rf ../work/* ../work/.[a-z]*");
	end_children();
	g_clear_pointer(&test.outcomes, g_ptr_array_unref);
	g_clear_pointer(&test.cleanups, g_ptr_array_unref);
	return unlink("../stdout") || unlink("../stderr") || chdir("..") || rmdir("work") || chdir("/") ||
	       rmdir(test.folder) || left_behind;
}

int main(int argc, char **argv)
{
	if (geteuid() != 0) {
		puts("skipped: the live tests need root\n[  SKIPPED ] live");
		return 0;
	}
	/* Whatever the tests mount stays out of everyone else's sight. */
	if (unshare(CLONE_NEWNS) || (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) && !in_guest()) ||
	    (access(TRACEFS "/instances", F_OK) && mount("tracefs", TRACEFS, "tracefs", 0, NULL))) {
		perror("[  FAILED  ] cannot mount tracefs");
		return 1;
	}
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake }, NULL);
	signal(SIGHUP, SIG_DFL);
	setenv("G", G, true);
	setenv("T", TRACEFS, true);
	unsetenv("SUDO_UID");
	unsetenv("SUDO_GID");
	return run_registered_tests(argv + 1, begin_test, end_test);
}

void need_tracer(const char *tracer)
{
	skip_unless(in_guest(), "tracers and the top level are tried in the guests");
	skip_unless(shell("grep -qw %s $T/available_tracers", tracer)->status == 0,
	            "this kernel lacks the tracer");
}

json_t *record_anywhere(const char *flags)
{
	return judged("rm -rf bundle; exec tracewitness record --json -o bundle %s", flags);
}
