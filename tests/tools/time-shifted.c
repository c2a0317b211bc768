/* time-shifted SECONDS COMMAND...: runs it in a time namespace whose clocks are that far ahead. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int offsets = argc > 2 && !unshare(CLONE_NEWTIME)
	                      ? open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC)
	                      : -1;

	if (offsets >= 0 && dprintf(offsets, "monotonic %s 0\nboottime %s 0\n", argv[1], argv[1]) > 0 &&
	    !setns(open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC), CLONE_NEWTIME))
		execvp(argv[2], argv + 2);
	perror("time-shifted");
	return 126;
}
