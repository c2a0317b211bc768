/*
 * Shows a capture's gaps to trace-cmd and KernelShark. The ring marks only what it overwrote, so a marker at
 * each end of every gap goes into an instance of its own. tracewitness never reads them.
 */
#pragma once

#include "trace/dat_header.h"

/* No real task has it. KernelShark draws it as running for the length of the gap. */
#define GAP_PID 4194305
#define GAP_TASK_NAME G_STRINGIFY(GAP_PID) " GAP\n"

/* From the counters alone, with no false "no". */
bool may_have_gaps(const struct evidence *evidence);
/*
 * Judges the trace, which is whole and ends at *size, and appends the marks. Returns their extents, or NULL.
 */
GArray *append_gap_marks(int trace, int64_t *size, const struct evidence *evidence);
