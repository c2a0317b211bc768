#include "filter/readback.h"

#include <string.h>

struct kernel_filter parse_kernel_filter(const char *shown)
{
	g_autofree char *text = shown ? g_strstrip(g_strdup(shown)) : NULL;
	g_autoptr(GRegex) failure = NULL;
	g_autoptr(GMatchInfo) match = NULL;

	if (!text || !*text || strcmp(text, "none") == 0)
		return (struct kernel_filter){ FILTER_ABSENT };
	failure = g_regex_new("\\A(.*?)\\n(?:( *)\\^\\nparse_error: ([^\\n]*)|(Error: \\(-?\\d+\\)))\\z",
	                      G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
	if (!g_regex_match(failure, text, 0, &match))
		return (struct kernel_filter){ FILTER_INSTALLED, g_steal_pointer(&text) };

	g_autofree char *indent = g_match_info_fetch(match, 2);

	return (struct kernel_filter){ FILTER_FAILED, g_match_info_fetch(match, 1),
		                       g_match_info_fetch(match, g_match_info_get_match_count(match) - 1),
		                       strlen(indent) };
}

void kernel_filter_clear(struct kernel_filter *filter)
{
	g_clear_pointer(&filter->expression, g_free);
	g_clear_pointer(&filter->complaint, g_free);
}
