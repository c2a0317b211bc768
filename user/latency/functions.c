#include "latency/functions.h"

#include <string.h>

#include "trace/clock.h"

/*
 * The kernel changes a task's depth first, and writes the record after. An interrupt in between is recorded
 * just before an entry and one level too deep, or just before an exit and at its depth. Such intruders belong
 * to the frame's caller, though the frame's duration may include them.
 */
struct frame {
	struct function *function;
	struct stack *stack;
	int depth, cpu;
	int64_t start, away_before;
	int64_t children;
	int64_t nested, nested_away; /* of calls of the same function, which are counted already */
	struct call *longest_child;
	int64_t intruders;
	bool overtaken; /* by an intruder at its own depth; unless its exit follows, that was lost */
	int64_t end, away_at_end;
};

/* A task; or a CPU's idle task, or whatever runs on a CPU in text that names no tasks. */
struct thread {
	int pid;
	const char *name;
	struct frame *frames;
	int count, room;
	int broken, unproven; /* so many of the outermost frames are */
	int shallowest;       /* of its records so far */

	int64_t early; /* of the frames just now that were too deep for their caller */
	int early_depth;

	/* At its last record. */
	int cpu;
	int64_t time, marks, cpu_marks;
	bool left;

	int64_t away, away_since; /* switched out: so far, and UNKNOWN while it is not */
};

struct cpu {
	struct thread *last;
	int64_t marks;
};

static void release_call(void *call);

static void clear_call(void *call)
{
	release_call(((struct call *)call)->child);
}

static void release_call(void *call)
{
	if (call)
		g_rc_box_release_full(call, clear_call);
}

static void free_function(void *item)
{
	struct function *function = item;

	distribution_clear(&function->durations);
	release_call(function->slowest);
	g_free(function);
}

static void free_thread(void *item)
{
	struct thread *thread = item;

	for (int i = 0; i < thread->count; i++)
		release_call(thread->frames[i].longest_child);
	g_free(thread->frames);
	g_free(thread);
}

static guint stack_hash(const void *key)
{
	const struct stack *stack = key;

	return g_direct_hash(stack->caller) * 31 + g_direct_hash(stack->name);
}

static gboolean same_stack(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return a->caller == b->caller && a->name == b->name;
}

void functions_init(struct functions *functions, const struct ground *ground, struct trace_file *file,
                    struct function_choice choice)
{
	const char *only = choice.only_function;
	bool timed = file->timed && clock_traits(file->clock).nanoseconds;

	*functions = (struct functions){
		.ground = ground,
		.file = file,
		.only_pid = choice.only_pid,
		.only_function = only ? trace_intern(file, (struct slice){ only, strlen(only) }) : NULL,
		.timed = timed,
		.sees_switches = timed && ground->has_switch && !ground->filtered,
		.by_name = g_hash_table_new_full(NULL, NULL, NULL, free_function),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
		.cpus = g_array_new(false, true, sizeof(struct cpu)),
		.slowest = { choice.most_calls, release_call },
		.stacks = choice.stacks ? g_hash_table_new_full(stack_hash, same_stack, g_free, NULL) : NULL,
	};
}

void functions_clear(struct functions *functions)
{
	ranking_clear(&functions->slowest);
	g_clear_pointer(&functions->by_name, g_hash_table_unref);
	g_clear_pointer(&functions->threads, g_hash_table_unref);
	g_clear_pointer(&functions->stacks, g_hash_table_unref);
	g_clear_pointer(&functions->cpus, g_array_unref);
}

static struct function *function_named(struct functions *functions, const char *name)
{
	struct function *function = g_hash_table_lookup(functions->by_name, name);

	if (!function) {
		function = g_new0(struct function, 1);
		function->name = name;
		g_hash_table_insert(functions->by_name, (char *)name, function);
	}
	return function;
}

/* Past the limit, a new stack's time goes to its caller. */
static struct stack *stack_within(struct functions *functions, struct stack *caller, const char *name)
{
	struct stack wanted = { caller, name }, *stack = g_hash_table_lookup(functions->stacks, &wanted);

	if (stack)
		return stack;
	if (caller && g_hash_table_size(functions->stacks) >= MOST_STACKS) {
		functions->stacks_cut = true;
		return caller;
	}
	stack = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_add(functions->stacks, stack);
	return stack;
}

