#include "latency/tasks.h"

#include <string.h>

struct cpu {
	int number;
	struct task *current; /* or NULL */
	int64_t since;        /* all before this has been charged */
	struct open_interrupt open[MOST_NESTED_INTERRUPTS];
	int depth;
	int queued;
	GPtrArray *waiters; /* those of them whose holders are being named */
};

/* What the record that ends a state says of it. */
enum ending {
	BORNE_OUT,
	LEFT_OPEN,
	CONTRADICTED
};

static void free_task(void *item)
{
	struct task *task = item;

	split_clear(&task->split);
	shares_clear(&task->pending);
	distribution_clear(&task->delays);
	g_free(task);
}

static void free_cpu(void *cpu)
{
	if (cpu)
		g_ptr_array_unref(((struct cpu *)cpu)->waiters);
	g_free(cpu);
}

static void free_wait(void *wait)
{
	shares_clear(&((struct wait *)wait)->holders);
	g_free(wait);
}

static struct cpu *cpu_numbered(struct scheduler *scheduler, int number)
{
	if ((guint)number >= scheduler->cpus->len)
		g_ptr_array_set_size(scheduler->cpus, number + 1);
	if (!scheduler->cpus->pdata[number]) {
		struct cpu *cpu = g_new(struct cpu, 1);

		*cpu = (struct cpu){ number, .since = scheduler->ground->report->start,
			             .waiters = g_ptr_array_new() };
		scheduler->cpus->pdata[number] = cpu;
	}
	return scheduler->cpus->pdata[number];
}

static struct task *add_task(struct scheduler *scheduler, int pid)
{
	struct task *task = g_new(struct task, 1);

	*task = (struct task){ .party = { PARTY_TASK, pid, "<...>", scheduler->decoder->serials++ },
		               .followed = !scheduler->scoped,
		               .state = STATE_UNKNOWN,
		               .since = UNKNOWN,
		               .cpu = -1,
		               .last_cpu = -1,
		               .place = -1 };
	g_ptr_array_add(scheduler->tasks, task);
	g_hash_table_insert(scheduler->by_pid, GINT_TO_POINTER(pid), task);
	return task;
}

static struct task *find_task(struct scheduler *scheduler, int pid)
{
	return pid ? g_hash_table_lookup(scheduler->by_pid, GINT_TO_POINTER(pid)) : &scheduler->idle;
}

static struct task *named_task(struct scheduler *scheduler, struct named_pid named)
{
	struct task *task = find_task(scheduler, named.pid) ?: add_task(scheduler, named.pid);
	const char *name = task->party.name;

	if (named.pid && named.name.size &&
	    (strlen(name) != named.name.size || memcmp(name, named.name.start, named.name.size) != 0))
		task->party.name = trace_intern(scheduler->decoder->file, named.name);
	return task;
}

/* The task that wrote the record. */
static struct task *writer(struct scheduler *scheduler, const struct cpu *cpu, const struct clue *clue)
{
	if (cpu->current && cpu->current->party.pid == clue->pid)
		return cpu->current;

	struct task *task = find_task(scheduler, clue->pid) ?: add_task(scheduler, clue->pid);

	if (clue->pid && strcmp(task->party.name, "<...>") == 0)
		task->party.name = trace_task(scheduler->decoder->file, clue->record);
	return task;
}

void scheduler_init(struct scheduler *scheduler, const struct ground *ground, struct decoder *decoder,
                    size_t most_listed, int only_pid)
{
	const GArray *scope = ground->report->evidence->manifest.pids;

	*scheduler = (struct scheduler){
		.ground = ground,
		.decoder = decoder,
		.only_pid = only_pid,
		.scoped = length(scope) > 0,
		.by_pid = g_hash_table_new(NULL, NULL),
		.tasks = g_ptr_array_new_with_free_func(free_task),
		.cpus = g_ptr_array_new_with_free_func(free_cpu),
		.idle = { { PARTY_IDLE, 0, "idle", decoder->serials },
		          .followed = !length(scope),
		          .state = STATE_UNKNOWN },
		.some_hardirq = { PARTY_HARDIRQ, 0, NULL, decoder->serials + 1 },
		.some_softirq = { PARTY_SOFTIRQ, 0, NULL, decoder->serials + 2 },
		.worst_waits = { MOST_WORST_CASES, free_wait },
		.spare_steps = SPARE_STEPS,
	};
	decoder->serials += 3;
	requests_init(&scheduler->requests, most_listed);
	EACH (int64_t, pid, scope)
		named_task(scheduler, (struct named_pid){ (int)*pid })->followed = true;
}

