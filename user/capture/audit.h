/* Reads or tries filters, and counts what they let through. */
#pragma once

#include "analysis/audit.h"
#include "capture/plan.h"

/* Tries the plan's filters in a scratch instance if it has any. Otherwise only reads the plan's instance. */
bool audit_filters(const struct plan *plan, struct audit *audit, GError **error);
