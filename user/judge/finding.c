#include "judge/finding.h"

struct finding *add_finding(GArray **findings, const char *code, enum severity severity, const char *format,
                            ...)
{
	struct finding *finding = APPEND(*findings, struct finding);
	va_list arguments;

	va_start(arguments, format);
	*finding =
		(struct finding){ code,        severity, UNKNOWN, NULL, g_strdup_vprintf(format, arguments),
		                  g_strdup("") };
	va_end(arguments);
	return finding;
}

struct finding *advise(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_free(finding->advice);
	finding->advice = g_strdup_vprintf(format, arguments);
	va_end(arguments);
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
