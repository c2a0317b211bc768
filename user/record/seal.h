/* Turns a capture's spools and evidence into a finished bundle. */
#pragma once

#include "evidence/bundle.h"

/* Sets aside the space that sealing needs, in case the disk fills meanwhile. */
void reserve_space(const struct bundle *bundle, const struct evidence *evidence);
void release_space(const struct bundle *bundle);

/* If it fails, the bundle stays as a dead recorder would have left it. */
bool seal_bundle(const struct bundle *bundle, struct evidence *evidence, char *task_names, GError **error);