void scheduler_clear(struct scheduler *scheduler)
{
	for (guint i = 0; scheduler->tasks && i < scheduler->tasks->len; i++)
		requests_abandon(&scheduler->requests,
		                 &((struct task *)scheduler->tasks->pdata[i])->open_requests);
	requests_clear(&scheduler->requests);
	ranking_clear(&scheduler->worst_waits);
	distribution_clear(&scheduler->delays);
	g_clear_pointer(&scheduler->by_pid, g_hash_table_unref);
	g_clear_pointer(&scheduler->tasks, g_ptr_array_unref);
	g_clear_pointer(&scheduler->cpus, g_ptr_array_unref);
}

static bool is_wanted(const struct scheduler *scheduler, const struct task *task)
{
	return scheduler->only_pid < 0 || scheduler->only_pid == task->party.pid;
}

/* Returns the part of the tenure that lies within the task's known state. */
static int64_t charge_task(struct task *task, int64_t from, const struct tenure *tenure)
{
	int64_t time = MIN(tenure->to, task->until) - MAX(tenure->from, from);

	if (time < 0 || (!time && !tenure->first))
		return 0;
	shares_add(&task->pending, (struct share){ tenure->party, time, tenure->first, tenure->inexact });
	return time;
}

/* An entry event proves nothing of an interrupt's length unless its exit event is recorded too. */
static struct open_interrupt *innermost_interrupt(struct cpu *cpu)
{
	for (int level = cpu->depth - 1; level >= 0; level--)
		if (cpu->open[level].family->exits_seen)
			return &cpu->open[level];
	return NULL;
}

/* Gives the CPU's time up to now to its interrupt, or else to `holder`, which may be NULL. */
static void charge(struct scheduler *scheduler, struct cpu *cpu, struct task *holder, int64_t now)
{
	int64_t from = MAX(cpu->since, whole_since(scheduler->ground->trusted, cpu->number, now));
	bool unbroken = from == cpu->since;

	if (!unbroken)
		cpu->depth = 0;
	cpu->since = now;

	struct open_interrupt *interrupt = innermost_interrupt(cpu);
	struct tenure tenure = { NULL, cpu->number, from, now };

	if (interrupt) {
		tenure.party = interrupt->party;
		tenure.first = !interrupt->counted;
		interrupt->counted = true;
		if (holder && holder->state == STATE_RUNNING && holder->cpu == cpu->number)
			holder->interrupted += charge_task(holder, holder->since, &tenure);
	} else if (holder) {
		tenure.party = &holder->party;
		tenure.inexact = !holder->followed || !scheduler->ground->has_switch ||
		                 (unbroken && cpu->current && holder != cpu->current);
	} else {
		return;
	}
	if (scheduler->observe)
		scheduler->observe(scheduler->context, &tenure);
	scheduler->spare_steps -= positive((int64_t)cpu->waiters->len - LONG_QUEUE);
	for (guint i = 0; i < cpu->waiters->len; i++) {
		struct task *waiter = cpu->waiters->pdata[i];

		charge_task(waiter, waiter->queued_at, &tenure);
	}
}

/* Where no record of the CPU's own tells who holds it. After a gap, its last switch may be out of date. */
static void charge_current(struct scheduler *scheduler, struct cpu *cpu, int64_t now)
{
	if (cpu->current && is_whole(scheduler->ground->trusted, cpu->number, cpu->since, now))
		charge(scheduler, cpu, cpu->current, now);
}

static void dequeue(struct scheduler *scheduler, struct task *task)
{
	if (task->state == STATE_RUNNABLE && task->cpu >= 0)
		cpu_numbered(scheduler, task->cpu)->queued--;
	if (task->place >= 0) {
		GPtrArray *waiters = cpu_numbered(scheduler, task->cpu)->waiters;

		((struct task *)waiters->pdata[waiters->len - 1])->place = task->place;
		g_ptr_array_remove_index_fast(waiters, task->place);
	}
	task->cpu = task->place = -1;
}

