/* The report of `doctor`. */
#pragma once

#include <stdio.h>

#include "evidence/checkup.h"

void render_checkup(FILE *out, const struct checkup *checkup);
void render_checkup_json(FILE *out, const struct checkup *checkup);
