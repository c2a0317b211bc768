/* The least that a reader built on libtracecmd does: visit each record of a trace.dat, and count it. */
#include <stdio.h>
#include <trace-cmd/trace-cmd.h>

static int count(struct tracecmd_input *input, struct tep_record *record, int cpu, void *total)
{
	++*(long *)total;
	return 0;
}

int main(int argc, char **argv)
{
	struct tracecmd_input *input = argc == 2 ? tracecmd_open(argv[1], TRACECMD_FL_LOAD_NO_PLUGINS) : NULL;
	long total = 0;

	if (!input || tracecmd_iterate_events(input, NULL, 0, count, &total) < 0)
		return 2;
	printf("%ld\n", total);
	return 0;
}
