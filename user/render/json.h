/* Reports as JSON. docs/reports.md describes the fields. */
#pragma once

#include <stdio.h>

#include "analysis/statistics.h"
#include "judge/judge.h"

#define REPORT_SCHEMA 1

void render_report_json(FILE *out, const struct report *report, const char *path);
/* The same on one line, with "type": "report". */
void render_report_line(FILE *out, const struct report *report, const char *path);
/* Adds `schema` and `findings` to a smaller report, prints it and frees it. */
void render_document_json(FILE *out, json_t *document, const GArray *findings);

/* The same for a report with long lists: put_list adds each, and the caller closes the brace. */
void open_document_json(FILE *out, json_t *document, GArray *findings);
typedef json_t *item_converter(const void *context, const void *item);
/* An item at a time: a ledger can have a million rows. */
void put_list(FILE *out, const char *name, const void *context, GArray *items, item_converter *convert);

item_converter change_json;
json_t *window_json(const struct report *report);
/* null for NAN, and for an estimate with no value. */
json_t *real_json(double value);
json_t *estimate_json(struct estimate estimate);
