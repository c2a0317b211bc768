/* Finds out, by trying, where this kernel can switch a task out between a tracepoint's probes. */
#pragma once

#include "base/base.h"

struct preemption {
	bool anywhere;    /* in any tracepoint that is reached with preemption on */
	bool in_syscalls; /* in sys_enter and sys_exit, whose probes may sleep */
};

bool probe_preemption(struct preemption *preemption, GError **error);
