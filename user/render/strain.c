#include "render/strain.h"

#include "render/json.h"
#include "render/sheet.h"

static double total(const struct strain *strain)
{
	return strain->ftrace + strain->witness + strain->recorder;
}

char *describe_cost(const struct report *report)
{
	const struct strain *strain = &report->strain;

	if (!strain->has_cost)
		return NULL;
	return g_strdup_printf(
		"Recording took roughly %s of one CPU: ftrace %s, the witness %s, the recorder %s.",
		percent_phrase(total(strain)).text, percent_phrase(strain->ftrace).text,
		percent_phrase(strain->witness).text, percent_phrase(strain->recorder).text);
}

void render_cost(struct terminal terminal, const struct report *report)
{
	g_autofree char *cost = describe_cost(report);

	if (cost) {
		say(terminal, PLAIN, "%s", cost);
		newline(terminal);
	}
}

json_t *cost_json(const struct report *report)
{
	const struct strain *strain = &report->strain;

	if (!strain->has_cost)
		return json_null();
	return json_pack("{so so so so}", "cpu_fraction", real_json(total(strain)), "ftrace",
	                 real_json(strain->ftrace), "witness", real_json(strain->witness), "recorder",
	                 real_json(strain->recorder));
}

json_t *qualification_json(const struct report *report)
{
	const struct strain *strain = &report->strain;
	bool known = strain->compliance != COMPLIANCE_UNKNOWN;

	if (!report->evidence->qualification.mode)
		return json_null();

	json_t *json = to_json(&qualification_shape, &report->evidence->qualification);

	json_object_set_new(json, "within",
	                    known ? json_boolean(strain->compliance == COMPLIANCE_WITHIN) : json_null());
	json_object_set_new(json, "peak_rate_per_s", count_json(known ? strain->peak_rate : UNKNOWN));
	return json;
}
