/* The report of `overhead`. docs/overhead.md describes its fields. */
#pragma once

#include "analysis/prices.h"
#include "render/sheet.h"

void render_prices(struct sheet *sheet, const struct prices *prices);
void render_prices_json(FILE *out, const struct prices *prices);
