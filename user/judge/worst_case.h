/* The report of a latency tracer's capture: its text, judged as any file is, and what the recorder knew. */
#pragma once

#include "judge/judge.h"

/* `evidence` and the report are judge_foreign's. The evidence takes over the stored manifest. */
void judge_worst_case(struct evidence *stored, struct evidence *evidence, struct report *report);
void add_worst_case_finding(GArray **findings, const struct manifest *manifest);
