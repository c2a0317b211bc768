/* Evidence to and from a bundle's files, with the digests that show damage. */
#pragma once

#include "evidence/bundle.h"

/* Replaces evidence.json at once. The checkpoints have a file of their own. */
bool evidence_save(const struct bundle *bundle, const struct evidence *evidence, GError **error);
/* For evidence that holds its checkpoints: replaces both files. */
bool evidence_save_whole(const struct bundle *bundle, struct evidence *evidence, GError **error);
/* Damage that still leaves something to judge goes to evidence->damage and is no failure. */
bool evidence_load(const struct bundle *bundle, struct evidence *evidence, GError **error);
bool checkpoints_load(const struct bundle *bundle, struct evidence *evidence, char **digest, GError **error);

void checkpoint_append_line(GString *lines, const struct checkpoint *checkpoint);
char *file_digest(int fd);
