#include "render/explain.h"

#include <string.h>

#include "render/json.h"
#include "trace/clock.h"

#define MOST_SHOWN 10
#define MOST_REASONS_SHOWN 6

static const char *const answer_words[] = { "yes", "no", "?" };
static const char *const absence_words[] = { "PRESENT", "TRUSTED", "UNTRUSTED" };

static json_t *answer_json(enum answer answer)
{
	return answer == ANSWER_UNKNOWN ? json_null() : json_boolean(answer == ANSWER_YES);
}

static json_t *reasons_json(const GArray *reasons)
{
	json_t *list = json_array();

	EACH (struct reason, reason, reasons)
		json_array_append_new(list, json_pack("{ss so so}", "check", reason->check, "holds",
		                                      answer_json(reason->holds), "message",
		                                      text_json(reason->message)));
	return list;
}

static void say_reason(struct terminal terminal, const struct reason *reason)
{
	static const enum colour colours[] = { GREEN, RED, YELLOW };

	say(terminal, PLAIN, "  %-11s", reason->check);
	say(terminal, colours[reason->holds], "%-4s", answer_words[reason->holds]);
	say(terminal, PLAIN, " %s", reason->message);
	newline(terminal);
}

static char *window_words(const struct report *report)
{
	return g_strdup_printf("Window %s to %s.", stamp_phrase(report_clock(report), report->start).text,
	                       stamp_phrase(report_clock(report), report->end).text);
}

static void say_ending(struct terminal terminal, const struct report *report, const char *advice,
                       const GArray *findings)
{
	g_autofree char *window = window_words(report);

	newline(terminal);
	say(terminal, PLAIN, "%s", window);
	newline(terminal);
	render_findings(terminal, findings);
	if (advice) {
		say(terminal, BOLD, "Next:");
		say(terminal, PLAIN, " %s", advice);
		newline(terminal);
	}
}

static void put_ending(struct html_page *page, const struct report *report, const char *advice,
                       const GArray *findings)
{
	g_autofree char *window = window_words(report);

	html_paragraph(page, "%s", window);
	if (advice)
		html_paragraph(page, "Next: %s", advice);
	html_findings(page, findings);
}

void render_absence_text(struct terminal terminal, const struct absence *absence)
{
	say(terminal, absence->verdict == ABSENCE_UNTRUSTED ? YELLOW : GREEN, "%s",
	    absence_words[absence->verdict]);
	say(terminal, PLAIN, ": %s", absence->summary);
	newline(terminal);
	newline(terminal);
	EACH (struct reason, reason, absence->reasons)
		say_reason(terminal, reason);
	say_ending(terminal, absence->report, absence->advice, absence->findings);
}

void render_absence_json(FILE *out, const struct absence *absence)
{
	const struct subject *subject = &absence->question.subject;
	bool counted = subject->facts && !subject->facts->unwitnessed;

	render_document_json(
		out,
		json_pack("{ss so so so so so so so so so so}", "absence", absence_name(absence->verdict),
	                  "summary", text_json(absence->summary), "event", text_json(subject->name), "cpu",
	                  count_json(absence->question.cpu), "window", window_json(absence->report),
	                  "retained", count_json(absence->question.records), "fired",
	                  count_json(counted ? subject->sum.fired : UNKNOWN), "excluded",
	                  count_json(counted ? subject->sum.excluded : UNKNOWN), "missing",
	                  count_json(counted ? subject->sum.missing : UNKNOWN), "reasons",
	                  reasons_json(absence->reasons), "advice", text_json(absence->advice)),
		absence->findings);
}

void render_absence_html(struct html_page *page, const struct absence *absence)
{
	html_headline(page, absence->verdict == ABSENCE_UNTRUSTED ? TONE_DOUBT : TONE_GOOD,
	              absence_words[absence->verdict], "%s", absence->summary);
	HTML_TABLE(page, "Check", "Holds", "Why");
	EACH (struct reason, reason, absence->reasons)
		HTML_ROW(page, reason->check, answer_words[reason->holds], reason->message);
	put_ending(page, absence->report, absence->advice, absence->findings);
}

/* No count is this negative; an address in the kernel is. */
static bool is_address(int64_t value)
{
	return value < -MB;
}

static char *value_words(const char *name, const struct key_value *key, size_t index)
{
	int64_t value = key->fields[index];

	if (key->texts >> index & 1)
		return g_strdup((const char *)(intptr_t)value);
	if (is_address(value))
		return g_strdup_printf("0x%" PRIx64, value);
	if (strcmp(name, "dev") == 0)
		return g_strdup_printf("%" PRId64 ",%" PRId64, value >> MINOR_BITS,
		                       value % (1 << MINOR_BITS));
	return g_strdup_printf("%" PRId64, value);
}

static char *key_words(const struct pairing *pairing, const struct unmatched *unmatched)
{
	const struct pair_key *key = &pairing->rules->key;
	GString *text = g_string_new(pairing->rules->rules->len > 1 ? unmatched->rule->begin.name : "");

	for (size_t i = 0; i < key->count; i++) {
		g_autofree char *value = value_words(key->begin[i], &unmatched->opening->key, i);

		g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", key->begin[i], value);
	}
	return g_string_free(text, false);
}

