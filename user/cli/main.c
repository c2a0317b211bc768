#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text.h"
#include "capture/names.h"
#include "cli/cli.h"
#include "render/terminal.h"

static const struct command {
	const char *name;
	enum exit_status (*run)(int argc, char **argv);
	const char *question;
} commands[] = {
	{ "record", run_record, "Take a trace and prove it complete, or say exactly what is missing" },
	{ "watch", run_watch, "Is the capture that another tool or script runs losing records?" },
	{ "check", run_check, "Can this stored trace be trusted, and where?" },
	{ "filters", run_filters, "Do these filters do what their author meant?" },
	{ "overhead", run_overhead, "What does recording each event cost this workload?" },
	{ "qualify", run_qualify,
	  "Up to what rate does this set-up lose nothing, and what buffer do I need?" },
	{ "explain", run_explain, "This event is not in the trace: did it really not happen?" },
	{ "latency", run_latency, "Where did this request, function or wake-up spend its time?" },
	{ "doctor", run_doctor, "What can this kernel do, and what has been left behind?" },
};

void tell(const char *message)
{
	g_auto(GStrv) lines = g_strsplit(message, "\n", 0);
	struct terminal terminal = terminal_for(stderr);

	for (char **line = lines; *line; line++) {
		say(terminal, PLAIN, "%s%s", line == lines ? "tracewitness: " : "    ", *line);
		newline(terminal);
	}
}

enum exit_status complain(const GError *error)
{
	tell(error->message);
	return EXIT_TROUBLE;
}

void refuse(const struct argp_state *state, const char *format, ...)
{
	tell(FORMATTED(format));
	fprintf(stderr, "Try `%s --help`.\n", state->name);
	exit(EXIT_TROUBLE);
}

static void print_usage(FILE *out)
{
	fputs("Usage: tracewitness COMMAND [OPTION...]\n"
	      "Proves an ftrace capture complete, or says which events are missing, where and why.\n\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].question);
	fputs("\nOptions:\n"
	      "  --list=KIND  Print this kernel's events, clocks, options or instances\n"
	      "  --version    Print the version, and that of each library\n"
	      "\nExit status: 0 complete, 1 a fault is proven, 2 could not do the job, 3 unqualified.\n"
	      "`tracewitness COMMAND --help` lists a command's options.\n",
	      out);
}

static void print_version(void)
{
	unsigned xxhash = XXH_versionNumber();

	printf("tracewitness " VERSION "\n"
	       "libbpf %s\nGLib %u.%u.%u\njansson %s\nzstd %s\nxxHash %u.%u.%u\nzlib %s\n",
	       libbpf_version_string() + strlen("v"), glib_major_version, glib_minor_version,
	       glib_micro_version, jansson_version_str(), ZSTD_versionString(), xxhash / 10000,
	       xxhash / 100 % 100, xxhash % 100, zlibVersion());
	/* These cannot be asked at run time. */
	puts("libtracefs " LIBTRACEFS_VERSION " (at build time)\n"
	     "libtraceevent " LIBTRACEEVENT_VERSION " (at build time)\n"
	     "libelf " LIBELF_VERSION " (at build time)");
}

static enum exit_status list_names(const char *kind)
{
	if (print_kernel_names(stdout, kind ?: ""))
		return EXIT_PROVEN;
	tell("--list takes events, clocks, options or instances");
	return EXIT_TROUBLE;
}

static enum exit_status refuse_command(const char *name)
{
	const char *names[G_N_ELEMENTS(commands) + 1] = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		names[i] = commands[i].name;

	g_autofree char *nearest = nearest_names(name, names);
	g_autofree char *message = g_strdup_printf("there is no command \"%s\"; try `tracewitness %s`", name,
	                                           nearest ?: "--help");

	tell(message);
	return EXIT_TROUBLE;
}

static enum exit_status dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_TROUBLE;
	}
	if (argc == 3 && strcmp(argv[1], "help") == 0) {
		argv[1] = argv[2];
		argv[2] = "--help";
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1])) {
		print_usage(stdout);
		return EXIT_PROVEN;
	}
	if (strcmp(argv[1], "--version") == 0) {
		print_version();
		return EXIT_PROVEN;
	}
	if (strcmp(argv[1], "--list") == 0)
		return list_names(argv[2]);
	if (g_str_has_prefix(argv[1], "--list="))
		return list_names(argv[1] + strlen("--list="));
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0)
			continue;

		g_autofree char *title = g_strconcat("tracewitness ", argv[1], NULL);

		argv[1] = title; /* argp puts it in messages */
		return commands[i].run(argc - 1, argv + 1);
	}
	return refuse_command(argv[1]);
}

int main(int argc, char **argv)
{
	argp_err_exit_status = EXIT_TROUBLE;

	enum exit_status status = dispatch(argc, argv);

	if (fflush(stdout) == 0 && !ferror(stdout))
		return (int)status;
	if (errno == EPIPE)
		return (int)status;
	fprintf(stderr, "tracewitness: cannot write the report: %s\n", g_strerror(errno));
	return EXIT_TROUBLE;
}
