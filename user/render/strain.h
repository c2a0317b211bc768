/* A capture's cost and qualification, in its report. */
#pragma once

#include "judge/judge.h"
#include "render/terminal.h"

/* One sentence, or NULL. */
char *describe_cost(const struct report *report);
void render_cost(struct terminal terminal, const struct report *report);

/* null where the report has none. */
json_t *cost_json(const struct report *report);
json_t *qualification_json(const struct report *report);
