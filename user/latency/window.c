#include "latency/window.h"

#include <string.h>

#include "latency/spike.h"
#include "trace/clock.h"

/* Records may cover this much less than the kernel's figure, which includes the time to write them. */
#define TRACERS_SHARE 0.1

/*
 * The irqsoff family writes a function record as a section begins, one as it ends, and then one of these, its
 * own. Only a new maximum is followed by a stack trace.
 */
static const char *const closer_names[] = { "tracer_hardirqs_on",    "tracer_preempt_on",
	                                    "stop_critical_timings", "stop_critical_timing",
	                                    "check_critical_timing", "trace_hardirqs_on",
	                                    "trace_preempt_on",      "time_hardirqs_on" };

struct section {
	int64_t start, end;
	const char *began_in, *ended_in;
	bool start_seen;
};

struct cpu {
	enum {
		BEFORE_ANY,
		BETWEEN_SECTIONS,
		IN_SECTION,
		SECTION_CLOSED,
		TASK_SWITCHED_IN
	} phase;
	struct section section;
	int64_t irq_sample, irq_time; /* timerlat's last */
};

bool keeps_only_the_worst(const char *tracer)
{
	static const char *const tracers[] = { "irqsoff", "preemptoff", "preemptirqsoff",
		                               "wakeup",  "wakeup_rt",  "wakeup_dl",
		                               NULL };

	return tracer && g_strv_contains(tracers, tracer);
}

const char *tracer_name(const struct ground *ground, const struct trace_file *file)
{
	return ground->witnessed ? ground->report->evidence->manifest.tracer : file->tracer;
}

struct window blank_window(enum window_kind kind)
{
	return (struct window){ .kind = kind,
		                .length = UNKNOWN,
		                .start = UNKNOWN,
		                .end = UNKNOWN,
		                .cpu = UNKNOWN,
		                .pid = UNKNOWN,
		                .limit = UNKNOWN };
}

void add_moment(struct window *window, const char *what, int64_t time)
{
	for (int i = 0; i < MOST_MOMENTS && time != UNKNOWN; i++)
		if (!window->moments[i].what) {
			window->moments[i] = (struct moment){ what, time };
			return;
		}
}

static int64_t kernels_maximum(const struct ground *ground, const struct trace_file *file)
{
	int64_t microseconds = file->latency.present ? file->latency.latency_us : UNKNOWN;

	if (!keeps_only_the_worst(tracer_name(ground, file)))
		return UNKNOWN;
	if (microseconds > 0 && microseconds < INT64_MAX / NS_PER_US)
		return microseconds * NS_PER_US;
	return ground->report->evidence->manifest.max_latency_ns ?: UNKNOWN;
}

void window_finder_init(struct window_finder *finder, const struct ground *ground, struct trace_file *file)
{
	*finder = (struct window_finder){ .ground = ground,
		                          .file = file,
		                          .maximum = kernels_maximum(ground, file),
		                          .closers = g_ptr_array_new(),
		                          .cpus = g_array_new(false, true, sizeof(struct cpu)),
		                          .spikes = spike_finder_new(file),
		                          .worst = blank_window(WINDOW_NONE) };
	for (size_t i = 0; i < G_N_ELEMENTS(closer_names); i++)
		g_ptr_array_add(finder->closers,
		                (char *)trace_intern(
					file, (struct slice){ closer_names[i], strlen(closer_names[i]) }));
}

void window_finder_clear(struct window_finder *finder)
{
	g_clear_pointer(&finder->closers, g_ptr_array_unref);
	g_clear_pointer(&finder->cpus, g_array_unref);
	g_clear_pointer(&finder->spikes, spike_finder_free);
	for (int kind = 0; kind < SAMPLE_KINDS; kind++)
		distribution_clear(&finder->samples[kind]);
	ranking_clear(&finder->worst.steps);
	shares_clear(&finder->worst.ran);
	g_clear_pointer(&finder->worst.timeline, g_array_unref);
}

static void offer(struct window_finder *finder, const struct window *window)
{
	const struct window *worst = &finder->worst;

	if (window->kind > worst->kind || (window->kind == worst->kind && window->length > worst->length))
		finder->worst = *window;
}

/* A window on the record's CPU, of its task, that ends with it. */
static struct window window_until(const struct window_finder *finder, enum window_kind kind,
                                  const struct clue *clue, int64_t length)
{
	struct window window = blank_window(kind);

	window.cpu = clue->cpu;
	window.pid = clue->pid < 0 ? UNKNOWN : clue->pid;
	window.task = trace_task(finder->file, clue->record);
	window.length = length;
	if (finder->file->timed && clock_traits(finder->file->clock).nanoseconds) {
		window.start = clue->time - length;
		window.end = clue->time;
	}
	return window;
}

