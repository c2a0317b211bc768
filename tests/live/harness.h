/*
 * Runs the real binary on the real kernel, through the shell. Each test has an empty folder, and these
 * variables: $B, an instance name of its own; $I, that instance's folder; $T, tracefs; $G, the event that
 * `load` fires.
 */
#pragma once

#include <string.h>

#include "support/reports.h"

#define G "syscalls:sys_enter_getsid"

/*
 * SYS begins the name of a system call's function. For probes, FIRST_REGISTER holds a function's first
 * argument, and FIRST_SAVED a system call's. TIMER_EVENTS show the timer's interrupt.
 */
#ifdef __x86_64__
#define SYS "__x64_sys_"
#define FIRST_REGISTER "%di"
#define FIRST_SAVED "+112(%di)"
#define TIMER_EVENTS "irq_vectors"
#else
#define SYS "__arm64_sys_"
#define FIRST_REGISTER "%x0"
#define FIRST_SAVED "+0(%x0)"
#define TIMER_EVENTS "irq"
#endif

struct outcome {
	int status;
	char *out, *err;
	json_t *report; /* NULL unless stdout is JSON */
};

/* Outcomes last until the test ends. */
struct outcome *shell(const char *format, ...) G_GNUC_PRINTF(1, 2);
void forget_outcomes(void);
/* As shell, and it must succeed. Returns its output. */
char *must(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Runs a command that prints a report, which must be sound and agree with the exit status. */
json_t *judged(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* judged("tracewitness record --json -B $B -o bundle ..."), over any earlier bundle. */
json_t *record(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* With no -B, which a tracer that needs the top level refuses. */
json_t *record_anywhere(const char *flags);
/* Skips the test outside a guest, or if the kernel lacks the tracer. */
void need_tracer(const char *tracer);
/* Starts a command that runs until the test ends, and returns its PID. */
int background(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Three busy threads for each CPU, on system calls, allocations and the scheduler, until the test ends. */
void full_load(void);
void end_load(void);
/* A ring that holds a short capture whole, even if the host stalls an emulated CPU's reader. */
#define ROOMY "-b 32768"
/* Runs when the test ends, however it ends. */
void afterwards(const char *command);

/* The next expectations print the last command and its output when they fail. */
void expect_verdict(const json_t *report, const char *verdict);
void expect_finding(const json_t *report, const char *code, const char *words);
void expect_refusal(const struct outcome *outcome, const char *words);
/* The records in bundle/trace.dat that the kernel may have kept from BPF. */
int64_t withheld_records(void);
/* Nothing is missing or uncertain, and nothing is surplus that the witness was allowed to see. */
void expect_nothing_lost(const json_t *report);

/* trace-cmd's count of the records in bundle/trace.dat whose line matches an extended regular expression. */
int64_t trace_cmd_count(const char *pattern);
bool instance_has(const char *file);
bool in_guest(void);
/* Emulated guests are some twenty times slower. */
int64_t scaled(int64_t count);
int cpu_count(void);
