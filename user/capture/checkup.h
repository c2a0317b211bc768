/* Tries what the other commands need of the kernel. */
#pragma once

#include "evidence/checkup.h"

void run_checkup(struct checkup *checkup, bool clean);
void checkup_clear(struct checkup *checkup);
