#include "explain/matcher.h"

#include <string.h>
#include <xxhash.h>

#include "base/text.h"

/* The calls that never return. */
static const struct exit_calls {
	const char *machine;
	int64_t thread, group;
} exit_calls[] = { { "x86_64", 60, 231 }, { "aarch64", 93, 94 } };

struct role {
	enum {
		NO_ROLE,
		BEGINS,
		ENDS,
		CANCELS
	} part;
	uint32_t rule;
	const struct trace_field *fields[MOST_KEY_FIELDS];
	const struct trace_field *call; /* the number of a raw system call */
	const struct exit_calls *exits;
	int sector; /* which field is a block request's, or -1 */
};

static bool is_balanced(const struct subject *subject)
{
	return subject->facts && !subject->sum.missing && !subject->sum.uncertain && !subject->sum.surplus;
}

bool may_hide(const struct report *report, const struct pair_rule *rule, const struct interval *interval)
{
	if (interval->label == LABEL_RETAINED || (is_balanced(&rule->begin) && is_balanced(&rule->end)))
		return false;
	if (interval->label == LABEL_UNQUALIFIED || interval->records || report->file ||
	    evidence_is_watched(report->evidence))
		return true;
	EACH (struct event_count, count, interval->missing)
		if ((rule->begin.facts && count->event == rule->begin.sum.event) ||
		    (rule->end.facts && count->event == rule->end.sum.event))
			return true;
	return rule->begin.sum.uncertain || rule->end.sum.uncertain;
}

static void find_hazards(struct matcher *matcher)
{
	matcher->hazards = g_array_new(false, false, sizeof(struct range));
	EACH (struct cpu_report, cpu, matcher->report->cpus)
		EACH (struct interval, interval, cpu->intervals)
			EACH (struct pair_rule, rule,
			      interval->label == LABEL_RETAINED ? NULL : matcher->rules->rules)
				if (may_hide(matcher->report, rule, interval)) {
					*APPEND(matcher->hazards, struct range) =
						(struct range){ interval->start, interval->end };
					break;
				}
	g_array_sort(matcher->hazards, by_range_start);
}

static bool refuse_field(const struct trace_event *event, const char *name, GError **error)
{
	g_auto(GStrv) names = trace_field_names(event);
	g_autofree char *list = g_strjoinv(", ", names);

	return fail(error, "%s has no field \"%s\"; it has %s%scommon_pid and common_cpu", event->name, name,
	            list, *list ? ", " : "");
}

static bool cast(struct matcher *matcher, const struct trace_event *event, struct role role, GError **error)
{
	const struct pair_key *key = &matcher->rules->key;

	role.sector = -1;
	for (size_t i = 0; i < key->count; i++) {
		const char *name = role.part == BEGINS ? key->begin[i] : key->end[i];

		role.fields[i] = trace_field(matcher->file, event, name);
		if (!role.fields[i])
			return role.part == CANCELS || refuse_field(event, name, error);
		if (g_str_has_prefix(event->bare, "block_") && strcmp(name, "sector") == 0)
			role.sector = (int)i;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(exit_calls); i++)
		if (g_strcmp0(matcher->report->evidence->manifest.machine, exit_calls[i].machine) == 0)
			role.exits = &exit_calls[i];
	if (role.exits && trace_event_is(event, "raw_syscalls:sys_enter"))
		role.call = trace_field(matcher->file, event, "id");
	*AT(matcher->roles, struct role, event->index) = role;
	return true;
}

static bool cast_roles(struct matcher *matcher, GError **error)
{
	const GArray *rules = matcher->rules->rules;
	GPtrArray *events = matcher->file->events;

	matcher->roles = g_array_set_size(g_array_new(false, true, sizeof(struct role)), events->len);
	for (size_t i = 0; i < events->len; i++)
		for (uint32_t index = 0; index < rules->len; index++) {
			const struct pair_rule *rule = AT(rules, struct pair_rule, index);
			const struct trace_event *event = events->pdata[i];
			struct role role = { trace_event_is(event, rule->begin.name)               ? BEGINS
				             : trace_event_is(event, rule->end.name)               ? ENDS
				             : rule->cancel && trace_event_is(event, rule->cancel) ? CANCELS
				                                                                   : NO_ROLE,
				             index };

			if (role.part != NO_ROLE && !cast(matcher, event, role, error))
				return false;
		}
	return true;
}

static guint hash_key(const void *key)
{
	return (guint)XXH3_64bits(key, sizeof(struct key_value));
}

static gboolean same_key(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct key_value)) == 0;
}

bool matcher_init(struct matcher *matcher, const struct report *report, struct trace_file *file,
                  const struct pair_rules *rules, struct range range, int64_t cpu, GError **error)
{
	*matcher = (struct matcher){ report,
		                     rules,
		                     file,
		                     range,
		                     cpu,
		                     .hazard_end = INT64_MIN,
		                     .lone_end_time = -1,
		                     .orders_cpus = orders_cpus(report),
		                     .open = g_hash_table_new(hash_key, same_key),
		                     .longest = g_new(int64_t, rules->rules->len) };
	for (size_t i = 0; i < rules->rules->len; i++)
		matcher->longest[i] = UNKNOWN;
	find_hazards(matcher);
	return cast_roles(matcher, error);
}

static bool read_key(struct matcher *matcher, const struct role *role, const struct trace_record *record,
                     struct key_value *key)
{
	struct slice text;

