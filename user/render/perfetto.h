/* A trace and its gaps in the JSON trace event format, which Perfetto's viewer opens. */
#pragma once

#include "examine/examine.h"

bool save_perfetto(const struct examination *examination, const char *path, GError **error);
