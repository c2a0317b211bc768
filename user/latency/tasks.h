/* Follows each task's state, and each CPU's occupant, through the scheduler's and the interrupts' records. */
#pragma once

#include "latency/cover.h"
#include "latency/requests.h"

/*
 * Naming a CPU's holders costs a step for each waiting task at each switch. Once the spare steps are used up,
 * a task that joins a long queue has them named only if it is within a request.
 */
#define LONG_QUEUE 16
#define SPARE_STEPS 250000
#define MOST_WAITERS 256
#define MOST_NESTED_INTERRUPTS 4
#define MOST_WORST_CASES 20

struct open_interrupt {
	const struct interrupt_family *family;
	const struct party *party;
	bool counted;
};

struct task {
	struct party party;
	struct split split;
	struct distribution delays; /* from a wake-up to the CPU */
	GPtrArray *open_requests;
	bool followed; /* its every switch is recorded, as far as the PID scope goes */
	bool dead;

	enum task_state state;
	int64_t since, until; /* no record of it can have been lost before `until` */
	bool tentative;       /* the state holds only if the next record bears it out */
	bool uninterruptible, migrated;
	struct shares pending; /* of the present state */
	int64_t interrupted;

	int cpu;      /* that it runs on or waits for, or negative */
	int last_cpu; /* that it ran on, or negative */
	int64_t queued_at;
	int place;                       /* among its CPU's waiters, or negative */
	bool in_flight;                  /* woken, but on no run queue yet */
	const struct party *waker;       /* that began the present wait, or NULL after preemption */
	const struct party *early_waker; /* that woke it before it had left the CPU */
	struct open_interrupt softirq;   /* that it was preempted in */
};

/* A time that one party had a CPU to itself. */
struct tenure {
	const struct party *party;
	int cpu;
	int64_t from, to;
	bool first; /* a nested interrupt splits a tenure into several */
	bool inexact;
};

/* One time that a task was runnable. */
struct wait {
	const struct party *task, *waker;
	int cpu;
	int64_t start, length;
	struct shares holders;
};

struct scheduler {
	const struct ground *ground;
	struct decoder *decoder;
	int only_pid; /* or negative */
	bool scoped;
	GHashTable *by_pid;
	GPtrArray *tasks; /* in the order of their first records; a PID that is used again has two */
	GPtrArray *cpus;
	struct task idle;
	struct party some_hardirq, some_softirq;

	struct requests requests;
	struct distribution delays;
	struct ranking worst_waits; /* struct wait */
	int64_t contradictions, first_contradiction, late_records;
	int64_t spare_steps;
	bool crowded; /* so that some wait's holders are not named */

	void (*observe)(void *context, const struct tenure *tenure); /* or NULL */
	void *context;
};

/* It must not move. */
void scheduler_init(struct scheduler *scheduler, const struct ground *ground, struct decoder *decoder,
                    size_t most_listed, int only_pid);
void scheduler_take(struct scheduler *scheduler, const struct clue *clue);
void scheduler_finish(struct scheduler *scheduler, int64_t end);
void scheduler_clear(struct scheduler *scheduler);

/* The tasks that have any time, the busiest first. */
GPtrArray *busiest_tasks(const struct scheduler *scheduler);