static json_t *key_json(const struct pair_key *key, const struct key_value *value)
{
	json_t *json = json_object();

	for (size_t i = 0; i < key->count; i++) {
		g_autofree char *words = value->texts >> i & 1 || is_address(value->fields[i])
		                                 ? value_words(key->begin[i], value, i)
		                                 : NULL;

		json_object_set_new(json, key->begin[i],
		                    words ? text_json(words) : json_integer(value->fields[i]));
	}
	return json;
}

static const char *status_name(const struct unmatched *unmatched)
{
	return unmatched->proven ? "no-completion" : "unknown";
}

static const char *age_remark(const struct unmatched *unmatched)
{
	return (const char *[]){ "in flight", "overdue", "" }[unmatched->in_flight];
}

static enum tone tone_of(const struct pairing *pairing)
{
	EACH (struct unmatched, unmatched, pairing->unmatched)
		if (unmatched->proven && unmatched->in_flight != ANSWER_YES)
			return TONE_BAD;
	return pairing->unknown ? TONE_DOUBT : TONE_GOOD;
}

static const char *pairing_word(const struct pairing *pairing)
{
	return pairing->no_completion ? "NO COMPLETION" : pairing->unknown ? "UNKNOWN" : "MATCHED";
}

static char *pairing_sentence(const struct pairing *pairing)
{
	const struct pair_rule *rule = AT(pairing->rules->rules, struct pair_rule, 0);
	bool several = pairing->rules->rules->len > 1;
	int64_t unmatched = pairing->no_completion + pairing->unknown;
	GString *text = g_string_new("");

	g_string_append_printf(text, "%s of %s %s %s %s", grouped(pairing->counts.matched).text,
	                       grouped(pairing->counts.matched + unmatched).text,
	                       several ? "system calls" : rule->begin.name,
	                       pairing->counts.matched == 1 ? "has its" : "have their",
	                       several ? "exit" : rule->end.name);
	if (pairing->no_completion)
		g_string_append_printf(text, "; %s had not completed by the end",
		                       grouped(pairing->no_completion).text);
	if (pairing->unknown)
		g_string_append_printf(text, "; of %s it is not known", grouped(pairing->unknown).text);
	return g_string_free(g_string_append_c(text, '.'), false);
}

static char *counts_sentence(const struct pairing *pairing)
{
	const struct pair_counts *counts = &pairing->counts;
	GString *text = g_string_new("");

	if (pairing->longest != UNKNOWN)
		g_string_append_printf(text, "%s timed: mean %s, longest %s. ", grouped(counts->timed).text,
		                       duration_phrase(pairing->mean).text,
		                       duration_phrase(pairing->longest).text);
	if (counts->across_gaps)
		g_string_append_printf(text, "Matched across a gap, and so not timed: %s. ",
		                       grouped(counts->across_gaps).text);
	if (counts->cancelled)
		g_string_append_printf(text, "Requeued: %s. ", grouped(counts->cancelled).text);
	if (counts->lone_ends)
		g_string_append_printf(text, "Ends with no begin: %s.", grouped(counts->lone_ends).text);
	return g_strchomp(g_string_free(text, false));
}

/* The proven ones first, and of each kind the oldest. */
static GPtrArray *in_shown_order(const struct pairing *pairing)
{
	GPtrArray *shown = g_ptr_array_new();

	for (int proven = 1; proven >= 0; proven--)
		EACH (struct unmatched, unmatched, pairing->unmatched)
			if (unmatched->proven == proven)
				g_ptr_array_add(shown, unmatched);
	return shown;
}

static gboolean same_message(const void *a, const void *b)
{
	return strcmp(((const struct reason *)a)->message, ((const struct reason *)b)->message) == 0;
}

static GPtrArray *distinct_doubts(const struct pairing *pairing)
{
	GPtrArray *doubts = g_ptr_array_new();

	EACH (struct unmatched, unmatched, pairing->unmatched)
		EACH (struct reason, reason, unmatched->reasons)
			if (reason->holds != ANSWER_YES && doubts->len < MOST_REASONS_SHOWN &&
			    !g_ptr_array_find_with_equal_func(doubts, reason, same_message, NULL))
				g_ptr_array_add(doubts, reason);
	return doubts;
}

