#include "explain/rules.h"

#include <string.h>

#include "judge/rerun.h"

#define CALL_ENTRY "sys_enter_"
#define MOST_CALLS 2000

static const struct preset {
	const char *name, *begin, *end, *key, *cancel;
} presets[] = {
	{ "block", "block:block_rq_issue", "block:block_rq_complete", "dev,sector",
	  "block:block_rq_requeue" },
	{ "irq", "irq:irq_handler_entry", "irq:irq_handler_exit", "common_cpu,irq" },
	{ "softirq", "irq:softirq_entry", "irq:softirq_exit", "common_cpu,vec" },
	/* A work item may be freed, and its address used again, while it still runs. */
	{ "workqueue", "workqueue:workqueue_execute_start", "workqueue:workqueue_execute_end",
	  "common_pid,work" },
	{ "syscall", "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "common_pid" },
};

static const struct preset *const system_calls = &presets[G_N_ELEMENTS(presets) - 1];

static const struct preset *preset_for(const struct pair_request *request)
{
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
		if (request->preset ? strcmp(request->preset, presets[i].name) == 0
		                    : event_name_is(presets[i].begin, request->begin) &&
		                              event_name_is(presets[i].end, request->end))
			return &presets[i];
	return !request->preset && g_str_has_prefix(bare_name(request->begin), CALL_ENTRY) &&
	                       g_str_has_prefix(bare_name(request->end), "sys_exit_")
	               ? system_calls
	               : NULL;
}

static void key_clear(struct pair_key *key)
{
	for (size_t i = 0; i < key->count; i++) {
		g_free(key->begin[i]);
		g_free(key->end[i]);
	}
	key->count = 0;
}

static bool parse_key(const char *text, const struct preset *preset, struct pair_key *key, GError **error)
{
	g_auto(GStrv) fields = g_strsplit(text, ",", 0);

	if (!*fields || g_strv_length(fields) > MOST_KEY_FIELDS)
		return fail(error, "--key takes one to four fields, such as dev,sector");
	key->proven = true;
	for (char **field = fields; *field; field++, key->count++) {
		g_auto(GStrv) names = g_strsplit(*field, "=", 2);

		if (!g_regex_match_simple("^ *\\w+ *(= *\\w+ *)?$", *field, G_REGEX_RAW, 0))
			return fail(error,
			            "\"%s\" in --key is no field; give FIELD, or FIELD=FIELD where the two "
			            "events name it differently",
			            *field);

		const char *begin = key->begin[key->count] = g_strdup(g_strstrip(names[0]));
		const char *end = key->end[key->count] = g_strdup(g_strstrip(names[names[1] != NULL]));
		g_auto(GStrv) known = g_strsplit(preset ? preset->key : "", ",", 0);
		bool same = strcmp(begin, end) == 0;

		key->per_cpu |= same && strcmp(begin, "common_cpu") == 0;
		key->per_task |= same && strcmp(begin, "common_pid") == 0;
		key->proven &= same && g_strv_contains((const char *const *)known, begin);
	}
	return true;
}

bool check_pair_request(const struct pair_request *request, GError **error)
{
	const struct preset *preset = preset_for(request);
	__attribute__((cleanup(key_clear))) struct pair_key key = { 0 };

	if (request->preset && !preset)
		return fail(error, "there is no preset \"%s\"; give " PRESET_NAMES, request->preset);
	if (!preset && !request->key)
		return fail(
			error,
			"give --key the fields that tell which %s belongs to which %s, such as common_pid",
			request->end, request->begin);
	if (!request->preset && (event_name_is(request->begin, request->end)))
		return fail(error, "--pair takes two different events");
	return !request->key || parse_key(request->key, preset, &key, error);
}

static bool add_rule(const struct report *report, struct pair_rules *rules, const char *begin,
                     const char *end, GError **error)
{
	struct pair_rule *rule = APPEND(rules->rules, struct pair_rule);

	return find_subject(report, begin, ANY_CPUS, &rule->begin, error) &&
	       find_subject(report, end, ANY_CPUS, &rule->end, error);
}

/* Where raw_syscalls was not recorded, each of syscalls:* is a pair of its own. */
static bool add_each_call(const struct report *report, struct pair_rules *rules, GError **error)
{
	static const char *const never_return[] = { "exit", "exit_group", "rt_sigreturn", NULL };

	EACH (struct event_facts, event, report->evidence->manifest.events) {
		const char *bare = bare_name(event->name);

		if (!g_str_has_prefix(bare, CALL_ENTRY) ||
		    g_strv_contains(never_return, bare + strlen(CALL_ENTRY)))
			continue;
		if (length(rules->rules) == MOST_CALLS)
			return fail(error, "the trace has more than the limit of 2,000 system calls; name "
			                   "one with --pair");

		g_autofree char *end = g_strconcat("syscalls:sys_exit_", bare + strlen(CALL_ENTRY), NULL);

		if (!add_rule(report, rules, event->name, g_string_chunk_insert(rules->names, end), error))
			return false;
	}
	return true;
}

bool find_pair_rules(const struct report *report, const struct pair_request *request,
                     struct pair_rules *rules, GError **error)
{
	const struct preset *preset = preset_for(request);
	const char *begin = request->preset ? preset->begin : request->begin,
		   *end = request->preset ? preset->end : request->end;

	rules->names = g_string_chunk_new(KB);
	if (!parse_key(request->key ?: preset->key, preset, &rules->key, error) ||
	    !add_rule(report, rules, begin, end, error))
		return false;
	LAST(rules->rules, struct pair_rule)->cancel = preset ? preset->cancel : NULL;
	if (LAST(rules->rules, struct pair_rule)->begin.facts)
		return true;
	g_array_set_size(rules->rules, 0);
	if (request->preset && preset == system_calls && !add_each_call(report, rules, error))
		return false;
	if (rules->rules->len)
		return true;

	g_autofree char *suggestion = suggest_events(report, begin);
	g_autofree char *command = command_to_record_events(
		(const char *[]){ begin, end, preset ? preset->cancel : NULL, NULL }, UNKNOWN);

	return fail(error, "%s %s, so there is nothing to pair.%s\nTo record it: %s", begin,
	            report->file ? "has no record in the file" : "was not enabled", suggestion, command);
}

void pair_rules_clear(struct pair_rules *rules)
{
	key_clear(&rules->key);
	g_clear_pointer(&rules->rules, g_array_unref);
	g_clear_pointer(&rules->names, g_string_chunk_free);
}
