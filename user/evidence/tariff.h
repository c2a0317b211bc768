/*
 * What one firing cost on the recording machine, timed just after the capture, and the recorder's own time.
 */
#pragma once

#include "base/base.h"

/* record_ns is 0 in a capture that has none. */
struct tariff {
	int64_t count_ns;   /* by the witness */
	int64_t refusal_ns; /* of a probe of ftrace's that writes no record */
	int64_t record_ns;
	int64_t recorder_cpu_ns; /* within the window */
};
