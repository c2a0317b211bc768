/* Questions to a JSON report, and what the contract promises of every one. */
#pragma once

#include "base/fields.h"
#include "support/test.h"

#define ANY_CPU (-1)

/* `path` is keys and indexes joined by dots. null is UNKNOWN; what is absent fails the test. */
json_t *member(const json_t *json, const char *path);
int64_t number(const json_t *json, const char *path);
const char *text(const json_t *json, const char *path);

/* Sums a column over the rows of an event (a glob) and a CPU. */
int64_t ledger_at(const json_t *report, const char *event, int64_t cpu, const char *column);
int64_t ledger(const json_t *report, const char *event, const char *column);
/* Sums a member of cpus[], such as "causes.overrun". */
int64_t over_cpus(const json_t *report, const char *path);
json_t *find_finding(const json_t *report, const char *code);

/* The ledger balances, causes add up, intervals tile the window, and the verdict agrees with them. */
void expect_sound(const json_t *report);
