/* The report of a capture, on one screen. */
#pragma once

#include "judge/judge.h"
#include "render/terminal.h"

void render_report_text(struct terminal terminal, const struct report *report, const char *path);