const char *real_function(const char *name)
{
	return name && strcmp(name, "0") != 0 && strcmp(name, "0x0") != 0 ? name : NULL;
}

static struct window section_window(const struct window_finder *finder, const struct section *section,
                                    const struct clue *clue)
{
	struct window window = window_until(finder, WINDOW_CRITICAL, clue, section->end - section->start);

	window.start = section->start;
	window.end = section->end;
	window.began_in = section->start_seen ? real_function(section->began_in) : NULL;
	window.ended_in = real_function(section->ended_in);
	window.unknown = section->start_seen ? 0 : UNKNOWN;
	return window;
}

static void take_function(struct window_finder *finder, struct cpu *cpu, const struct clue *clue)
{
	const struct trace_call *call = &clue->call;
	struct section *section = &cpu->section;
	bool closes = false;

	for (guint i = 0; i < finder->closers->len; i++)
		closes |= finder->closers->pdata[i] == call->function;
	if (closes) {
		section->ended_in = real_function(call->caller) ?: section->ended_in;
		cpu->phase = cpu->phase == IN_SECTION ? SECTION_CLOSED : BETWEEN_SECTIONS;
		return;
	}
	/* The kernel's text begins with the window. */
	if (cpu->phase != IN_SECTION)
		*section =
			(struct section){ .start = clue->time,
			                  .began_in = real_function(call->caller) ?: call->function,
			                  .start_seen = cpu->phase != BEFORE_ANY || finder->file->is_text };
	cpu->phase = IN_SECTION;
	section->end = clue->time;
	section->ended_in = call->function;
	if (finder->waking.kind && !finder->waking.began_in && finder->waking.cpu == clue->cpu)
		finder->waking.began_in = call->function;
}

static void take_tracer_wakeup(struct window_finder *finder, const struct clue *clue)
{
	finder->waking = blank_window(WINDOW_WAKEUP);
	finder->waking.start = clue->time;
	finder->waking.cpu = clue->cpu;
	finder->waking.pid = clue->task.pid;
	add_moment(&finder->waking, "woken", clue->time);
}

static void take_tracer_switch(struct window_finder *finder, struct cpu *cpu, const struct clue *clue)
{
	struct window *window = &finder->waking;
	struct trace_record woken = *clue->record;

	/* The ring has overwritten the wake-up. */
	if (!window->kind || window->pid != clue->task.pid) {
		*window = blank_window(WINDOW_WAKEUP);
		window->start = cpu->phase == IN_SECTION ? cpu->section.start : clue->time;
		window->unknown = UNKNOWN;
	}
	woken.pid = clue->task.pid;
	woken.task = clue->task.name;
	window->task = trace_task(finder->file, &woken);
	window->pid = clue->task.pid;
	window->cpu = clue->cpu;
	window->end = clue->time;
	window->length = window->end - window->start;
	window->began_in = real_function(window->began_in);
	window->ended_in = cpu->phase == IN_SECTION ? real_function(cpu->section.ended_in) : NULL;
	add_moment(window, "on the CPU", clue->time);
	offer(finder, window);
	window->kind = WINDOW_NONE;
	cpu->phase = TASK_SWITCHED_IN;
}

static void take_stack(struct window_finder *finder, struct cpu *cpu, const struct clue *clue)
{
	struct window *worst = &finder->worst;

	if (cpu->phase == SECTION_CLOSED) {
		struct window window = section_window(finder, &cpu->section, clue);

		offer(finder, &window);
	} else if (cpu->phase == TASK_SWITCHED_IN) {
		/* The wakeup tracers stop their clock only after this. */
		if (worst->kind == WINDOW_WAKEUP && worst->cpu == clue->cpu &&
		    worst->end == finder->waking.end)
			worst->end = clue->time;
	} else {
		return;
	}
	cpu->phase = BETWEEN_SECTIONS;
}

static void take_timerlat(struct window_finder *finder, struct cpu *cpu, const struct clue *clue)
{
	distribution_add(&finder->samples[clue->in_thread ? SAMPLE_TIMER_THREAD : SAMPLE_TIMER_IRQ],
	                 clue->value);
	if (!clue->in_thread) {
		cpu->irq_sample = clue->timer;
		cpu->irq_time = clue->time;
	}

	struct window window = window_until(finder, WINDOW_TIMERLAT, clue, clue->value);

	window.began_in = "timer due";
	window.ended_in = clue->in_thread ? "thread ran" : "interrupt ran";
	add_moment(&window, window.began_in, window.start);
	if (clue->in_thread && cpu->irq_sample == clue->timer && cpu->irq_time && window.end != UNKNOWN)
		add_moment(&window, "interrupt ran", cpu->irq_time);
	add_moment(&window, window.ended_in, window.end);
	offer(finder, &window);
}

