#include "capture/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/base.h"

int catch_signals(sigset_t *old_mask)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGCONT };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
		sigaddset(&set, caught[i]);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP); /* nohup */
	signal(SIGCHLD, SIG_DFL);

	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, old_mask);
	return fd;
}

unsigned read_signals(int fd)
{
	struct signalfd_siginfo signal;
	unsigned news = 0;

	while (read(fd, &signal, sizeof(signal)) == sizeof(signal))
		news |= signal.ssi_signo == SIGCONT   ? WAS_SUSPENDED
		        : signal.ssi_signo == SIGCHLD ? 0
		                                      : TOLD_TO_STOP;
	return news;
}
