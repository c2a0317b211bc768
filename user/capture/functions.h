/* The functions that a tracer is to trace. */
#pragma once

#include "capture/plan.h"
#include "capture/tracefs.h"
#include "evidence/evidence.h"

/* ftrace skips a name that it does not know, and with no name left it traces the whole kernel. */
bool check_functions(const struct plan *plan, GError **error);
bool install_functions(struct tracefs_instance *instance, const struct plan *plan, GError **error);
/* An event for each function that the witness can count, and one for all the others. */
void add_function_events(struct tracefs_instance *instance, const struct plan *plan,
                         struct manifest *manifest);
/* `kind` names the ftrace:* records that it stands for. */
struct event_facts *add_tracer_event(struct manifest *manifest, const char *name, const char *kind);
