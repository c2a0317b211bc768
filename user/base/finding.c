#include "base/finding.h"

struct finding *add_finding(GArray **findings, const char *code, enum severity severity, const char *format,
                            ...)
{
	struct finding *finding = APPEND(*findings, struct finding);

	*finding = (struct finding){ code, severity, UNKNOWN, NULL, FORMATTED(format), g_strdup("") };
	return finding;
}

struct finding *advise(struct finding *finding, const char *format, ...)
{
	g_free(finding->advice);
	finding->advice = FORMATTED(format);
	return finding;
}

bool any_error(const GArray *findings)
{
	EACH (struct finding, finding, findings)
		if (finding->severity == SEVERITY_ERROR)
			return true;
	return false;
}

void findings_clear(GArray **findings)
{
	EACH (struct finding, finding, *findings) {
		g_free(finding->event);
		g_free(finding->message);
		g_free(finding->advice);
	}
	g_clear_pointer(findings, g_array_unref);
}

const char *severity_name(enum severity severity)
{
	return (const char *[]){ "error", "warning", "note" }[severity];
}

static int by_severity(const void *a, const void *b)
{
	return (int)((const struct finding *)a)->severity - (int)((const struct finding *)b)->severity;
}

void sort_findings(GArray *findings)
{
	if (findings)
		g_array_sort(findings, by_severity);
}
