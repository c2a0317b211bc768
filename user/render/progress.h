/* A bar on standard error while a large file is read, if that is a terminal. */
#pragma once

#include "base/base.h"

/* A progress_function. */
void show_progress(int64_t done, int64_t total);
