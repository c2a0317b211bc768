/* with-capabilities bpf,perfmon,... COMMAND...: runs COMMAND as nobody, with just these, as setpriv would. */
#include <grp.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

static const char *const names[] = {
	[CAP_DAC_OVERRIDE] = "dac_override",
	[CAP_DAC_READ_SEARCH] = "dac_read_search",
	[CAP_SETGID] = "setgid",
	[CAP_SETUID] = "setuid",
	[CAP_SYS_ADMIN] = "sys_admin",
	[CAP_SYS_NICE] = "sys_nice",
	[CAP_SYSLOG] = "syslog",
	[CAP_PERFMON] = "perfmon",
	[CAP_BPF] = "bpf",
};

static int pass_on(const char *name)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	for (unsigned number = 0; number < sizeof(names) / sizeof(*names); number++) {
		if (!names[number] || strcmp(name, names[number]) != 0 || syscall(SYS_capget, &header, data))
			continue;
		data[CAP_TO_INDEX(number)].inheritable |= CAP_TO_MASK(number);
		return !syscall(SYS_capset, &header, data) &&
		       !prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0);
	}
	return 0;
}

int main(int argc, char **argv)
{
	int ready = argc > 2 && !prctl(PR_SET_KEEPCAPS, 1) && !setgroups(0, NULL) && !setgid(NOBODY) &&
	            !setuid(NOBODY);

	while (ready && argv[1])
		ready = pass_on(strsep(&argv[1], ","));
	if (ready)
		execvp(argv[2], argv + 2);
	perror("with-capabilities");
	return 126;
}
