/*
 * variety SEED ROUNDS: fires many kinds of event with seeded arguments, for filters to choose among. Every
 * call is harmless: it asks for something, or names a descriptor or a path that does not exist.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/variety.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define NUMBER(name) SYS_##name,

static unsigned seed;

static long any_number(void)
{
	return variety_numbers[rand_r(&seed) % COUNT(variety_numbers)];
}

static const char *any_word(void)
{
	return variety_words[rand_r(&seed) % COUNT(variety_words)];
}

/* In a page that is mapped, and that this process has not touched. */
static const char *cold_word(void)
{
	int file = memfd_create("word", MFD_CLOEXEC);

	dprintf(file, "%s%c", any_word(), 0);

	const char *word = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);

	close(file);
	return word;
}

static void one_round(void)
{
	static const long numeric[] = { VARIETY_NUMERIC_CALLS(NUMBER) },
			  named[] = { VARIETY_NAMED_CALLS(NUMBER) };
	char path[600];

	prctl(PR_SET_NAME, any_word());
	for (size_t i = 0; i < COUNT(numeric); i++)
		syscall(numeric[i], any_number(), any_number(), any_number(), any_number(), any_number(),
		        any_number());
	for (size_t i = 0; i < COUNT(named); i++) {
		int kind = rand_r(&seed) % 8;

		syscall(named[i], -1L, kind == 0 ? NULL : kind == 1 ? cold_word() : any_word(), 0L, 0L, 0L);
	}
	raise(rand_r(&seed) % 2 ? SIGURG : SIGWINCH);
	snprintf(path, sizeof(path), "/proc/self/%.*s/exe", rand_r(&seed) % 3 * 2, "././");
	if (fork() == 0)
		_exit(execl(path, "variety", NULL));
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 0;
	seed = strtoul(argv[1], NULL, 10);
	close_range(3, ~0U, 0);
	for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--)
		one_round();
	return 0;
}
