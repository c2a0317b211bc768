/* Traces that are written line by line as ftrace prints them, and what `latency` makes of them. */
#pragma once

#include "latency/latency.h"
#include "support/latency_reports.h"

/* Times are microseconds after this; task N is named tN. */
#define EPOCH (100 * NS_PER_S)
#define US(microseconds) ((microseconds)*NS_PER_US)

struct script_gap {
	int cpu;
	int64_t from, to;
	enum label label;
};

struct script {
	GString *text;
	GArray *gaps; /* struct script_gap, ascending for each CPU; a lossy one swallows its records */
	bool in_interrupt;

	/* As if it were a bundle. */
	bool witnessed;
	void (*alter)(struct examination *examination);
	struct latency_choice choice;

	json_t *report;
	char *shown, *folded, *refusal;
};

#define auto_script __attribute__((cleanup(script_clear))) struct script
struct script script_new(void);
void script_clear(struct script *script);

void script_gap(struct script *script, int cpu, int64_t from, int64_t to, enum label label);
void line(struct script *script, int64_t time, int cpu, int pid, const char *format, ...) G_GNUC_PRINTF(5, 6);
void switches(struct script *script, int64_t time, int cpu, int from, const char *state, int to);
void wakes(struct script *script, const char *event, int64_t time, int cpu, int waker, int pid, int target);
void marks(struct script *script, int64_t time, int cpu, int pid, const char *name); /* NULL ends it */
void enters(struct script *script, int64_t time, int cpu, int pid, const char *function, int depth);
void returns(struct script *script, int64_t time, int cpu, int pid, const char *function, int depth,
             int64_t since);

/* The report, which is checked for soundness and lasts until the next; NULL after a refusal. */
json_t *analysed(struct script *script);
json_t *analysed_file(struct script *script, const char *path);