static struct cpu *cpu_numbered(struct functions *functions, int number)
{
	if ((guint)number >= functions->cpus->len)
		g_array_set_size(functions->cpus, number + 1);
	return AT(functions->cpus, struct cpu, number);
}

static void *thread_key(int pid, int cpu)
{
	return GINT_TO_POINTER(pid > 0 ? pid : -1 - cpu);
}

/* A gap of any CPU may hold records of a task that was seen to leave its own. */
static void doubt_frames(const struct functions *functions, struct thread *thread, int cpu, int64_t now)
{
	const struct ground *ground = functions->ground;
	bool stayed = thread->pid <= 0 || (!thread->left && thread->cpu == cpu);
	int where = stayed ? thread->cpu : EVERY_CPU;

	if (!thread->count)
		return;
	if (stayed ? thread->cpu_marks != AT(functions->cpus, struct cpu, thread->cpu)->marks
	           : thread->marks != functions->marks)
		thread->broken = thread->count;
	if (!is_whole(&ground->lossy, where, thread->time, now))
		thread->broken = thread->count;
	if (!ground->witnessed || !is_whole(&ground->unproven, where, thread->time, now))
		thread->unproven = thread->count;
}

static void see_thread(struct functions *functions, struct thread *thread, const struct clue *clue)
{
	struct cpu *cpu = cpu_numbered(functions, clue->cpu);

	if (cpu->last && cpu->last != thread && cpu->last->cpu == clue->cpu)
		cpu->last->left = true;
	cpu->last = thread;
	doubt_frames(functions, thread, clue->cpu, clue->time);
	thread->cpu = clue->cpu;
	thread->time = clue->time;
	thread->marks = functions->marks;
	thread->cpu_marks = cpu->marks;
	thread->left = thread->away_since != UNKNOWN;
}

static struct thread *writer(struct functions *functions, const struct clue *clue)
{
	struct thread *thread = cpu_numbered(functions, clue->cpu)->last;

	if (!thread || thread->pid != clue->pid)
		thread = g_hash_table_lookup(functions->threads, thread_key(clue->pid, clue->cpu));
	if (!thread) {
		thread = g_new(struct thread, 1);
		*thread = (struct thread){ clue->pid, .shallowest = INT32_MAX, .away_since = UNKNOWN };
		g_hash_table_insert(functions->threads, thread_key(clue->pid, clue->cpu), thread);
	}
	see_thread(functions, thread, clue);
	return thread;
}

/* The frame lasts until the next entry. */
static struct frame *pop(struct thread *thread)
{
	thread->count--;
	thread->broken = MIN(thread->broken, thread->count);
	thread->unproven = MIN(thread->unproven, thread->count);
	return &thread->frames[thread->count];
}

static void count_apart(struct functions *functions, struct function *function, bool broken)
{
	*(broken ? &functions->broken : &functions->partial) += 1;
	if (function)
		*(broken ? &function->broken : &function->partial) += 1;
}

/* Its longest child has no whole caller to stand for it, so it is ranked itself. */
static void discard_frame(struct functions *functions, struct thread *thread, bool broken)
{
	struct frame *frame = pop(thread);

	count_apart(functions, frame->function, broken || frame->overtaken);
	if (frame->longest_child && !functions->only_function)
		ranking_add(&functions->slowest, frame->longest_child->total, frame->longest_child);
	else
		release_call(frame->longest_child);
}

/* Frames as deep as this have lost their exits, and whatever called them has lost those records too. */
static void unwind(struct functions *functions, struct thread *thread, int depth)
{
	while (thread->count && thread->frames[thread->count - 1].depth >= depth) {
		discard_frame(functions, thread, true);
		thread->broken = thread->count;
	}
}

static struct frame *innermost(const struct thread *thread)
{
	return thread->count ? &thread->frames[thread->count - 1] : NULL;
}

static struct frame *caller_at(const struct thread *thread, int depth)
{
	for (int i = thread->count - 1; i >= 0; i--)
		if (thread->frames[i].depth < depth)
			return &thread->frames[i];
	return NULL;
}

static void end_frame(const struct thread *thread, struct frame *frame, int64_t now)
{
	if (!frame->overtaken) {
		frame->end = now;
		frame->away_at_end = thread->away;
	}
}

