/* The report of `filters`. */
#pragma once

#include <stdio.h>

#include "analysis/audit.h"

void render_audit(FILE *out, const struct audit *audit);
void render_audit_json(FILE *out, const struct audit *audit);
