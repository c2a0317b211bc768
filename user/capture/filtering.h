/* The kernel's side of filters: installing them, reading them back, and how this kernel reads them. */
#pragma once

#include "capture/tracefs.h"
#include "evidence/evidence.h"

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
struct kernel_filter read_kernel_filter(struct tracefs_instance *instance, const char *event);
/* Writes the event's filter, and returns what the kernel then shows. */
struct kernel_filter try_filter(struct tracefs_instance *instance, const struct event_facts *event);
void kernel_filter_clear(struct kernel_filter *filter);

/* Both refuse unless every filter fits its event. The first only parses. */
bool check_filters(const GArray *events, GError **error);
bool install_filters(struct tracefs_instance *instance, const GArray *events, GError **error);

bool depends_on_dialect(const struct event_facts *event);
/* Tries the forms that kernels disagree on in a scratch instance, if one of these filters uses one. */
struct filter_dialect probe_dialect(const GArray *events, bool probes_fault);
