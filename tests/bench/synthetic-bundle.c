/* Writes bundles far larger than this machine could record, and times `tracewitness check` on them. */
#include "unit/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "evidence/store.h"
#include "examine/assemble.h"

struct size {
	int cpus, events, busy_events, checkpoints;
	int64_t hours;
};

/* Every firing is dropped, which is the most work for the judge: each cell has a loss to place. */
static void write_checkpoints(int fd, struct evidence *evidence, struct size size)
{
	int64_t offset = 0;

	EACH (struct cpu_facts, cpu, evidence->cpus) {
		g_autoptr(GString) lines = g_string_new("");

		for (int i = 0; i < size.checkpoints; i++) {
			int count = !i ? 0 : i == 1 ? size.events : size.busy_events;

			cpu->last_ring.dropped += 1000L * count;

			struct checkpoint *checkpoint = add_checkpoint(
				cpu, 1 + size.hours * 3600 * NS_PER_S / (size.checkpoints - 1) * i);

			for (int event = 0; event < count; event++)
				*APPEND(checkpoint->firings, struct firings) =
					(struct firings){ event, 1000 };
			checkpoint_append_line(lines, checkpoint);
			evidence->end_edge.opened = checkpoint->time;
			clear_fields(&checkpoint_shape, checkpoint);
			cpu->checkpoints->len--;
		}
		write_at(fd, lines->str, lines->len, offset);
		offset += (int64_t)lines->len;
	}
}

static bool write_bundle(struct size size)
{
	auto_bundle bundle = BUNDLE_INIT;
	auto_evidence evidence;

	blank_evidence(&evidence, size.cpus, size.events);
	if (!bundle_create(&bundle, "synthetic", getuid(), getgid(), NULL))
		return false;

	auto_fd checkpoints = bundle_create_file(&bundle, CHECKPOINTS_FILE);
	auto_fd trace = bundle_create_file(&bundle, TRACE_FILE);

	write_checkpoints(checkpoints, &evidence, size);
	if (!checkpoints_load(&bundle, &evidence, &evidence.checkpoints_digest, NULL) ||
	    !assemble_trace(&bundle, &evidence, &(struct trace_symbols){ 0 }, trace, false, NULL))
		return false;
	evidence.trace_digest = file_digest(trace);
	return evidence_save(&bundle, &evidence, NULL);
}

static int in_child(struct size size, const char *command, struct rusage *usage)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(command ? execlp("sh", "sh", "-c", command, NULL) : !write_bundle(size));
	wait4(child, &status, 0, usage);
	return status;
}

int main(void)
{
	static const struct size sizes[] = {
		{ 128, 2000, 2000, 2, 1 }, { 256, 2000, 2000, 2, 1 }, { 512, 2000, 2000, 2, 1 },
		{ 128, 2000, 8, 720, 24 }, { 256, 2000, 8, 720, 24 }, { 512, 2000, 8, 720, 24 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		struct size size = sizes[i];
		struct rusage usage;

		if (in_child(size, NULL, NULL))
			return 1;

		int64_t began = g_get_monotonic_time();

		if (in_child(size,
		             "tracewitness check synthetic >report; test $? = 1 && test $(wc -l <report) -le "
		             "32",
		             &usage))
			return 1;
		printf("  %d CPUs, %d events, %3d checkpoints in %2" PRId64 " h %6.2f s %6ld MB\n", size.cpus,
		       size.events, size.checkpoints, size.hours,
		       (double)(g_get_monotonic_time() - began) / 1e6, usage.ru_maxrss / 1024);
		in_child(size, "rm -r synthetic", NULL);
	}
	return 0;
}
