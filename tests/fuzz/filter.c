/*
 * Any text either parses or is pointed at. What parses compiles and runs, and the lint's corrections parse
 * too.
 */
#include <stdlib.h>
#include <string.h>

#include "filter/apply.h"
#include "filter/diagnose.h"
#include "filter/lint.h"
#include "filter/probe.h"
#include "support/filter_sample.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool parses(struct filter *filter, const char *text)
{
	static GArray *fields;
	auto_fault fault = { 0 };

	fields = fields ?: event_fields(SAMPLE_FORMAT, NULL);
	if (parse_filter(filter, text, g_array_ref(fields), 8, &fault))
		return true;
	if (fault.position > strlen(text) || !fault.reason)
		abort();
	g_free(point_at(text, fault.position));
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct filter_dialect dialect = { 8, size & 1, size & 2 };
	const struct sample sample = SAMPLE;
	g_autofree char *text = g_strndup((const char *)data, size);
	auto_filter filter = { 0 };

	probe_origin(text, "count");
	if (!parses(&filter, text))
		return 0;

	auto_program program = filter_program_new(dialect, NULL);
	g_autoptr(GArray) suspicions = lint_filter(&filter, "syscalls:sample", dialect);

	if (apply_to_record(&program, compile_filter(&program, &filter), (const uint8_t *)&sample,
	                    sizeof(sample), 3) >= FIRST_STEP)
		abort();
	EACH (struct suspicion, suspicion, suspicions) {
		auto_filter corrected = { 0 };

		if (size < LONGEST_OPERAND - 2 && !parses(&corrected, suspicion->corrected))
			abort();
	}
	return 0;
}
