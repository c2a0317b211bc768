/* Judges the evidence of `watch`, alone or together with the file that the capture's owner saved. */
#pragma once

#include "examine/examine.h"

/* `evidence` is the examination's, whose range is set. A file from another capture is refused. */
bool examine_watch(const struct evidence *evidence, const struct examine_request *request,
                   struct examination *examination, GError **error);