static void say_unmatched(struct terminal terminal, const struct pairing *pairing)
{
	g_autoptr(GPtrArray) shown = in_shown_order(pairing), doubts = distinct_doubts(pairing);
	int64_t rest = pairing->no_completion + pairing->unknown - MOST_SHOWN;

	newline(terminal);
	say(terminal, BOLD, "%-13s %16s %4s %9s %-9s  %s", "status", "time", "CPU", "age", "",
	    "task and key");
	newline(terminal);
	for (size_t i = 0; i < MIN(shown->len, MOST_SHOWN); i++) {
		const struct unmatched *unmatched = shown->pdata[i];
		const struct opening *opening = unmatched->opening;
		g_autofree char *key = key_words(pairing, unmatched);

		say(terminal, unmatched->proven ? RED : YELLOW, "%-13s", status_name(unmatched));
		say(terminal, PLAIN, " %16s %4d %9s %-9s  %s-%d %s",
		    stamp_phrase(report_clock(pairing->report), opening->time).text, opening->cpu,
		    span_phrase(report_clock(pairing->report), unmatched->age).text, age_remark(unmatched),
		    opening->task, opening->pid, key);
		newline(terminal);
	}
	if (rest > 0) {
		say(terminal, DIM, "and %s more; --json lists them", grouped(rest).text);
		newline(terminal);
	}
	if (doubts->len) {
		newline(terminal);
		say(terminal, BOLD, "Why it is not known");
		newline(terminal);
	}
	for (size_t i = 0; i < doubts->len; i++)
		say_reason(terminal, doubts->pdata[i]);
}

void render_pairing_text(struct terminal terminal, const struct pairing *pairing)
{
	static const enum colour colours[] = { [TONE_GOOD] = GREEN, [TONE_BAD] = RED, [TONE_DOUBT] = YELLOW };
	g_autofree char *sentence = pairing_sentence(pairing), *counts = counts_sentence(pairing);

	say(terminal, colours[tone_of(pairing)], "%s", pairing_word(pairing));
	say(terminal, PLAIN, ": %s", sentence);
	newline(terminal);
	if (*counts) {
		say(terminal, PLAIN, "%s", counts);
		newline(terminal);
	}
	if (pairing->unmatched)
		say_unmatched(terminal, pairing);
	say_ending(terminal, pairing->report, pairing->advice, pairing->findings);
}

static json_t *unmatched_json(const struct pairing *pairing, const struct unmatched *unmatched)
{
	const struct opening *opening = unmatched->opening;

	return json_pack("{so so so si so so ss so so so}", "event", text_json(unmatched->rule->begin.name),
	                 "key", key_json(&pairing->rules->key, &opening->key), "ts_ns",
	                 count_json(opening->time), "cpu", opening->cpu, "pid",
	                 count_json(opening->pid < 0 ? UNKNOWN : opening->pid), "task",
	                 text_json(opening->task), "status", status_name(unmatched), "age_ns",
	                 count_json(unmatched->age), "in_flight", answer_json(unmatched->in_flight),
	                 "reasons", reasons_json(unmatched->reasons));
}

void render_pairing_json(FILE *out, const struct pairing *pairing)
{
	const struct pair_counts *counts = &pairing->counts;
	json_t *list = json_array();

	EACH (struct unmatched, unmatched, pairing->unmatched)
		json_array_append_new(list, unmatched_json(pairing, unmatched));
	render_document_json(
		out,
		json_pack("{so so so so so so so so so so so so}", "matched", count_json(counts->matched),
	                  "matched_across_gaps", count_json(counts->across_gaps), "timed",
	                  count_json(counts->timed), "mean_ns", count_json(pairing->mean), "longest_ns",
	                  count_json(pairing->longest), "requeued", count_json(counts->cancelled),
	                  "ends_without_begin", count_json(counts->lone_ends), "no_completion",
	                  count_json(pairing->no_completion), "unknown", count_json(pairing->unknown),
	                  "window", window_json(pairing->report), "advice", text_json(pairing->advice),
	                  "unmatched", list),
		pairing->findings);
}

void render_pairing_html(struct html_page *page, const struct pairing *pairing)
{
	g_autofree char *sentence = pairing_sentence(pairing), *counts = counts_sentence(pairing);
	g_autoptr(GPtrArray) shown = in_shown_order(pairing), doubts = distinct_doubts(pairing);

	html_headline(page, tone_of(pairing), pairing_word(pairing), "%s", sentence);
	html_paragraph(page, "%s", counts);
	if (shown->len)
		HTML_TABLE(page, "Status", ">Time", ">CPU", ">Age", "", "Task", ">PID", "Key");
	for (size_t i = 0; i < shown->len; i++) {
		const struct unmatched *unmatched = shown->pdata[i];
		const struct opening *opening = unmatched->opening;
		g_autofree char *key = key_words(pairing, unmatched),
				*pid = g_strdup_printf("%d", opening->pid);

		HTML_ROW(page, status_name(unmatched),
		         stamp_phrase(report_clock(pairing->report), opening->time).text,
		         grouped(opening->cpu).text,
		         span_phrase(report_clock(pairing->report), unmatched->age).text,
		         age_remark(unmatched), opening->task, pid, key);
	}
	if (doubts->len)
		HTML_TABLE(page, "Check", "Why it is not known");
	for (size_t i = 0; i < doubts->len; i++)
		HTML_ROW(page, ((const struct reason *)doubts->pdata[i])->check,
		         ((const struct reason *)doubts->pdata[i])->message);
	put_ending(page, pairing->report, pairing->advice, pairing->findings);
}