static void enqueue(struct scheduler *scheduler, struct task *task, int cpu, int64_t now)
{
	dequeue(scheduler, task);
	if (task->state != STATE_RUNNABLE || cpu < 0)
		return;

	GPtrArray *waiters = cpu_numbered(scheduler, cpu)->waiters;
	bool long_queue = ++cpu_numbered(scheduler, cpu)->queued > LONG_QUEUE;
	bool always = scheduler->only_pid >= 0 || (task->open_requests && task->open_requests->len);

	task->cpu = cpu;
	task->queued_at = now;
	if (!is_wanted(scheduler, task))
		return;
	if (waiters->len == MOST_WAITERS || (long_queue && !always && scheduler->spare_steps <= 0)) {
		scheduler->crowded = true;
		return;
	}
	task->place = (int)waiters->len;
	g_ptr_array_add(waiters, task);
}

/* Books the task's time up to now. Returns whether all of it is known. */
static bool settle(struct scheduler *scheduler, struct task *task, enum ending ending, int64_t now)
{
	const struct ground *ground = scheduler->ground;
	bool touches_gap = task->until < now;
	bool sure = !task->tentative &&
	            (task->state != STATE_BLOCKED || ground->has_waking || ground->has_wakeup);

	if (task->since == UNKNOWN || task->dead)
		return false;
	if (touches_gap)
		ending = LEFT_OPEN;
	if (ending == CONTRADICTED && sure && task->state != STATE_UNKNOWN && !scheduler->contradictions++)
		scheduler->first_contradiction = now;

	bool holds = task->state != STATE_UNKNOWN && (ending == BORNE_OUT || (ending == LEFT_OPEN && sure));
	int64_t known = holds ? MIN(task->until, now) - task->since : 0;
	struct stretch stretch = { .state = holds ? task->state : STATE_UNKNOWN,
		                   .known = known,
		                   .unknown = now - task->since - known,
		                   .interrupted = task->interrupted,
		                   .uninterruptible = task->state == STATE_BLOCKED && task->uninterruptible,
		                   .migrated = task->migrated,
		                   .touches_gap = touches_gap,
		                   .by = &task->pending };

	split_add(&task->split, &stretch);
	requests_add_stretch(task->open_requests, &stretch);
	return holds && !touches_gap;
}

/* Only its own CPU can end a task's running, but any CPU can wake it or pull it over. */
static void enter(struct scheduler *scheduler, struct task *task, enum task_state state, int cpu, int64_t now)
{
	if (task == &scheduler->idle)
		return;
	dequeue(scheduler, task);
	shares_empty(&task->pending);
	task->state = task->followed && scheduler->ground->has_switch ? state : STATE_UNKNOWN;
	task->since = now;
	task->until =
		whole_until(scheduler->ground->trusted, task->state == STATE_RUNNING ? cpu : EVERY_CPU, now);
	task->interrupted = 0;
	task->dead = task->tentative = task->in_flight = task->migrated = false;
	if (task->state == STATE_RUNNING)
		task->cpu = task->last_cpu = cpu;
	else
		enqueue(scheduler, task, cpu, now);
}

static void change(struct scheduler *scheduler, struct task *task, enum ending ending, enum task_state state,
                   int cpu, int64_t now)
{
	if (task != &scheduler->idle)
		settle(scheduler, task, ending, now);
	enter(scheduler, task, state, cpu, now);
}

/* The record shows that the task is on the CPU. Returns what that says of its state. */
static enum ending find_on_cpu(struct scheduler *scheduler, struct cpu *cpu, struct task *task, int64_t now)
{
	struct task *supposed = cpu->current;

	/* In a window that is proven whole, whoever a CPU is first seen to run has run since its start. */
	if (!supposed && task->since == UNKNOWN && scheduler->ground->witnessed)
		enter(scheduler, task, STATE_RUNNING, cpu->number, scheduler->ground->report->start);
	charge(scheduler, cpu, task, now);
	if (supposed && supposed != task && supposed->state == STATE_RUNNING && supposed->cpu == cpu->number)
		change(scheduler, supposed, CONTRADICTED, STATE_UNKNOWN, -1, now);
	return task->state == STATE_RUNNING && task->cpu == cpu->number ? BORNE_OUT : CONTRADICTED;
}

