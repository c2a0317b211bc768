/* How COMMAND ended. */
#pragma once

#include "base/finding.h"
#include "evidence/evidence.h"

bool command_failed(const struct command_facts *command);
/* "The command make failed with status 2", or NULL if it did not fail. */
char *describe_failure(const struct command_facts *command);
/* null without a COMMAND. */
json_t *command_json(const struct command_facts *command);
