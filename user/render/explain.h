/* The reports of `explain`. docs/explain.md describes the JSON. */
#pragma once

#include "explain/absence.h"
#include "explain/pairs.h"
#include "render/html.h"
#include "render/terminal.h"

void render_absence_text(struct terminal terminal, const struct absence *absence);
void render_absence_json(FILE *out, const struct absence *absence);
void render_absence_html(struct html_page *page, const struct absence *absence);

void render_pairing_text(struct terminal terminal, const struct pairing *pairing);
void render_pairing_json(FILE *out, const struct pairing *pairing);
void render_pairing_html(struct html_page *page, const struct pairing *pairing);
