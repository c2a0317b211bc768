#include "latency/spike.h"

#include "trace/clock.h"

#define MOST_TIMERS 65536
/* cyclictest cuts its figure to microseconds, and text rounds its times to them. */
#define SLACK (2 * NS_PER_US)
/* A figure in microseconds that is this many times the thread's whole sleep must be in nanoseconds. */
#define IMPLAUSIBLE 100

/* `due` and `now` are in the timer's own clock. */
struct expiry {
	int64_t time, due, now;
};

#define NO_EXPIRY ((struct expiry){ UNKNOWN, UNKNOWN, UNKNOWN })

/* A task's last sleep. */
struct sleep {
	int64_t began, woken, on_cpu;
	int cpu;
	struct expiry expiry; /* the last on the waker's CPU, which may be another timer's */
};

struct timer {
	int64_t address, due;
};

struct spike_finder {
	struct trace_file *file;
	GHashTable *sleeps, *timers;
	GArray *expiries; /* the last of each CPU; its time is 0 if there is none */
};

struct spike_finder *spike_finder_new(struct trace_file *file)
{
	struct spike_finder finder = { file, g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                       g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		                       g_array_new(false, true, sizeof(struct expiry)) };

	return g_memdup2(&finder, sizeof(finder));
}

void spike_finder_free(struct spike_finder *finder)
{
	g_hash_table_unref(finder->sleeps);
	g_hash_table_unref(finder->timers);
	g_array_unref(finder->expiries);
	g_free(finder);
}

static struct sleep *sleep_of(struct spike_finder *finder, int pid)
{
	struct sleep *sleep = g_hash_table_lookup(finder->sleeps, GINT_TO_POINTER(pid));

	if (!sleep) {
		sleep = g_new(struct sleep, 1);
		*sleep = (struct sleep){ UNKNOWN, UNKNOWN, UNKNOWN, .expiry = NO_EXPIRY };
		g_hash_table_insert(finder->sleeps, GINT_TO_POINTER(pid), sleep);
	}
	return sleep;
}

static struct expiry *last_expiry(struct spike_finder *finder, int cpu)
{
	if ((guint)cpu >= finder->expiries->len)
		g_array_set_size(finder->expiries, cpu + 1);
	return AT(finder->expiries, struct expiry, cpu);
}

static void take_timer(struct spike_finder *finder, const struct clue *clue)
{
	struct timer *timer = g_hash_table_lookup(finder->timers, &clue->timer);

	if (clue->kind == CLUE_TIMER_EXPIRY) {
		*last_expiry(finder, clue->cpu) =
			(struct expiry){ clue->time, timer ? timer->due : UNKNOWN, clue->value };
		return;
	}
	if (!timer) {
		if (g_hash_table_size(finder->timers) == MOST_TIMERS)
			g_hash_table_remove_all(finder->timers);
		timer = g_memdup2(&(struct timer){ clue->timer }, sizeof(*timer));
		g_hash_table_add(finder->timers, timer);
	}
	timer->due = clue->value;
}

static void take_switch(struct spike_finder *finder, const struct clue *clue)
{
	if (clue->departure != PREEMPTED)
		*sleep_of(finder, clue->previous.pid) =
			(struct sleep){ clue->time, UNKNOWN, UNKNOWN, .expiry = NO_EXPIRY };

	struct sleep *sleep = sleep_of(finder, clue->task.pid);

	if (sleep->on_cpu == UNKNOWN) {
		sleep->on_cpu = clue->time;
		sleep->cpu = clue->cpu;
	}
}

static void take_wakeup(struct spike_finder *finder, const struct clue *clue)
{
	struct sleep *sleep = sleep_of(finder, clue->task.pid);
	const struct expiry *expiry = last_expiry(finder, clue->cpu);

	if (clue->kind == CLUE_WAKEUP && sleep->woken != UNKNOWN && sleep->on_cpu == UNKNOWN)
		return;
	sleep->woken = clue->time;
	sleep->on_cpu = UNKNOWN;
	sleep->expiry = expiry->time > sleep->began && expiry->time ? *expiry : NO_EXPIRY;
}

