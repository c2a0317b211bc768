#include "render/checkup.h"

#include "render/json.h"
#include "render/terminal.h"

void render_checkup_json(FILE *out, const struct checkup *checkup)
{
	json_t *features = json_array(), *leftovers = checkup->leftovers ? json_array() : json_null();

	EACH (struct feature, feature, checkup->features)
		json_array_append_new(features,
		                      json_pack("{ss so so}", "name", feature->name, "available",
		                                feature->availability == UNDETERMINED
		                                        ? json_null()
		                                        : json_boolean(feature->availability == AVAILABLE),
		                                "detail", text_json(feature->detail)));
	for (char **name = checkup->leftovers; name && *name; name++)
		json_array_append_new(leftovers, text_json(*name));
	render_document_json(out, json_pack("{so so}", "features", features, "leftovers", leftovers),
	                     checkup->findings);
}

void render_checkup(FILE *out, const struct checkup *checkup)
{
	static const char *const words[] = { [AVAILABLE] = "ok", [UNAVAILABLE] = "no", [UNDETERMINED] = "?" };
	static const enum colour colours[] = {
		[AVAILABLE] = GREEN, [UNAVAILABLE] = RED, [UNDETERMINED] = YELLOW
	};
	struct terminal terminal = terminal_for(out);

	EACH (struct feature, feature, checkup->features) {
		say(terminal, colours[feature->availability], "%-3s", words[feature->availability]);
		say(terminal, PLAIN, " %-12s %s", feature->name, feature->detail);
		newline(terminal);
	}
	if (checkup->leftovers && *checkup->leftovers) {
		g_autofree char *names = g_strjoinv(" ", checkup->leftovers);

		say(terminal, PLAIN, "    %-12s %s", "leftovers", names);
		newline(terminal);
	}
	render_findings(terminal, checkup->findings);
}
