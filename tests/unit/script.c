#include "unit/script.h"

#include <stdlib.h>
#include <unistd.h>

#include "render/latency.h"

#define LISTED 1000

struct script script_new(void)
{
	return (struct script){ g_string_new(""), .choice = { LISTED, -1, .stacks = true } };
}

static void forget_answer(struct script *script)
{
	g_clear_pointer(&script->report, json_decref);
	g_clear_pointer(&script->shown, free);
	g_clear_pointer(&script->folded, free);
	g_clear_pointer(&script->refusal, g_free);
}

void script_clear(struct script *script)
{
	forget_answer(script);
	g_string_free(script->text, true);
	g_clear_pointer(&script->gaps, g_array_unref);
}

void script_gap(struct script *script, int cpu, int64_t from, int64_t to, enum label label)
{
	*APPEND(script->gaps, struct script_gap) = (struct script_gap){ cpu, from, to, label };
}

void line(struct script *script, int64_t time, int cpu, int pid, const char *format, ...)
{
	int64_t stamp = EPOCH / NS_PER_US + time;
	va_list arguments;

	EACH (struct script_gap, gap, script->gaps)
		if (gap->label == LABEL_LOSSY && gap->cpu == cpu && gap->from < time && time < gap->to)
			return;
	g_string_append_printf(script->text, "  t%d-%d [%03d] d.%c2. %" PRId64 ".%06" PRId64 ": ", pid, pid,
	                       cpu, script->in_interrupt ? 'h' : '.', stamp / 1000000, stamp % 1000000);
	va_start(arguments, format);
	g_string_append_vprintf(script->text, format, arguments);
	va_end(arguments);
	g_string_append_c(script->text, '\n');
}

void switches(struct script *script, int64_t time, int cpu, int from, const char *state, int to)
{
	line(script, time, cpu, from,
	     "sched_switch: prev_comm=t%d prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=t%d "
	     "next_pid=%d "
	     "next_prio=120",
	     from, from, state, to, to);
}

void wakes(struct script *script, const char *event, int64_t time, int cpu, int waker, int pid, int target)
{
	line(script, time, cpu, waker, "sched_%s: comm=t%d pid=%d prio=120 target_cpu=%03d", event, pid, pid,
	     target);
}

void marks(struct script *script, int64_t time, int cpu, int pid, const char *name)
{
	line(script, time, cpu, pid, "tracing_mark_write: %c|%d%s%s", name ? 'B' : 'E', pid, name ? "|" : "",
	     name ?: "");
}

void enters(struct script *script, int64_t time, int cpu, int pid, const char *function, int depth)
{
	line(script, time, cpu, pid, "funcgraph_entry: func=%s depth=%d", function, depth);
}

void returns(struct script *script, int64_t time, int cpu, int pid, const char *function, int depth,
             int64_t since)
{
	line(script, time, cpu, pid,
	     "funcgraph_exit: func=%s calltime=0x%" PRIx64 " rettime=0x%" PRIx64 " overrun=0x0 depth=%d",
	     function, EPOCH + US(since), EPOCH + US(time), depth);
}

/* Only the gaps matter to the analysis, so the intervals need not tile the window. */
static void label_gaps(const struct script *script, struct report *report)
{
	EACH (struct script_gap, gap, script->gaps) {
		struct cpu_report *cpu = NULL;

		EACH (struct cpu_report, other, report->cpus)
			cpu = other->cpu == gap->cpu ? other : cpu;
		cpu = cpu ?: APPEND(report->cpus, struct cpu_report);
		cpu->cpu = gap->cpu;
		*APPEND(cpu->intervals, struct interval) =
			(struct interval){ EPOCH + US(gap->from), EPOCH + US(gap->to), gap->label };
	}
}

static void render_all(struct script *script, const struct latency *latency)
{
	char *json;
	size_t size;
	FILE *out = open_memstream(&json, &size);

	render_latency_json(out, latency, LISTED);
	fclose(out);
	script->report = json_loads(json, JSON_REJECT_DUPLICATES, NULL);
	free(json);
	expect(script->report, "the report is no JSON");
	expect_sound_latency(script->report);

	out = open_memstream(&script->shown, &size);
	render_latency(&(struct sheet){ { out } }, latency, MOST_STEPS);
	fclose(out);
	out = open_memstream(&script->folded, &size);
	render_folded(out, &latency->functions);
	fclose(out);
}

json_t *analysed_file(struct script *script, const char *path)
{
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };
	auto_latency latency = { 0 };

	forget_answer(script);
	if (examine(&(struct examine_request){ path }, &examination, &error)) {
		label_gaps(script, &examination.report);
		if (script->witnessed)
			examination.report.file = NULL;
		if (script->alter)
			script->alter(&examination);
		if (analyse_latency(&examination, script->choice, &latency, &error))
			render_all(script, &latency);
	}
	script->refusal = error ? g_strdup(error->message) : NULL;
	return script->report;
}

json_t *analysed(struct script *script)
{
	g_autofree char *path = NULL;
	auto_fd fd = g_file_open_tmp("tracewitness-script-XXXXXX", &path, NULL);

	expect(write_at(fd, script->text->str, script->text->len, 0), "cannot write %s", path);
	analysed_file(script, path);
	unlink(path);
	return script->report;
}
