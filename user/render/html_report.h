/* The report of a capture, as parts of a page. */
#pragma once

#include "examine/examine.h"
#include "render/html.h"

/* The verdict, the timeline, the findings, the ledger, the evidence budget and the manifest. */
bool html_report(struct html_page *page, const struct examination *examination, const char *path,
                 GError **error);
/* Only the timeline, with its heading. Both read the records once, for the event rate. */
bool html_timeline(struct html_page *page, const struct examination *examination, GError **error);
