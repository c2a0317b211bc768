/* Gives bytes to the readers as a file. */
#pragma once

#include <string.h>

#include "examine/examine.h"
#include "support/made_trace.h"
#include "support/reports.h"

#define FIXTURES "tests/fixtures/traces/"

/* The path of a file that holds the bytes, until the next call. */
const char *file_of(const void *bytes, size_t size);
const char *file_of_text(const char *text);
const char *file_of_form(const struct made_form *form);

/* The report, checked for soundness. NULL if it is refused; then refusal() says why. */
json_t *check_request(struct examine_request request);
#define CHECK(...) check_request((struct examine_request){ __VA_ARGS__ })
const char *refusal(void);
void expect_outcome(const json_t *report, const char *verdict, int64_t retained, int64_t missing);
