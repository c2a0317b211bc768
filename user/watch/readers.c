#include "watch/readers.h"

#include <string.h>

#define MOST_CONSUMERS 16384

static bool covers(const struct consumer *consumer, int64_t cpu)
{
	return consumer->cpu == EVERY_CPU || cpu == EVERY_CPU || consumer->cpu == cpu;
}

bool readers_open(struct readers *readers, const char *file, int64_t pid, bool in_command)
{
	static const char prefix[] = "per_cpu/cpu";

	if (!strstr(file, "trace_pipe") || length(readers->consumers) >= MOST_CONSUMERS)
		return false;

	int64_t cpu =
		g_str_has_prefix(file, prefix) ? g_ascii_strtoll(file + strlen(prefix), NULL, 10) : EVERY_CPU;
	/* Where COMMAND reads the ring itself, an outsider takes from it even between its turns. */
	bool rival = !in_command && readers->command_consumed;

	EACH (struct consumer, other, readers->consumers)
		if (other->pid != pid && covers(other, cpu))
			rival = other->rival = true;
	readers->command_consumed |= in_command;
	*APPEND(readers->consumers, struct consumer) =
		(struct consumer){ pid, cpu, g_strdup(file), in_command, rival };
	return rival;
}

/* The last process to close an inherited file need not be the one that opened it. */
void readers_close(struct readers *readers, const char *file, int64_t pid)
{
	struct consumer *closed = NULL;

	EACH (struct consumer, consumer, readers->consumers)
		if (strcmp(consumer->file, file) == 0 && (!closed || consumer->pid == pid))
			closed = consumer;
	if (!closed)
		return;
	g_free(closed->file);
	g_array_remove_index(readers->consumers, closed - AT(readers->consumers, struct consumer, 0));
	EACH (struct consumer, consumer, readers->consumers) {
		consumer->rival = !consumer->in_command && readers->command_consumed;
		EACH (struct consumer, other, readers->consumers)
			consumer->rival |= other->pid != consumer->pid && covers(other, consumer->cpu);
	}
}

bool readers_contest(const struct readers *readers, int64_t cpu)
{
	EACH (struct consumer, consumer, readers->consumers)
		if (consumer->rival && covers(consumer, cpu))
			return true;
	return false;
}

void readers_clear(struct readers *readers)
{
	EACH (struct consumer, consumer, readers->consumers)
		g_free(consumer->file);
	g_clear_pointer(&readers->consumers, g_array_unref);
	*readers = (struct readers){ 0 };
}