/* The thread read the clock between getting the CPU and writing the marker. That confirms timer and unit. */
static bool fits(const struct sleep *sleep, int64_t marked, int64_t due, int64_t latency)
{
	return due + latency >= MAX(sleep->on_cpu, sleep->woken) - SLACK && due + latency <= marked + SLACK;
}

/* Both set the start, and return the unit of the figure: microseconds, or with -N nanoseconds. */
static int64_t place_by_timer(const struct sleep *sleep, int64_t marked, int64_t figure, struct window *spike)
{
	const struct expiry *expiry = &sleep->expiry;

	if (expiry->due == UNKNOWN)
		return UNKNOWN;

	/* The trace's clock may be the timer's own. If not, the expiry links the two, a little late. */
	const int64_t dues[] = { expiry->due, expiry->time - (expiry->now - expiry->due) };

	for (size_t i = 0; i < G_N_ELEMENTS(dues); i++)
		for (int64_t unit = NS_PER_US; unit; unit /= NS_PER_US)
			if (fits(sleep, marked, dues[i], figure * unit)) {
				spike->start = dues[i];
				spike->estimated = i > 0;
				return unit;
			}
	return UNKNOWN;
}

static int64_t place_by_marker(const struct sleep *sleep, int64_t marked, int64_t figure,
                               struct window *spike)
{
	bool nanoseconds =
		sleep->began != UNKNOWN && figure * NS_PER_US / IMPLAUSIBLE > marked - sleep->began;
	int64_t unit = nanoseconds ? 1 : NS_PER_US;

	spike->start = MIN(marked - figure * unit, sleep->woken == UNKNOWN ? INT64_MAX : sleep->woken);
	spike->estimated = true;
	return unit;
}

static bool take_marker(struct spike_finder *finder, const struct clue *clue, struct window *spike)
{
	struct slice text = clue->text;
	int64_t figure, limit;

	if (!skip_word(&text, "hit latency threshold (") || !skip_number(&text, &figure) ||
	    !skip_word(&text, " > ") || !skip_number(&text, &limit) ||
	    MAX(figure, limit) > INT64_MAX / NS_PER_S)
		return false;

	const struct sleep *sleep = sleep_of(finder, clue->pid);
	int64_t unit = NS_PER_US;

	*spike = blank_window(WINDOW_CYCLICTEST);
	if (finder->file->timed && clock_traits(finder->file->clock).nanoseconds) {
		unit = place_by_timer(sleep, clue->time, figure, spike);
		if (unit == UNKNOWN)
			unit = place_by_marker(sleep, clue->time, figure, spike);
		spike->end = spike->start + figure * unit;
		add_moment(spike, "timer due", spike->start);
		add_moment(spike, "timer ran",
		           sleep->expiry.time >= spike->start ? sleep->expiry.time : UNKNOWN);
		add_moment(spike, "woken", sleep->woken);
		add_moment(spike, "on the CPU", sleep->on_cpu);
		add_moment(spike, "marker", clue->time);
	}
	spike->length = figure * unit;
	spike->limit = limit * unit;
	spike->cpu = sleep->on_cpu == UNKNOWN ? clue->cpu : sleep->cpu;
	spike->pid = clue->pid;
	spike->task = trace_task(finder->file, clue->record);
	spike->began_in = "timer due";
	spike->ended_in = "thread ran";
	return true;
}

bool spike_finder_take(struct spike_finder *finder, const struct clue *clue, struct window *spike)
{
	if (clue->kind == CLUE_TIMER_START || clue->kind == CLUE_TIMER_EXPIRY)
		take_timer(finder, clue);
	else if (clue->kind == CLUE_SWITCH)
		take_switch(finder, clue);
	else if (clue->kind == CLUE_WAKING || clue->kind == CLUE_WAKEUP)
		take_wakeup(finder, clue);
	return clue->kind == CLUE_MARKER && take_marker(finder, clue, spike);
}
