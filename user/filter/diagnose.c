#include "filter/diagnose.h"

#include <string.h>

#include "filter/compile.h"
#include "filter/lint.h"

#define EXCERPT 72

static char *advise_on_field(const struct filter *filter, const char *unknown)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GString) own = g_string_new("");

	EACH (struct event_field, field, filter->fields) {
		g_strv_builder_add(builder, field->name);
		if (!field->generic && field->offset >= 8)
			g_string_append_printf(own, "%s, ", field->name);
	}

	g_auto(GStrv) names = g_strv_builder_end(builder);
	g_autofree char *nearest = nearest_names(unknown, (const char *const *)names);

	return nearest ? g_strdup_printf("Did you mean %s?", nearest)
	               : g_strdup_printf("Its fields are %scommon_pid, COMM and CPU.", own->str);
}

bool find_misfit(const struct event_facts *event, struct filter_dialect dialect, struct misfit *misfit)
{
	auto_filter filter = { 0 };
	auto_fault fault = { 0 };

	if (parse_event_filter(&filter, event, dialect, &fault))
		return false;
	*misfit =
		(struct misfit){ fault.position, g_steal_pointer(&fault.reason),
		                 fault.unknown_field ? advise_on_field(&filter, fault.unknown_field) : NULL };
	return true;
}

void misfit_clear(struct misfit *misfit)
{
	g_clear_pointer(&misfit->reason, g_free);
	g_clear_pointer(&misfit->advice, g_free);
}

char *find_hidden_field(const struct event_facts *event, struct filter_dialect dialect)
{
	auto_filter filter = { 0 };
	auto_fault fault = { 0 };

	parse_event_filter(&filter, event, dialect, &fault);
	EACH (struct node, node, filter.nodes)
		if (node->kind == NODE_TEST && !node->field->origin.known)
			return g_strdup(node->field->name);
	return NULL;
}

char *point_at(const char *expression, size_t position)
{
	position = MIN(position, strlen(expression));

	size_t start = position > EXCERPT ? position - EXCERPT / 2 : 0;
	g_autofree char *shown = g_strndup(expression + start, EXCERPT + EXCERPT / 4);
	g_autofree char *before = g_strndup(shown, position - start);
	g_autofree char *printed = printable(before);
	g_autofree char *line = printable(shown);

	return g_strdup_printf("%s\n%*s^", line, (int)g_utf8_strlen(printed, -1), "");
}

static bool tests_thread_id(const struct filter *filter)
{
	EACH (struct node, node, filter->nodes)
		if (node->kind == NODE_TEST && node->comparison == IS_EQUAL &&
		    strcmp(node->field->name, "common_pid") == 0)
			return true;
	return false;
}

void add_filter_findings(GArray **findings, const struct event_facts *event, struct filter_dialect dialect,
                         int64_t fired, int64_t matched, enum severity suspicion)
{
	size_t first = length(*findings);
	auto_filter filter = { 0 };
	auto_fault fault = { 0 };
	bool parsed = parse_event_filter(&filter, event, dialect, &fault);
	g_autoptr(GArray) suspicions = parsed ? lint_filter(&filter, event->name, dialect) : NULL;

	EACH (struct suspicion, found, suspicions)
		advise(add_finding(findings, "filter-suspicious", suspicion,
		                   "The filter of %s cannot mean what it says: %s.", event->name,
		                   found->reason),
		       "Write: %s", found->corrected);
	if (fired > 0 && matched == 0)
		advise(add_finding(findings, "filter-matches-nothing", SEVERITY_WARNING,
		                   "%s fired %s time%s, and its filter matched none.", event->name,
		                   grouped(fired).text, plural(fired)),
		       "%s",
		       parsed && tests_thread_id(&filter)
		               ? "common_pid is a thread's ID, so it leaves out the process's other threads. "
		                 "Filter on COMM, or record with -F -c."
		               : "Record it once without the filter, to see which values occur.");
	if (fired > 0 && matched == fired)
		add_finding(findings, "filter-matches-all", SEVERITY_NOTE,
		            "%s fired %s time%s, and its filter matched every one.", event->name,
		            grouped(fired).text, plural(fired));
	for (size_t i = first; i < length(*findings); i++)
		AT(*findings, struct finding, i)->event = g_strdup(event->name);
}

void add_rejection_finding(GArray **findings, const struct event_facts *event, const char *expression,
                           struct filter_dialect dialect, const struct misfit *complaint)
{
	struct event_facts tried = *event;
	auto_misfit misfit = { 0 };

	tried.filter = (char *)expression;

	const struct misfit *fault = find_misfit(&tried, dialect, &misfit) ? &misfit : complaint;
	g_autofree char *where =
		fault ? g_strdup_printf(" (at byte %zu, %s)", fault->position + 1, fault->reason)
		      : g_strdup("");

	advise(add_finding(findings, "filter-not-installed", SEVERITY_ERROR,
	                   "%s is recorded unfiltered: the kernel rejected its filter%s.", event->name,
	                   where),
	       "%s%sA rejected filter also removes the one before it; write one that fits this event.",
	       misfit.advice ?: "", misfit.advice ? " " : "")
		->event = g_strdup(event->name);
}