/* No hardware interrupt spans a switch or a marker, so one that is still open has lost its exit. */
static void drop_hardirqs(struct cpu *cpu)
{
	cpu->depth = cpu->depth && cpu->open[0].party->kind == PARTY_SOFTIRQ;
}

static void note_wait(struct scheduler *scheduler, struct task *task, int cpu, int64_t now)
{
	int64_t waited = now - task->since;

	if (!is_wanted(scheduler, task))
		return;
	if (task->waker) {
		distribution_add(&task->delays, waited);
		distribution_add(&scheduler->delays, waited);
	}
	if (ranking_wants(&scheduler->worst_waits, waited)) {
		struct wait *wait = g_new(struct wait, 1);

		*wait = (struct wait){ &task->party, task->waker, cpu, task->since, waited };
		shares_merge(&wait->holders, &task->pending);
		ranking_add(&scheduler->worst_waits, waited, wait);
	}
}

static void switch_out(struct scheduler *scheduler, struct cpu *cpu, struct task *task,
                       const struct clue *clue)
{
	drop_hardirqs(cpu);

	enum ending ending = find_on_cpu(scheduler, cpu, task, clue->time);
	bool preempted = clue->departure == PREEMPTED;

	/* PREEMPT_RT runs softirqs in tasks, which can be preempted there. */
	task->softirq = cpu->depth && task != &scheduler->idle ? cpu->open[0] : (struct open_interrupt){ 0 };
	change(scheduler, task, ending, preempted ? STATE_RUNNABLE : STATE_BLOCKED, cpu->number, clue->time);
	task->waker = NULL;
	task->last_cpu = cpu->number;
	task->uninterruptible = clue->departure == SLEEPS_UNINTERRUPTIBLY;
	task->tentative = !preempted && task->early_waker;
	if (clue->departure == DIES && task != &scheduler->idle) {
		task->dead = true;
		task->state = STATE_UNKNOWN;
		requests_abandon(&scheduler->requests, &task->open_requests);
	}
}

static void switch_in(struct scheduler *scheduler, struct cpu *cpu, struct task *task, int64_t now)
{
	bool unbroken = task->until >= now;

	cpu->current = task;
	cpu->open[0] = task->softirq;
	cpu->depth = task->softirq.party && unbroken;
	if (task == &scheduler->idle)
		return;
	/* Without sched_wakeup, nothing else shows that a wake-up that came early found the task asleep. */
	if (task->state == STATE_BLOCKED && task->early_waker && !scheduler->ground->has_wakeup) {
		task->state = STATE_RUNNABLE;
		task->waker = task->early_waker;
	}
	/* It moved unseen, so those who were charged may have held another CPU. */
	if (task->cpu != cpu->number && unbroken)
		shares_empty(&task->pending);

	bool known = settle(scheduler, task, task->state == STATE_RUNNABLE ? BORNE_OUT : CONTRADICTED, now);
	bool migrated = known && task->last_cpu >= 0 && task->last_cpu != cpu->number;

	if (known)
		note_wait(scheduler, task, cpu->number, now);
	enter(scheduler, task, STATE_RUNNING, cpu->number, now);
	task->migrated = migrated;
	task->early_waker = NULL;
}

/* Under a PID scope a record is kept only if one of its two tasks is in it. */
static void infer_scope(struct scheduler *scheduler, struct task *task, int other_pid)
{
	task->followed |= task != &scheduler->idle && !other_pid && !scheduler->idle.followed;
}

static void take_switch(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue)
{
	struct task *previous = named_task(scheduler, clue->previous),
		    *next = named_task(scheduler, clue->task);

	infer_scope(scheduler, previous, clue->task.pid);
	infer_scope(scheduler, next, clue->previous.pid);
	switch_out(scheduler, cpu, previous, clue);
	switch_in(scheduler, cpu, next, clue->time);
}

