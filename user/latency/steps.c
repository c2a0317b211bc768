#include "latency/steps.h"

#include <string.h>

/* How far back to look for an interrupt that is under way as the window begins. */
#define LEAD_IN NS_PER_S

struct walk {
	struct window *window;
	struct trace_file *file;
	struct scheduler *scheduler;
	const struct cover *lossy;
	struct step step; /* from the last record */
};

static void take_tenure(void *context, const struct tenure *whole)
{
	struct window *window = context;
	struct tenure tenure = *whole;

	tenure.from = MAX(tenure.from, window->start);
	tenure.to = MIN(tenure.to, window->end);
	if (tenure.cpu != window->cpu || tenure.to <= tenure.from)
		return;
	shares_add(&window->ran,
	           (struct share){ tenure.party, tenure.to - tenure.from, tenure.first, tenure.inexact });

	struct tenure *last = length(window->timeline) ? LAST(window->timeline, struct tenure) : NULL;

	if (last && last->party == tenure.party && last->to == tenure.from)
		last->to = tenure.to;
	else if (++window->tenures <= MOST_TENURES)
		*APPEND(window->timeline, struct tenure) = tenure;
}

static struct place place_of(struct walk *walk, const struct clue *clue)
{
	const char *event = clue->record->event->bare;

	switch (clue->kind) {
	case CLUE_FUNCTION:
	case CLUE_GRAPH_ENTRY:
		return (struct place){ clue->call.function, real_function(clue->call.caller) };
	case CLUE_GRAPH_EXIT:
		return (struct place){ "return", clue->call.function };
	case CLUE_STACK:
		return (struct place){ "stack trace" };
	case CLUE_MARKER:
		return (struct place){ "marker" };
	case CLUE_INTERRUPT_ENTRY:
		return (struct place){ event, clue->interrupt == &clue->family->party
			                              ? NULL
			                              : clue->interrupt->name };
	case CLUE_SWITCH:
	case CLUE_WAKING:
	case CLUE_WAKEUP:
	case CLUE_MIGRATION:
		return (struct place){ event, trace_intern(walk->file, clue->task.name) };
	default:
		return (struct place){ event };
	}
}

static void step_to(struct walk *walk, struct place place, const char *task, int64_t time)
{
	struct step *step = &walk->step;

	step->to = place;
	step->task = task ?: step->task;
	step->length = time - step->start;
	if (step->from.name && step->length > 0 && ranking_wants(&walk->window->steps, step->length) &&
	    is_whole(walk->lossy, (int)walk->window->cpu, step->start, time))
		ranking_add(&walk->window->steps, step->length, g_memdup2(step, sizeof(*step)));
	*step = (struct step){ .from = place, .task = step->task, .start = time };
}

static void take_clue(void *context, const struct clue *clue)
{
	struct walk *walk = context;
	const struct window *window = walk->window;
	/* A wakeup tracer's own records begin on the waker's CPU, and follow the task. */
	bool follows = window->kind == WINDOW_WAKEUP && clue->kind != CLUE_GAP &&
	               clue->record->kind != RECORD_EVENT && clue->kind != CLUE_MARKER;

	scheduler_take(walk->scheduler, clue);
	if (clue->kind == CLUE_GAP || clue->time < window->start || (clue->cpu != window->cpu && !follows))
		return;
	/* Text prints the record of a function at address 0 as a bare "0". */
	if (strcmp(clue->record->event->bare, "unknown") == 0 ||
	    (clue->kind == CLUE_FUNCTION && !real_function(clue->call.function)))
		return;
	step_to(walk, place_of(walk, clue), trace_task(walk->file, clue->record), clue->time);
	if (clue->kind == CLUE_SWITCH)
		walk->step.task = trace_intern(walk->file, clue->task.name);
}

bool describe_window(struct window *window, const struct ground *ground, struct decoder *decoder,
                     struct scheduler *scheduler, GError **error)
{
	static const struct cover no_gaps;
	bool own_ring = is_tracers_maximum(window);
	struct ground local = *ground;
	struct walk walk = { window, decoder->file, scheduler, own_ring ? &no_gaps : &ground->lossy };

	if (window->start == UNKNOWN)
		return true;
	/* A tracer's own samples keep a capture from being proven, so only loss hides what ran. */
	local.trusted = walk.lossy;
	if (!own_ring)
		walk.step = (struct step){ .from = { window->began_in ?: "start" }, .start = window->start };
	scheduler_init(scheduler, &local, decoder, 1, 0);
	scheduler->observe = take_tenure;
	scheduler->context = window;
	if (!read_clues(decoder, (struct range){ window->start - LEAD_IN, window->end }, take_clue, &walk,
	                error))
		return false;
	scheduler_finish(scheduler, window->end);
	scheduler->ground = ground;
	if (!own_ring)
		step_to(&walk, (struct place){ window->ended_in ?: "end" }, NULL, window->end);
	ranking_trim(&window->steps);
	return true;
}
