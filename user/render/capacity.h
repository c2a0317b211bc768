/* The report of `qualify`. docs/qualify.md describes its fields. */
#pragma once

#include "analysis/capacity.h"
#include "render/sheet.h"

void render_capacity(struct sheet *sheet, const struct capacity *capacity);
void render_capacity_json(FILE *out, const struct capacity *capacity);
