/*
 * perf-count EVENT_ID SHELL_COMMAND: what `perf stat` does, small enough for a guest. Writes the file
 * "count".
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
		                              .size = sizeof(attributes),
		                              .inherit = 1 };
	unsigned long long count;

	if (argc != 3 || !freopen("count", "w", stdout))
		return 2;
	attributes.config = strtoul(argv[1], NULL, 10);

	int event = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);

	/* NOLINTNEXTLINE(cert-env33-c) */
	if (event < 0 || system(argv[2]) || read(event, &count, sizeof(count)) != sizeof(count))
		return 1;
	printf("%llu\n", count);
	return 0;
}
