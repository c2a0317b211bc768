/* The top level's settings, for a capture that borrows it. */
#pragma once

#include "base/fields.h"

/* Refuses if anybody uses it, or it holds records. Otherwise gives the writes that restore it. */
json_t *note_top_level(GError **error);
/* Stops it, and empties its lists and filters. */
void blank_top_level(void);
void restore_top_level(const json_t *writes);
