/* What `watch` shows while it runs. */
#pragma once

#include "analysis/vitals.h"
#include "render/terminal.h"

enum live_style {
	LIVE_TABLE, /* redrawn below whatever else is printed */
	LIVE_LINES,
	LIVE_JSON
};

struct live {
	struct terminal terminal;
	enum live_style style;
};

void render_live_start(const struct live *live, const struct vitals *vitals);
void render_live_change(const struct live *live, const struct change *change);
void render_live_vitals(const struct live *live, const struct vitals *vitals);
void erase_live_table(const struct live *live);
