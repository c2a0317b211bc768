#include "examine/examine.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "evidence/store.h"
#include "examine/assemble.h"
#include "examine/join.h"
#include "examine/scan.h"
#include "examine/survey.h"
#include "judge/worst_case.h"
#include "trace/clock.h"

/* The spools stay, so that every later check comes to the same result. */
static int salvage_trace(const struct bundle *bundle, struct evidence *evidence, GError **error)
{
	const struct trace_symbols no_symbols = { 0 };
	g_autofree char *name = g_strdup_printf(TRACE_FILE ".%d.part", getpid());
	auto_fd file = bundle_create_file(bundle, name);

	if (file >= 0 && assemble_trace(bundle, evidence, &no_symbols, file, false, NULL) &&
	    renameat(bundle->directory, name, bundle->directory, TRACE_FILE) == 0)
		return g_steal_fd(&file);
	if (file >= 0)
		unlinkat(bundle->directory, name, 0);
	close_fd(&file);

	EACH (struct cpu_facts, cpu, evidence->cpus)
		cpu->trimmed_before = 0;
	file = open_scratch(bundle->path, error);
	return file >= 0 && assemble_trace(bundle, evidence, &no_symbols, file, false, error)
	               ? g_steal_fd(&file)
	               : -1;
}

static bool parse_range(const char *clock, const struct examine_request *request, struct range *range,
                        GError **error)
{
	int64_t unit = clock_traits(clock).nanoseconds ? NS_PER_S : 1;
	const char *rest;

	*range = WHOLE_RANGE;
	return ((!request->from || parse_decimal(request->from, unit, &range->from, &rest)) &&
	        (!request->to || parse_decimal(request->to, unit, &range->to, &rest))) ||
	       fail(error,
	            "--from and --to select nothing; give seconds as traces print them, not nanoseconds");
}

/* An end that lies outside the window means "all of it", edges included. */
static bool fit_range(const char *clock_name, struct range window, struct range *range, GError **error)
{
	struct clock_traits clock = clock_traits(clock_name);

	if (range->from == INT64_MIN && range->to == INT64_MAX)
		return true;
	if (window.from == UNKNOWN)
		return fail(error, "--from and --to select nothing; the file has no record with a time");
	if (range->from >= MIN(window.to, range->to) || range->to <= window.from)
		return fail(error, "--from and --to select nothing; the window runs from %s to %s",
		            stamp_phrase(clock, window.from).text, stamp_phrase(clock, window.to).text);
	range->from = range->from <= window.from ? INT64_MIN : range->from;
	range->to = range->to >= window.to ? INT64_MAX : range->to;
	return true;
}

static bool examine_recording(const struct bundle *bundle, const struct examine_request *request,
                              struct examination *examination, GError **error)
{
	struct evidence *evidence = &examination->evidence;
	int trace = evidence->finished ? bundle_open_file(bundle, TRACE_FILE)
	                               : salvage_trace(bundle, evidence, error);

	if (trace < 0 && (errno != ENOENT || !evidence->finished))
		return fail_errno(error, "check who owns the bundle: cannot read %s/" TRACE_FILE,
		                  bundle->path);

	g_autofree char *digest = evidence->finished ? file_digest(trace) : NULL;
	struct trace_file *file = trace_open_fd(
		trace, TRACE_FILE, &(struct trace_options){ .progress = request->progress }, NULL);
	struct census census;

	if (file && (file->is_text || file->header_cut))
		trace_close_at(&file);
	examination->file = file;
	if (file && file->capture_id != evidence->capture_id)
		return fail(error,
		            "%s/" TRACE_FILE
		            " is from another capture than the evidence beside it; restore the "
		            "file that was recorded with this bundle",
		            bundle->path);
	evidence->trace_differs = g_strcmp0(digest, evidence->trace_digest) != 0;
	census_init(&census, evidence, examination->range);
	census.cut_short = !file;
	if (file)
		scan_trace(file, evidence, &census);
	judge(evidence, &census, &examination->report);
	census_clear(&census);
	return true;
}