static void take_entry(struct functions *functions, struct thread *thread, const struct clue *clue)
{
	int depth = clue->call.depth;

	unwind(functions, thread, depth + 1);
	if (thread->broken == thread->count || thread->count >= 2 * DEEPEST_FRAME)
		unwind(functions, thread, depth);
	if (thread->count && innermost(thread)->depth == depth) {
		end_frame(thread, innermost(thread), clue->time);
		innermost(thread)->overtaken = true;
	}
	if (thread->count == thread->room) {
		thread->room = MAX(2 * thread->room, 4);
		thread->frames = g_renew(struct frame, thread->frames, thread->room);
	}

	const struct frame *caller = caller_at(thread, depth);
	struct frame *frame = &thread->frames[thread->count++];

	if (!caller)
		thread->name = trace_task(functions->file, clue->record);
	*frame = (struct frame){ .function = function_named(functions, clue->call.function),
		                 .depth = depth,
		                 .cpu = clue->cpu,
		                 .start = clue->record->time,
		                 .away_before = thread->away,
		                 .intruders = depth == thread->early_depth - 1 ? thread->early : 0 };
	if (functions->stacks)
		frame->stack = stack_within(
			functions, caller ? caller->stack : stack_within(functions, NULL, thread->name),
			clue->call.function);
}

/* The kernel's figure, less the intruders if it is too long to be without them. */
static int64_t own_duration(const struct functions *functions, const struct frame *frame, int64_t duration)
{
	bool includes = frame->intruders && duration >= frame->children + frame->intruders &&
	                (!functions->timed || duration - (frame->end - frame->start) > frame->intruders / 2);

	return includes ? duration - frame->intruders : duration;
}

static void note_intruder(struct thread *thread, const struct frame *frame, const struct frame *caller,
                          int64_t duration)
{
	if (thread->count && innermost(thread)->depth == frame->depth)
		innermost(thread)->intruders += duration;
	if (frame->depth > (caller ? caller->depth + 1 : 0)) {
		thread->early = duration + (thread->early_depth == frame->depth ? thread->early : 0);
		thread->early_depth = frame->depth;
	}
}

static void add_times(struct thread *thread, const struct frame *frame, const struct call *call)
{
	struct function *function = frame->function;

	function->total += positive(call->total - frame->nested);
	function->switched_out += positive(call->switched_out - frame->nested_away);
	function->self += call->self;
	distribution_add(&function->durations, call->total);
	if (frame->stack)
		frame->stack->self += call->self;
	for (int i = thread->count - 1; i >= 0; i--)
		if (thread->frames[i].function == function && !thread->frames[i].overtaken) {
			thread->frames[i].nested += call->total;
			thread->frames[i].nested_away += call->switched_out;
			break;
		}
}

static void replace_call(struct call **place, struct call *call)
{
	release_call(*place);
	*place = g_rc_box_acquire(call);
}

static void close_frame(struct functions *functions, struct thread *thread, const struct clue *clue)
{
	end_frame(thread, innermost(thread), clue->time);

	bool unproven = thread->unproven == thread->count;
	struct frame *frame = pop(thread), *caller = caller_at(thread, frame->depth);
	int64_t duration = own_duration(functions, frame, clue->call.duration);
	struct function *function = frame->function;
	struct call call = { .function = function->name,
		             .task = thread->name,
		             .pid = thread->pid,
		             .cpu = frame->cpu,
		             .start = frame->start,
		             .total = duration,
		             .self = positive(duration - frame->children),
		             .switched_out = MIN(frame->away_at_end - frame->away_before, duration) };
	bool slowest = !function->slowest || duration > function->slowest->total;
	bool longest = caller && (!caller->longest_child || duration > caller->longest_child->total);
	bool ranked = (functions->only_function ? function->name == functions->only_function : !caller) &&
	              ranking_wants(&functions->slowest, duration);

	functions->whole++;
	functions->unproven += unproven;
	function->unproven += unproven;
	add_times(thread, frame, &call);
	note_intruder(thread, frame, caller, duration);
	if (caller)
		caller->children += duration;
	if (slowest || longest || ranked) {
		if (frame->longest_child && frame->longest_child->total >= call.self)
			call.child = g_steal_pointer(&frame->longest_child);

		struct call *kept = g_rc_box_dup(sizeof(call), &call);

		if (slowest)
			replace_call(&function->slowest, kept);
		if (longest)
			replace_call(&caller->longest_child, kept);
		if (ranked)
			ranking_add(&functions->slowest, duration, g_rc_box_acquire(kept));
		release_call(kept);
	}
	release_call(frame->longest_child);
}

