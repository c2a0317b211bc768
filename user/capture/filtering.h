/* The kernel's side of filters: installing them, reading them back, and how this kernel reads them. */
#pragma once

#include "capture/tracefs.h"
#include "evidence/evidence.h"
#include "filter/readback.h"

struct kernel_filter read_kernel_filter(struct tracefs_instance *instance, const char *event);
/* Writes the event's filter, and returns what the kernel then shows. */
struct kernel_filter try_filter(struct tracefs_instance *instance, const struct event_facts *event);

/* Both refuse unless every filter fits its event. The first only parses. */
bool check_filters(const GArray *events, GError **error);
bool install_filters(struct tracefs_instance *instance, const GArray *events, GError **error);

bool depends_on_dialect(const struct event_facts *event);
/* Tries the forms that kernels disagree on in a scratch instance, if one of these filters uses one. */
struct filter_dialect probe_dialect(const GArray *events, bool probes_fault);