static bool examine_unwitnessed(const struct examine_request *request, struct examination *examination,
                                GError **error)
{
	struct trace_file *file = examination->file;
	auto_survey survey = { 0 };

	if (!parse_range(file->clock, request, &examination->range, error) ||
	    !survey_file(file, examination->range, &survey, error) ||
	    !fit_range(file->clock, survey_window(&survey), &examination->range, error))
		return false;
	survey.range = examination->range;
	judge_foreign(&survey, &examination->evidence, &examination->report);
	return true;
}

static bool examine_worst_case(const struct bundle *bundle, const struct examine_request *request,
                               struct examination *examination, GError **error)
{
	auto_evidence stored = examination->evidence;
	int trace = bundle_open_file(bundle, TRACE_FILE);
	g_autofree char *path = g_build_filename(bundle->path, TRACE_FILE, NULL);

	examination->evidence = (struct evidence){ 0 };
	if (trace < 0)
		return fail_errno(error, "copy the bundle again: cannot read %s", path);

	g_autofree char *digest = file_digest(trace);

	stored.trace_differs = g_strcmp0(digest, stored.trace_digest) != 0;
	examination->file = trace_open_fd(trace, path, NULL, error);
	if (!examination->file || !examine_unwitnessed(request, examination, error))
		return false;
	judge_worst_case(&stored, &examination->evidence, &examination->report);
	return true;
}

bool examine_open_bundle(const struct bundle *bundle, const struct examine_request *request,
                         struct examination *examination, GError **error)
{
	struct evidence *evidence = &examination->evidence;

	if (!evidence_load(bundle, evidence, error))
		return false;
	if (request->instance)
		return fail(error, "%s is a bundle, which holds one instance; leave out -B", bundle->path);
	if (request->trace && !evidence_is_watched(evidence))
		return fail(error, "%s has its own trace; --trace is for a bundle from `watch`",
		            bundle->path);
	if (evidence_is_worst_case(evidence))
		return examine_worst_case(bundle, request, examination, error);
	if (!parse_range(evidence->manifest.clock, request, &examination->range, error) ||
	    !fit_range(evidence->manifest.clock, evidence_window(evidence), &examination->range, error))
		return false;
	return evidence_is_watched(evidence) ? examine_watch(evidence, request, examination, error)
	                                     : examine_recording(bundle, request, examination, error);
}

static bool examine_file(const struct examine_request *request, struct examination *examination,
                         GError **error)
{
	const struct trace_options options = { request->instance, .one_pass = request->report_only,
		                               .progress = request->progress };

	if (request->trace)
		return fail(error, "%s is no bundle; --trace is for a bundle from `watch`", request->path);
	examination->file = trace_open(request->path, &options, error);
	return examination->file && examine_unwitnessed(request, examination, error);
}

bool examine(const struct examine_request *request, struct examination *examination, GError **error)
{
	auto_bundle bundle = BUNDLE_INIT;

	if (strcmp(request->path, "-") == 0 || !g_file_test(request->path, G_FILE_TEST_IS_DIR))
		return examine_file(request, examination, error);
	return bundle_open(&bundle, request->path, error) &&
	       examine_open_bundle(&bundle, request, examination, error);
}

void examination_clear(struct examination *examination)
{
	report_clear(&examination->report);
	evidence_clear(&examination->evidence);
	trace_close_at(&examination->file);
}

bool asked_range(const struct report *report, const struct examine_request *request, struct range *range,
                 GError **error)
{
	const char *clock = report->evidence->manifest.clock;
	struct range fitted;

	if (!parse_range(clock, request, range, error))
		return false;
	fitted = *range;
	return fit_range(clock, (struct range){ report->start, report->end }, &fitted, error);
}
