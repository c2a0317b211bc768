/* Reads every record of a bundle's trace, the CPUs side by side, into a census. */
#pragma once

#include "judge/census.h"
#include "trace/reader.h"

void scan_trace(struct trace_file *file, const struct evidence *evidence, struct census *census);