static const struct party *find_waker(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue)
{
	enum record_context context = trace_context(scheduler->decoder->file, clue->record);
	const struct open_interrupt *open = innermost_interrupt(cpu);

	if (open && !is_whole(scheduler->ground->trusted, cpu->number, cpu->since, clue->time))
		open = NULL;

	enum party_kind kind = open ? open->party->kind : PARTY_TASK;

	if (context == CONTEXT_HARDIRQ)
		return kind == PARTY_HARDIRQ ? open->party : &scheduler->some_hardirq;
	if (context == CONTEXT_SOFTIRQ)
		return kind == PARTY_SOFTIRQ ? open->party : &scheduler->some_softirq;
	return open && context == CONTEXT_UNKNOWN ? open->party : &writer(scheduler, cpu, clue)->party;
}

static void move(struct scheduler *scheduler, struct task *task, int cpu, int64_t now)
{
	if (task->state != STATE_RUNNABLE || task->cpu == cpu)
		return;
	/*
	 * sched_waking names the CPU that the task slept on; the one that it waits for is chosen afterwards.
	 */
	if (task->in_flight)
		shares_empty(&task->pending);
	else if (task->cpu >= 0)
		charge_current(scheduler, cpu_numbered(scheduler, task->cpu), now);
	enqueue(scheduler, task, cpu, task->in_flight ? task->since : now);
}

static struct task *woken_task(struct scheduler *scheduler, const struct clue *clue)
{
	struct task *task = find_task(scheduler, clue->task.pid);

	/* The PID is in use again. */
	if (clue->kind == CLUE_WAKEUP_NEW && task && task->since != UNKNOWN && task != &scheduler->idle) {
		settle(scheduler, task, CONTRADICTED, clue->time);
		enter(scheduler, task, STATE_UNKNOWN, -1, clue->time);
		task->dead = true;
		add_task(scheduler, clue->task.pid);
	}
	task = named_task(scheduler, clue->task);
	infer_scope(scheduler, task, clue->pid);
	task->followed |= clue->kind == CLUE_WAKEUP_NEW && task != &scheduler->idle &&
	                  scheduler->ground->report->evidence->manifest.follows_children;
	return task;
}

static void take_wakeup(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue)
{
	struct task *task = woken_task(scheduler, clue);
	bool known = task->state != STATE_UNKNOWN && task->until >= clue->time;
	bool begins = clue->kind == CLUE_WAKING;

	if (task == &scheduler->idle)
		return;
	/*
	 * A task that is about to sleep can be woken before it has left the CPU, or after it was preempted.
	 */
	if (known && task->state != STATE_BLOCKED) {
		task->early_waker = begins ? find_waker(scheduler, cpu, clue) : NULL;
		if (!begins && clue->target_cpu >= 0)
			move(scheduler, task, clue->target_cpu, clue->time);
		task->in_flight = false;
		return;
	}

	const struct party *waker =
		!begins && known && task->early_waker ? task->early_waker : find_waker(scheduler, cpu, clue);

	if (known)
		shares_add(&task->pending, (struct share){ waker, clue->time - task->since, 1 });
	change(scheduler, task, BORNE_OUT, STATE_RUNNABLE, clue->target_cpu, clue->time);
	task->tentative = !known && clue->kind != CLUE_WAKEUP_NEW;
	task->in_flight = begins && scheduler->ground->has_wakeup;
	task->waker = waker;
	task->early_waker = NULL;
}

static void take_marker(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue)
{
	struct task *task = writer(scheduler, cpu, clue);

	if (task == &scheduler->idle)
		return;
	cpu->depth = 0;
	change(scheduler, task, find_on_cpu(scheduler, cpu, task, clue->time), STATE_RUNNING, cpu->number,
	       clue->time);
	cpu->current = task;
	task->early_waker = NULL;
	if (is_wanted(scheduler, task))
		requests_take_marker(&scheduler->requests, &task->open_requests, &task->party, clue);
}

static int level_of(const struct cpu *cpu, const struct interrupt_family *family)
{
	int level = 0;

	while (level < cpu->depth && cpu->open[level].family != family)
		level++;
	return level;
}

