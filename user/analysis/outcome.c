#include "analysis/outcome.h"

bool command_failed(const struct command_facts *command)
{
	return command->argv && !command->stopped_by_recorder &&
	       (command->exit_status > 0 || command->signal != UNKNOWN);
}

char *describe_failure(const struct command_facts *command)
{
	bool killed = command->signal != UNKNOWN;

	if (!command_failed(command))
		return NULL;
	return g_strdup_printf("The command %s %s %" PRId64, command->argv[0],
	                       killed ? "was killed by signal" : "failed with status",
	                       killed ? command->signal : command->exit_status);
}

json_t *command_json(const struct command_facts *command)
{
	if (!command->argv)
		return json_null();

	json_t *argv = json_array();

	for (char **word = command->argv; *word; word++)
		json_array_append_new(argv, text_json(*word));
	return json_pack("{so so so sb}", "argv", argv, "exit_status", count_json(command->exit_status),
	                 "signal", count_json(command->signal), "stopped_by_recorder",
	                 command->stopped_by_recorder);
}
