/* Joins the CPUs' spools into one trace.dat. */
#pragma once

#include "evidence/bundle.h"
#include "trace/dat_header.h"

/*
 * Needs the checkpoints, and adds the trimmed counts to the evidence. A CPU whose records do not all fit gets
 * an error, and the file stays readable. With `consume`, the spools give up their space as they are copied.
 */
bool assemble_trace(const struct bundle *bundle, struct evidence *evidence,
                    const struct trace_symbols *symbols, int output, bool consume, GError **error);
