#include "record/worst_case.h"

#include "capture/host.h"
#include "capture/setup.h"
#include "capture/tracer.h"
#include "evidence/store.h"
#include "trace/dat_header.h"

static bool is_stopped(void *instance)
{
	return tracefs_trace_is_on(instance) == 0;
}

/* The kernel refuses to give the maximum's ring in binary, so it is stored as text, as trace-cmd does. */
static bool save(const struct worst_case *capture, GError **error)
{
	struct evidence *evidence = capture->evidence;
	__attribute__((cleanup(dat_header_clear))) struct dat_header file =
		dat_header_new(evidence, &(struct trace_symbols){ 0 });
	g_autofree char *text = tracefs_read(capture->instance, "trace");
	auto_fd trace = bundle_create_file(capture->bundle, TRACE_FILE);

	if (!text)
		return fail_errno(error, "cannot read the tracer's result");
	dat_header_add_text(&file, evidence, text);
	if (trace < 0 || !write_at(trace, file.bytes->data, file.bytes->len, 0))
		return fail_errno(error, "free some space or choose another -o: cannot write " TRACE_FILE);
	evidence->trace_digest = file_digest(trace);
	evidence->finished = true;
	return evidence_save_whole(capture->bundle, evidence, error);
}

bool record_worst_case(const struct worst_case *capture, GError **error)
{
	const struct plan *plan = capture->plan;
	struct manifest *manifest = &capture->evidence->manifest;

	manifest->start = read_clocks(UNKNOWN);
	/* The wakeup tracers measure even while tracing is off, and such a maximum has no records. */
	if (!enable_events(capture->instance, manifest->events, error) ||
	    !tracefs_write(capture->instance, "tracing_on", "1", error) ||
	    !reset_max_latency(capture->instance, plan->tracer, error) ||
	    (plan->command && !workload_release(capture->workload, plan->command[0], error)))
		return false;
	capture->evidence->ended_by =
		g_strdup(workload_wait(capture->workload, plan, capture->signals, &manifest->command,
	                               plan->until_stopped ? is_stopped : NULL, capture->instance));
	tracefs_write(capture->instance, "tracing_on", "0", NULL);
	manifest->end = read_clocks(UNKNOWN);
	manifest->max_latency_ns = read_max_latency(capture->instance, plan->tracer);
	if (g_strcmp0(capture->evidence->ended_by, "stopped") == 0)
		workload_await(capture->workload);
	workload_stop(capture->workload, &manifest->command);
	return save(capture, error);
}
