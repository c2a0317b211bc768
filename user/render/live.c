#include "render/live.h"

#include <sys/ioctl.h>

#include "base/text.h"
#include "render/json.h"
#include "render/plot.h"

#define FILL_WIDTH 20
#define USUAL_ROWS 24

static char *wall_time(const char *format)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();

	return format ? g_date_time_format(now, format) : g_date_time_format_iso8601(now);
}

void erase_live_table(const struct live *live)
{
	if (live->style == LIVE_TABLE)
		fputs("\033[J", live->terminal.out);
}

static void put_json(const struct live *live, const char *type, json_t *fields)
{
	g_autofree char *time = wall_time(NULL);
	g_autoptr(json_t) line = json_pack("{ss ss}", "type", type, "time", time);

	json_object_update_new(line, fields);
	json_dumpf(line, live->terminal.out, JSON_COMPACT | JSON_ENSURE_ASCII);
	newline(live->terminal);
}

static void begin_line(const struct live *live)
{
	g_autofree char *time = wall_time("%T");

	erase_live_table(live);
	say(live->terminal, DIM, "%s ", time);
}

static void say_state(struct terminal terminal, const struct vitals *vitals)
{
	say(terminal, PLAIN, "%s%s: ", *vitals->instance ? "instance " : "the top level", vitals->instance);
	if (!vitals->exists)
		say(terminal, YELLOW, "waiting for it to be created");
	else
		say(terminal, PLAIN, "tracing is %s, %s event%s enabled, %s consumer%s",
		    vitals->on ? "on" : "off", grouped(vitals->events).text, plural(vitals->events),
		    grouped(vitals->consumers).text, plural(vitals->consumers));
}

void render_live_start(const struct live *live, const struct vitals *vitals)
{
	if (live->style == LIVE_JSON) {
		put_json(live, "start",
		         json_pack("{so sb sb sI sI}", "instance", text_json(vitals->instance), "exists",
		                   vitals->exists, "tracing_on", vitals->on, "events",
		                   (json_int_t)vitals->events, "consumers", (json_int_t)vitals->consumers));
	} else {
		begin_line(live);
		say(live->terminal, PLAIN, "watching ");
		say_state(live->terminal, vitals);
		newline(live->terminal);
	}
	fflush(live->terminal.out);
}

void render_live_change(const struct live *live, const struct change *change)
{
	if (live->style == LIVE_JSON) {
		put_json(live, "change", change_json(NULL, change));
	} else {
		begin_line(live);
		say(live->terminal, PLAIN, "%s was %s%s%s", change->file, change->action,
		    change->by ? " by " : "", change->by ?: "");
		newline(live->terminal);
	}
	fflush(live->terminal.out);
}

static double fill_of(const struct pulse *pulse)
{
	return MIN((double)pulse->room.used / (double)MAX(pulse->room.size, 1), 1);
}

static void render_turn(const struct live *live, const struct pulse *pulse)
{
	if (live->style == LIVE_JSON) {
		json_t *causes = json_object();

		for (int cause = 0; cause < CAUSES; cause++)
			json_object_set_new(causes, cause_name(cause), count_json(pulse->lost[cause]));
		put_json(live, "loss",
		         json_pack("{sI sb sI so sf sf}", "cpu", (json_int_t)pulse->cpu, "losing",
		                   pulse->losing, "lost", (json_int_t)pulse_lost(pulse), "causes", causes,
		                   "rate_per_s", pulse->rate, "ring_fill", fill_of(pulse)));
		return;
	}
	begin_line(live);
	say(live->terminal, pulse->losing ? RED : PLAIN, "CPU %" PRId64 " %s", pulse->cpu,
	    pulse->losing ? "is losing records" : "has stopped losing records");
	for (int cause = 0, shown = 0; cause < CAUSES; cause++)
		if (pulse->lost[cause])
			say(live->terminal, PLAIN, "%s%s %s", shown++ ? ", " : "; so far ",
			    grouped(pulse->lost[cause]).text, cause_name(cause));
	newline(live->terminal);
}

static void render_row(struct terminal terminal, const struct pulse *pulse)
{
	const char *until_full = pulse->until_full_ns == UNKNOWN ? "-" : !pulse->until_full_ns ? "now" : NULL;

	say(terminal, PLAIN, "%4" PRId64 " %12s  ", pulse->cpu, grouped((int64_t)pulse->rate).text);
	plot_bar(terminal, pulse->losing ? RED : GREEN, fill_of(pulse), 1, FILL_WIDTH);
	say(terminal, PLAIN, " %3.0f%% %10s", 100 * fill_of(pulse),
	    until_full ?: duration_phrase(pulse->until_full_ns).text);
	say(terminal, pulse_lost(pulse) ? RED : PLAIN, " %15s", grouped(pulse_lost(pulse)).text);
	newline(terminal);
}

static int by_trouble(const void *a, const void *b)
{
	const struct pulse *left = a, *right = b;

	if (pulse_lost(left) != pulse_lost(right))
		return pulse_lost(left) < pulse_lost(right) ? 1 : -1;
	return ORDER(right->rate, left->rate);
}

/* The cursor goes back to the table's top, so whatever is printed next takes its place. */
static void render_table(const struct live *live, const struct vitals *vitals)
{
	struct terminal terminal = live->terminal;
	g_autoptr(GArray) cpus = g_array_copy(vitals->cpus);
	struct winsize size = { 0 };

	ioctl(fileno(terminal.out), TIOCGWINSZ, &size);

	size_t shown = MIN(cpus->len, (size_t)MAX((size.ws_row ?: USUAL_ROWS) - 4, 1));

	if (shown < cpus->len)
		g_array_sort(cpus, by_trouble);
	erase_live_table(live);
	fputs("\033[?7l", terminal.out); /* a line that wrapped would spoil the count */
	say(terminal, DIM, "%s, ", duration_phrase(vitals->elapsed_ns).text);
	say_state(terminal, vitals);
	newline(terminal);
	say(terminal, BOLD, "%4s %12s  %-*s %4s %10s %15s", "CPU", "events/s", FILL_WIDTH, "ring", "full",
	    "wraps in", "lost");
	newline(terminal);
	for (size_t i = 0; i < shown; i++)
		render_row(terminal, AT(cpus, struct pulse, i));
	fprintf(terminal.out, "\033[?7h\033[%zuA", shown + 2);
}

void render_live_vitals(const struct live *live, const struct vitals *vitals)
{
	EACH (struct pulse, pulse, vitals->cpus)
		if (pulse->turned)
			render_turn(live, pulse);
	if (live->style == LIVE_TABLE)
		render_table(live, vitals);
	fflush(live->terminal.out);
}