/* The record's own task may replace one that a gap has put out of date. */
static void charge_writer(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue, int64_t now)
{
	bool stale = !is_whole(scheduler->ground->trusted, cpu->number, cpu->since, now);
	struct task *task = writer(scheduler, cpu, clue);

	if (!cpu->current && task->since == UNKNOWN && scheduler->ground->witnessed)
		find_on_cpu(scheduler, cpu, task, now);
	else
		charge(scheduler, cpu, task, now);
	if (stale || !cpu->current)
		cpu->current = task;
}

static void enter_interrupt(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue,
                            const struct party *party, int64_t now)
{
	/* None nests in itself. */
	cpu->depth = level_of(cpu, clue->family);
	charge_writer(scheduler, cpu, clue, now);
	if (cpu->depth < MOST_NESTED_INTERRUPTS)
		cpu->open[cpu->depth++] = (struct open_interrupt){ clue->family, party };
}

static void leave_interrupt(struct scheduler *scheduler, struct cpu *cpu, const struct clue *clue)
{
	int level = level_of(cpu, clue->family);

	clue->family->exits_seen = true;
	/* With its entry out of sight, nobody can be given the time before it. */
	if (level == cpu->depth ||
	    !is_whole(scheduler->ground->trusted, cpu->number, cpu->since, clue->time)) {
		cpu->current = writer(scheduler, cpu, clue);
		cpu->since = clue->time;
		cpu->depth = 0;
		return;
	}
	cpu->depth = level + 1;
	charge_writer(scheduler, cpu, clue, clue->time);
	cpu->depth = level;
}

void scheduler_take(struct scheduler *scheduler, const struct clue *clue)
{
	if (clue->kind < CLUE_SWITCH || clue->kind > CLUE_MARKER ||
	    (clue->pid < 0 && clue->kind != CLUE_SWITCH))
		return;
	if (clue->late) {
		scheduler->late_records++;
		return;
	}

	struct cpu *cpu = cpu_numbered(scheduler, clue->cpu);

	switch (clue->kind) {
	case CLUE_SWITCH:
		take_switch(scheduler, cpu, clue);
		break;
	case CLUE_MIGRATION:
		move(scheduler, named_task(scheduler, clue->task), clue->target_cpu, clue->time);
		break;
	case CLUE_INTERRUPT_ENTRY:
		enter_interrupt(scheduler, cpu, clue, clue->interrupt, clue->time);
		break;
	case CLUE_NMI:
		enter_interrupt(scheduler, cpu, clue, &clue->family->party,
		                MAX(cpu->since, clue->time - clue->value));
		G_GNUC_FALLTHROUGH;
	case CLUE_INTERRUPT_EXIT:
		leave_interrupt(scheduler, cpu, clue);
		break;
	case CLUE_MARKER:
		take_marker(scheduler, cpu, clue);
		break;
	default:
		take_wakeup(scheduler, cpu, clue);
	}
}

void scheduler_finish(struct scheduler *scheduler, int64_t end)
{
	for (guint number = 0; number < scheduler->cpus->len; number++)
		if (scheduler->cpus->pdata[number])
			charge_current(scheduler, scheduler->cpus->pdata[number], end);
	for (guint i = 0; i < scheduler->tasks->len; i++) {
		struct task *task = scheduler->tasks->pdata[i];

		settle(scheduler, task, LEFT_OPEN, end);
		requests_abandon(&scheduler->requests, &task->open_requests);
	}
	ranking_trim(&scheduler->requests.slowest);
	ranking_trim(&scheduler->worst_waits);
}

static int by_business(const void *left, const void *right)
{
	const struct split *a = &(*(struct task *const *)left)->split,
			   *b = &(*(struct task *const *)right)->split;

	return ORDER(b->time[STATE_RUNNING] + b->time[STATE_RUNNABLE],
	             a->time[STATE_RUNNING] + a->time[STATE_RUNNABLE]);
}

GPtrArray *busiest_tasks(const struct scheduler *scheduler)
{
	GPtrArray *tasks = g_ptr_array_new();

	for (guint i = 0; scheduler->ground->has_switch && i < scheduler->tasks->len; i++) {
		struct task *task = scheduler->tasks->pdata[i];

		if (task->followed && split_total(&task->split) && is_wanted(scheduler, task))
			g_ptr_array_add(tasks, task);
	}
	g_ptr_array_sort(tasks, by_business);
	return tasks;
}