	for (size_t i = 0; i < matcher->rules->key.count; i++) {
		if (trace_number(record, role->fields[i], &key->fields[i]))
			continue;
		if (!trace_text(record, role->fields[i], &text))
			return false;
		key->fields[i] = (intptr_t)trace_intern(matcher->file, text);
		key->texts |= 1U << i;
	}
	/* A flush has no sector: it is issued with 0, and completes with all ones. */
	if (role->sector >= 0 && key->fields[role->sector] == -1)
		key->fields[role->sector] = 0;
	return true;
}

static bool is_asked(const struct matcher *matcher, const struct trace_record *record)
{
	return record->time >= matcher->range.from && record->time <= matcher->range.to &&
	       (matcher->cpu == ANY_CPUS || record->cpu == matcher->cpu);
}

static bool begin(struct matcher *matcher, const struct role *role, const struct trace_record *record,
                  const struct key_value *key, GError **error)
{
	int64_t call;

	if (role->exits && trace_number(record, role->call, &call) &&
	    (call == role->exits->thread || call == role->exits->group))
		return true;
	if (matcher->open_count == MOST_OPEN)
		return fail(error,
		            "more than the limit of %s %s are open at once; see whether --key is right, and "
		            "the second event was recorded",
		            grouped(MOST_OPEN).text, record->event->name);

	struct opening *opening = g_new(struct opening, 1),
		       *earlier = g_hash_table_lookup(matcher->open, key);

	*opening = (struct opening){ *key,
		                     record->time,
		                     record->cpu,
		                     record->pid,
		                     trace_task(matcher->file, record),
		                     is_asked(matcher, record),
		                     earlier != NULL,
		                     record->time == matcher->lone_end_time &&
		                             record->cpu != matcher->lone_end_cpu,
		                     earlier };
	if (earlier)
		earlier->shared = true;
	g_hash_table_add(matcher->open, opening);
	matcher->open_count++;
	return true;
}

static void count_pair(struct matcher *matcher, const struct opening *opening,
                       const struct trace_record *record)
{
	struct pair_counts *counts = &matcher->counts;
	int64_t span = record->time - opening->time;

	for (; matcher->next_hazard < matcher->hazards->len &&
	       AT(matcher->hazards, struct range, matcher->next_hazard)->from < record->time;
	     matcher->next_hazard++)
		matcher->hazard_end = MAX(matcher->hazard_end,
		                          AT(matcher->hazards, struct range, matcher->next_hazard)->to);

	bool across = matcher->hazard_end > opening->time;
	bool timed = !across && span >= 0 && (matcher->orders_cpus || record->cpu == opening->cpu);

	if (timed)
		matcher->longest[opening->key.rule] = MAX(matcher->longest[opening->key.rule], span);
	counts->matched += opening->asked;
	counts->across_gaps += opening->asked && across;
	if (opening->asked && timed) {
		counts->timed++;
		counts->total += span;
		counts->longest = MAX(counts->longest, span);
	}
}

static void end(struct matcher *matcher, const struct role *role, const struct trace_record *record,
                const struct key_value *key)
{
	struct opening *opening;

	if (!g_hash_table_steal_extended(matcher->open, key, (void **)&opening, NULL)) {
		matcher->lone_end_cpu =
			record->time == matcher->lone_end_time && record->cpu != matcher->lone_end_cpu
				? -1
				: record->cpu;
		matcher->lone_end_time = record->time;
		matcher->counts.lone_ends += role->part == ENDS && is_asked(matcher, record);
		return;
	}
	if (opening->earlier)
		g_hash_table_add(matcher->open, opening->earlier);
	if (role->part == ENDS)
		count_pair(matcher, opening, record);
	else
		matcher->counts.cancelled += opening->asked;
	matcher->open_count--;
	g_free(opening);
}

bool matcher_add(struct matcher *matcher, const struct trace_record *record, GError **error)
{
	if (is_mark(record) || record->event->index >= matcher->roles->len)
		return true;

	const struct role *role = AT(matcher->roles, struct role, record->event->index);

	if (G_LIKELY(role->part == NO_ROLE))
		return true;

	struct key_value key = { .rule = role->rule };

	if (!read_key(matcher, role, record, &key))
		matcher->counts.keyless++;
	else if (role->part == BEGINS)
		return begin(matcher, role, record, &key, error);
	else
		end(matcher, role, record, &key);
	return true;
}

static int by_time(const void *a, const void *b)
{
	const struct opening *left = *(void *const *)a, *right = *(void *const *)b;

	return ORDER(left->time, right->time) ?: left->cpu - right->cpu ?: left->pid - right->pid;
}

GPtrArray *matcher_leftovers(const struct matcher *matcher)
{
	GPtrArray *leftovers = g_ptr_array_new();
	g_autofree struct opening **latest =
		(struct opening **)g_hash_table_get_keys_as_array(matcher->open, NULL);

	for (size_t i = 0; latest[i]; i++)
		for (struct opening *opening = latest[i]; opening; opening = opening->earlier)
			if (opening->asked)
				g_ptr_array_add(leftovers, opening);
	g_ptr_array_sort(leftovers, by_time);
	return leftovers;
}

void matcher_clear(struct matcher *matcher)
{
	if (!matcher->open)
		return;

	g_autofree struct opening **latest =
		(struct opening **)g_hash_table_get_keys_as_array(matcher->open, NULL);

	g_clear_pointer(&matcher->open, g_hash_table_unref);
	for (size_t i = 0; latest[i]; i++)
		for (struct opening *opening = latest[i], *earlier; opening; opening = earlier) {
			earlier = opening->earlier;
			g_free(opening);
		}
	g_clear_pointer(&matcher->roles, g_array_unref);
	g_clear_pointer(&matcher->hazards, g_array_unref);
	g_clear_pointer(&matcher->longest, g_free);
}
