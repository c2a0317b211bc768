/* What an event's filter file shows. */
#pragma once

#include "base/base.h"

enum filter_state {
	FILTER_ABSENT,
	FILTER_INSTALLED,
	FILTER_FAILED
};

struct kernel_filter {
	enum filter_state state;
	char *expression, *complaint;
	size_t position; /* of the complaint */
};

#define auto_kernel_filter __attribute__((cleanup(kernel_filter_clear))) struct kernel_filter

/* `shown` is the text of a filter file, or NULL. */
struct kernel_filter parse_kernel_filter(const char *shown);
void kernel_filter_clear(struct kernel_filter *filter);
