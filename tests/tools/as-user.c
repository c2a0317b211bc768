/* as-user ID COMMAND...: busybox has nothing that does this. */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	unsigned id = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;

	if (id && !setgroups(0, NULL) && !setgid(id) && !setuid(id))
		execvp(argv[2], argv + 2);
	perror("as-user");
	return 126;
}
