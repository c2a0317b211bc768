/* Reads every record of a file with no bundle, for judge_foreign. */
#pragma once

#include "judge/foreign.h"

/* The survey needs clearing even after a failure. */
bool survey_file(struct trace_file *file, struct range range, struct survey *survey, GError **error);
void survey_clear(struct survey *survey);
#define auto_survey __attribute__((cleanup(survey_clear))) struct survey