static void take_exit(struct functions *functions, struct thread *thread, const struct clue *clue)
{
	const struct trace_call *call = &clue->call;

	unwind(functions, thread, call->depth + 1);

	const struct frame *frame = innermost(thread);

	if (frame && frame->depth == call->depth &&
	    (!call->function || call->function == frame->function->name)) {
		bool broken = thread->broken == thread->count;

		if (broken || call->duration == UNKNOWN)
			discard_frame(functions, thread, broken);
		else
			close_frame(functions, thread, clue);
		return;
	}

	/* With no entry: it began before the trace, unless the task has been this shallow since. */
	bool lost =
		call->depth >= thread->shallowest ||
		!is_whole(&functions->ground->lossy, clue->cpu, functions->ground->report->start, clue->time);

	unwind(functions, thread, call->depth);
	thread->broken = thread->count;
	count_apart(functions, call->function ? function_named(functions, call->function) : NULL, lost);
}

static void take_switch(struct functions *functions, const struct clue *clue)
{
	struct thread *out =
		g_hash_table_lookup(functions->threads, thread_key(clue->previous.pid, clue->cpu));
	struct thread *in = g_hash_table_lookup(functions->threads, thread_key(clue->task.pid, clue->cpu));

	if (out) {
		if (out->away_since != UNKNOWN)
			out->broken = out->count;
		out->away_since = clue->time;
		see_thread(functions, out, clue);
	}
	if (in) {
		if (in->away_since == UNKNOWN)
			in->broken = in->count;
		else
			in->away += clue->time - in->away_since;
		in->away_since = UNKNOWN;
		see_thread(functions, in, clue);
	}
}

static void take_mark(struct functions *functions, const struct clue *clue)
{
	functions->marks++;
	if (clue->cpu >= 0)
		cpu_numbered(functions, clue->cpu)->marks++;
	else
		EACH (struct cpu, cpu, functions->cpus)
			cpu->marks++;
}

void functions_take(struct functions *functions, const struct clue *clue)
{
	bool wanted = functions->only_pid < 0 || functions->only_pid == clue->pid;
	bool is_frame = clue->kind == CLUE_GRAPH_ENTRY || clue->kind == CLUE_GRAPH_EXIT;

	if (clue->kind == CLUE_GAP) {
		take_mark(functions, clue);
	} else if (clue->kind == CLUE_SWITCH && functions->sees_switches &&
	           g_hash_table_size(functions->threads)) {
		take_switch(functions, clue);
	} else if (clue->kind == CLUE_FUNCTION && wanted) {
		function_named(functions, clue->call.function)->hits++;
		functions->hits++;
	} else if (is_frame && wanted && clue->call.depth >= 0 && clue->call.depth < DEEPEST_FRAME) {
		struct thread *thread = writer(functions, clue);

		if (clue->kind == CLUE_GRAPH_ENTRY)
			take_entry(functions, thread, clue);
		else
			take_exit(functions, thread, clue);
		thread->shallowest = MIN(thread->shallowest, clue->call.depth);
		if (clue->call.depth < thread->early_depth)
			thread->early_depth = 0;
	}
}

static int by_last_record(const void *left, const void *right)
{
	const struct thread *a = *(void *const *)left, *b = *(void *const *)right;

	return ORDER(a->time, b->time) ?: ORDER(a->pid, b->pid);
}

void functions_finish(struct functions *functions, int64_t end)
{
	g_autoptr(GPtrArray) threads = sorted_values(functions->threads, by_last_record);

	for (guint i = 0; i < threads->len; i++) {
		struct thread *thread = threads->pdata[i];

		doubt_frames(functions, thread, thread->cpu, end);
		while (thread->count)
			discard_frame(functions, thread, thread->broken == thread->count);
	}
	ranking_trim(&functions->slowest);
}

static int by_weight(const void *left, const void *right)
{
	const struct function *a = *(void *const *)left, *b = *(void *const *)right;

	return ORDER(b->total, a->total) ?:
	       ORDER(function_calls(b), function_calls(a)) ?: strcmp(a->name, b->name);
}

GPtrArray *heaviest_functions(const struct functions *functions)
{
	return sorted_values(functions->by_name, by_weight);
}
