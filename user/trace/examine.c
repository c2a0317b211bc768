#include "trace/examine.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "evidence/store.h"
#include "trace/assemble.h"
#include "trace/clock.h"
#include "trace/scan.h"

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
	file = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (file < 0)
		fail_errno(error, "set TMPDIR to a folder with room: cannot salvage %s", bundle->path);
	return file >= 0 && assemble_trace(bundle, evidence, &no_symbols, file, false, error)
	               ? g_steal_fd(&file)
	               : -1;
}

/* An end that lies outside the window means "all of it", edges included. */
static bool fit_range(const struct evidence *evidence, const char *from, const char *to, struct range *range,
                      GError **error)
{
	struct clock_traits clock = clock_traits(evidence->manifest.clock);
	struct range window = evidence_window(evidence);
	int64_t unit = clock.nanoseconds ? NS_PER_S : 1;
	const char *rest;

	if ((from && !parse_decimal(from, unit, &range->from, &rest)) ||
	    (to && !parse_decimal(to, unit, &range->to, &rest)) || range->from >= MIN(window.to, range->to) ||
	    range->to <= window.from)
		return fail(error, "--from and --to select nothing; the window runs from %s to %s",
		            stamp_phrase(clock, window.from).text, stamp_phrase(clock, window.to).text);
	range->from = range->from <= window.from ? INT64_MIN : range->from;
	range->to = range->to >= window.to ? INT64_MAX : range->to;
	return true;
}

bool examine_bundle(const struct bundle *bundle, const char *from, const char *to, struct evidence *evidence,
                    struct report *report, GError **error)
{
	struct range range = WHOLE_RANGE;

	if (!evidence_load(bundle, evidence, error) || !fit_range(evidence, from, to, &range, error))
		return false;

	auto_fd trace = evidence->finished ? bundle_open_file(bundle, TRACE_FILE)
	                                   : salvage_trace(bundle, evidence, error);

	if (trace < 0 && (errno != ENOENT || !evidence->finished))
		return fail_errno(error, "check who owns the bundle: cannot read %s/" TRACE_FILE,
		                  bundle->path);

	g_autofree char *digest = evidence->finished ? file_digest(trace) : NULL;
	auto_trace_file file = trace_open_fd(g_steal_fd(&trace), TRACE_FILE, NULL, NULL);
	bool readable = file && !file->is_text && !file->header_cut;
	struct census census;

	if (readable && file->capture_id != evidence->capture_id)
		return fail(error,
		            "%s/" TRACE_FILE
		            " is from another capture than the evidence beside it; restore the "
		            "file that was recorded with this bundle",
		            bundle->path);
	evidence->trace_differs = g_strcmp0(digest, evidence->trace_digest) != 0;
	census_init(&census, evidence, range);
	census.cut_short = !readable;
	if (!census.cut_short)
		scan_trace(file, evidence, &census);
	judge(evidence, &census, report);
	census_clear(&census);
	return true;
}
