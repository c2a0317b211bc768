/* The one path from a stored bundle, or anybody's trace file, to a report. */
#pragma once

#include "evidence/bundle.h"
#include "judge/judge.h"
#include "trace/reader.h"

/* Each text but `path` may be NULL. */
struct examine_request {
	const char *path;      /* a bundle, a file, or "-" */
	const char *from, *to; /* times as the trace prints them */
	const char *trace;     /* the file that another recorder saved, for a bundle from `watch` */
	const char *instance;  /* the one to read, of a file that has several */
	bool report_only;      /* the caller will not read the records */
	progress_function *progress;
};

/*
 * A file with no bundle gets a report too, with report.file set, and evidence that holds only its clock,
 * events and CPUs. There `retained` labels a stretch in which the file betrays no loss; nothing proves it
 * whole. If the file is not `timed`, the window is UNKNOWN and there are no intervals.
 */
struct examination {
	struct evidence evidence;
	struct report report;
	struct trace_file *file; /* NULL if a bundle has no records that can be read */
	struct range range;      /* what --from and --to select; the file's cursors give every record */
};

#define auto_examination __attribute__((cleanup(examination_clear))) struct examination

/*
 * The examination starts zeroed, must not move, and needs clearing even after a failure. A bundle whose
 * recorder died gets its trace.dat here.
 */
bool examine(const struct examine_request *request, struct examination *examination, GError **error);
/* The same for a bundle that is open already; request->path is not used. */
bool examine_open_bundle(const struct bundle *bundle, const struct examine_request *request,
                         struct examination *examination, GError **error);
void examination_clear(struct examination *examination);

/*
 * The request's --from and --to, even where they reach past the window. Fails if they select nothing of it.
 */
bool asked_range(const struct report *report, const struct examine_request *request, struct range *range,
                 GError **error);
