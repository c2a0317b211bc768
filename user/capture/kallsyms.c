#include "capture/kallsyms.h"

#include <string.h>

#include "capture/host.h"

/* As the kernel has it, a function reaches up to the next symbol. */
bool find_kernel_function(const char *name, uint64_t address, uint64_t *start, uint64_t *size)
{
	static char *symbols;
	uint64_t end = UINT64_MAX;

	symbols = symbols ?: read_text_file("/proc/kallsyms");
	for (char *line = symbols; name && line; line = strchr(line + 1, '\n')) {
		char *rest;

		address = g_ascii_strtoull(line, &rest, 16);
		if (strnlen(rest, 3) == 3 && strncmp(rest + 3, name, strlen(name)) == 0 &&
		    strchr("\n\t", rest[3 + strlen(name)]))
			name = NULL;
	}
	*start = 0;
	for (char *line = symbols; !name && line; line = strchr(line + 1, '\n')) {
		uint64_t symbol = g_ascii_strtoull(line, NULL, 16);

		if (symbol <= address)
			*start = MAX(*start, symbol);
		else
			end = MIN(end, symbol);
	}
	*size = end - *start;
	return *start && end != UINT64_MAX;
}