static void take_noise(struct window_finder *finder, const struct clue *clue)
{
	/* A sample is in microseconds. */
	int64_t noise = clue->kind == CLUE_OSNOISE ? clue->value * NS_PER_US : clue->value;
	struct window window = window_until(finder, WINDOW_NOISE, clue, noise);

	/* A sample sums up a period, and does not tell where in it the longest noise was. */
	if (clue->kind == CLUE_OSNOISE) {
		distribution_add(&finder->samples[SAMPLE_NOISE], noise);
		window.start = window.end = UNKNOWN;
	}
	offer(finder, &window);
}

void window_finder_take(struct window_finder *finder, const struct clue *clue)
{
	if (clue->kind == CLUE_OTHER || clue->cpu < 0)
		return;
	if ((guint)clue->cpu >= finder->cpus->len)
		g_array_set_size(finder->cpus, clue->cpu + 1);

	struct cpu *cpu = AT(finder->cpus, struct cpu, clue->cpu);
	struct window spike;

	switch (clue->kind) {
	case CLUE_GAP:
		cpu->phase = BEFORE_ANY;
		break;
	case CLUE_FUNCTION:
	case CLUE_GRAPH_ENTRY:
		take_function(finder, cpu, clue);
		break;
	case CLUE_TRACER_WAKEUP:
		take_tracer_wakeup(finder, clue);
		break;
	case CLUE_TRACER_SWITCH:
		take_tracer_switch(finder, cpu, clue);
		break;
	case CLUE_STACK:
		take_stack(finder, cpu, clue);
		break;
	case CLUE_TIMERLAT:
		take_timerlat(finder, cpu, clue);
		break;
	case CLUE_OSNOISE:
	case CLUE_NOISE:
		take_noise(finder, clue);
		break;
	default:
		if (spike_finder_take(finder->spikes, clue, &spike))
			offer(finder, &spike);
	}
}

static void take_header(struct window *worst, const struct latency_header *header)
{
	/* The records cut a name to eight letters. */
	if (header->task && header->pid != UNKNOWN) {
		worst->task = header->task;
		worst->pid = header->pid;
	}
	worst->cpu = worst->cpu == UNKNOWN ? header->cpu : worst->cpu;
	worst->began_in = header->started_at ?: worst->began_in;
	worst->ended_in = header->ended_at ?: worst->ended_in;
}

void window_finder_finish(struct window_finder *finder)
{
	static const char *const families[] = {
		NULL, "irqsoff", "wakeup", "osnoise", "timerlat", "cyclictest"
	};
	const char *tracer = tracer_name(finder->ground, finder->file);
	struct window *worst = &finder->worst;

	if (!worst->kind && finder->maximum != UNKNOWN)
		worst->kind = g_str_has_prefix(tracer, "wakeup") ? WINDOW_WAKEUP : WINDOW_CRITICAL;
	worst->tracer =
		is_tracers_maximum(worst) && keeps_only_the_worst(tracer) ? tracer : families[worst->kind];
	worst->steps = (struct ranking){ MOST_STEPS, g_free };
	if (!is_tracers_maximum(worst)) {
		struct range range = { worst->start, worst->end };
		const struct ground *ground = finder->ground;

		worst->unknown = range.from == UNKNOWN ? UNKNOWN
		                                       : time_in_gaps(&ground->lossy, (int)worst->cpu, range);
		worst->proven = range.from != UNKNOWN &&
		                time_in_gaps(&ground->unproven, (int)worst->cpu, range) == worst->unknown;
		return;
	}

	int64_t covered = worst->start == UNKNOWN ? 0 : worst->end - worst->start;

	worst->estimated = finder->maximum == UNKNOWN;
	worst->length = worst->estimated ? covered : finder->maximum;
	if (worst->estimated)
		return;
	if (finder->file->latency.present)
		take_header(worst, &finder->file->latency);
	/* A ring that was too small for the window has overwritten its beginning. */
	if (worst->unknown == UNKNOWN ||
	    (double)(worst->length - covered - 2 * NS_PER_US) > TRACERS_SHARE * (double)worst->length)
		worst->unknown = positive(worst->length - covered);
}
