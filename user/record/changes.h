/* Notices what other processes do to our instance. The counts prove a loss; this only names its cause. */
#pragma once

#include "capture/notices.h"
#include "evidence/evidence.h"

struct changes {
	struct notices notices;
	struct tracefs_instance *instance;
	size_t searches;
};

void changes_watch(struct changes *changes, struct tracefs_instance *instance,
                   const struct evidence *evidence);
void changes_note(struct changes *changes, struct evidence *evidence, int64_t time);
