/* Reports as JSON. docs/reports.md describes the fields. */
#pragma once

#include <stdio.h>

#include "judge/judge.h"

#define REPORT_SCHEMA 1

void render_report_json(FILE *out, const struct report *report, const char *path);
/* Adds `schema` and `findings` to a smaller report, prints it and frees it. */
void render_document_json(FILE *out, json_t *document, const GArray *findings);
