#include "explain/pairs.h"

#include "judge/rerun.h"
#include "trace/clock.h"

/* The last interval that may have swallowed a begin or an end. */
struct last_loss {
	int64_t cpu;
	const struct interval *interval;
};

/* What holds for every begin of one rule, worked out when the first is left over. */
struct grounds {
	GArray *reasons;
	struct last_loss anywhere;
	GArray *by_cpu; /* struct last_loss, if the key keeps to a CPU */
};

static void ask_unfiltered(GArray **reasons, const struct matcher *matcher, const struct pair_rule *rule)
{
	const struct subject *filtered = rule->end.facts && rule->end.facts->filter ? &rule->end
	                                 : rule->begin.facts->filter                ? &rule->begin
	                                                                            : NULL;

	if (matcher->report->file)
		add_reason(reasons, "unfiltered", ANSWER_UNKNOWN,
		           "The file does not say whether a filter or a PID scope was set.");
	else if (filtered)
		add_reason(reasons, "unfiltered", ANSWER_NO, "%s had the filter %s.", filtered->name,
		           filtered->facts->filter);
	else if (has_pid_scope(matcher->report) && !matcher->rules->key.per_task && rule->end.sum.excluded)
		add_reason(reasons, "unfiltered", ANSWER_NO,
		           "The PID scope left out %s in other tasks and their interrupts.", rule->end.name);
	else
		add_reason(reasons, "unfiltered", ANSWER_YES, "Neither event had a filter.");
}

static void ask_witnessed(GArray **reasons, const struct report *report, const struct pair_rule *rule)
{
	g_autofree char *doubt = witness_doubt(report, &rule->end) ?: witness_doubt(report, &rule->begin);

	add_reason(reasons, "witnessed", doubt ? ANSWER_NO : ANSWER_YES, "%s",
	           doubt ?: "BPF counted both events.");
}

static bool clock_bears(const struct matcher *matcher)
{
	return matcher->orders_cpus || matcher->rules->key.per_cpu;
}

static void lay_grounds(const struct matcher *matcher, const struct pair_rule *rule, struct grounds *grounds)
{
	const struct report *report = matcher->report;
	g_autofree char *clock = describe_clock(report);

	ask_enabled(&grounds->reasons, report, &rule->begin);
	ask_enabled(&grounds->reasons, report, &rule->end);
	ask_unfiltered(&grounds->reasons, matcher, rule);
	if (!matcher->rules->key.per_cpu || report->file)
		ask_covered(&grounds->reasons, report, ANY_CPUS);
	ask_witnessed(&grounds->reasons, report, rule);
	if (!clock_bears(matcher))
		add_reason(&grounds->reasons, "clock", ANSWER_NO, "%s may not order events across CPUs.",
		           clock);
	EACH (struct cpu_report, cpu, report->cpus) {
		struct last_loss last = { cpu->cpu };

		EACH (struct interval, interval, cpu->intervals)
			last.interval = may_hide(report, rule, interval) ? interval : last.interval;
		if (last.interval &&
		    (!grounds->anywhere.interval || last.interval->end > grounds->anywhere.interval->end))
			grounds->anywhere = last;
		if (last.interval)
			*APPEND(grounds->by_cpu, struct last_loss) = last;
	}
}

static struct last_loss loss_after(const struct matcher *matcher, const struct grounds *grounds,
                                   const struct opening *opening)
{
	struct last_loss last = matcher->rules->key.per_cpu ? (struct last_loss){ 0 } : grounds->anywhere;

	EACH (struct last_loss, loss, matcher->rules->key.per_cpu ? grounds->by_cpu : NULL)
		last = loss->cpu == opening->cpu ? *loss : last;
	return last.interval && last.interval->end >= opening->time ? last : (struct last_loss){ 0 };
}

/* NULL if the key can be relied on. */
static const char *key_doubt(const struct matcher *matcher, const struct opening *opening)
{
	if (opening->shared)
		return "Another begin had the same key while this one was open, so an end may belong to "
		       "either.";
	if (opening->tied && !matcher->rules->key.per_cpu)
		return "An end on another CPU has the same time, and may be this one's.";
	if (matcher->counts.keyless)
		return "Some records do not show the key.";
	if (!matcher->rules->key.proven && !matcher->rules->key.per_task &&
	    matcher->counts.lone_ends > matcher->counts.matched)
		return "Most ends match no begin, so the key may change between the two.";
	return NULL;
}

static GArray *give_reasons(const struct matcher *matcher, const struct grounds *grounds,
                            const struct opening *opening)
{
	struct clock_traits clock = report_clock(matcher->report);
	struct last_loss loss = loss_after(matcher, grounds, opening);
	const char *doubt = key_doubt(matcher, opening);
	GArray *reasons = NULL;

	EACH (struct reason, reason, grounds->reasons)
		add_reason(&reasons, reason->check, reason->holds, "%s", reason->message);
	if (loss.interval)
		add_reason(&reasons, "retained",
		           loss.interval->label == LABEL_LOSSY ? ANSWER_NO : ANSWER_UNKNOWN,
		           "CPU %" PRId64 " %s records that could be of these events, between %s and %s.",
		           loss.cpu, loss.interval->label == LABEL_LOSSY ? "lost" : "may have lost",
		           stamp_phrase(clock, loss.interval->start).text,
		           stamp_phrase(clock, loss.interval->end).text);
	else if (!matcher->report->file)
		add_reason(&reasons, "retained", ANSWER_YES, "The rest of the window lost neither event.");
	add_reason(&reasons, "key-stable", doubt ? ANSWER_NO : ANSWER_YES, "%s",
	           doubt ?: "No other begin had this key meanwhile.");
	return reasons;
}

static void judge_opening(const struct matcher *matcher, const struct grounds *grounds,
                          const struct opening *opening, struct pairing *pairing)
{
	const struct report *report = matcher->report;
	bool measures = report_clock(report).nanoseconds && matcher->orders_cpus && report->end != UNKNOWN;
	int64_t longest = matcher->longest[opening->key.rule];
	struct unmatched unmatched = {
		opening, AT(matcher->rules->rules, struct pair_rule, opening->key.rule),
		all_hold(grounds->reasons) && !loss_after(matcher, grounds, opening).interval &&
			!key_doubt(matcher, opening),
		measures ? positive(report->end - opening->time) : UNKNOWN, ANSWER_UNKNOWN
	};

	if (measures && longest != UNKNOWN)
		unmatched.in_flight = unmatched.age <= longest ? ANSWER_YES : ANSWER_NO;
	pairing->in_flight += unmatched.in_flight == ANSWER_YES;
	if ((unmatched.proven ? pairing->no_completion++ : pairing->unknown++) >= MOST_LISTED)
		return;
	unmatched.reasons = give_reasons(matcher, grounds, opening);
	*APPEND(pairing->unmatched, struct unmatched) = unmatched;
}

static char *better_capture(const struct pairing *pairing)
{
	const struct pair_rule *rule = AT(pairing->rules->rules, struct pair_rule, 0);
	int64_t enough_kb = UNKNOWN;

	EACH (struct cpu_report, cpu, pairing->report->cpus)
		enough_kb = MAX(enough_kb, cpu->enough_kb);
	return command_to_record_events(
		pairing->rules->rules->len > 1
			? (const char *[]){ "raw_syscalls", NULL }
			: (const char *[]){ rule->begin.name, rule->end.name, rule->cancel, NULL },
		enough_kb);
}

static void state_clock(const struct matcher *matcher, struct pairing *pairing)
{
	g_autofree char *clock = describe_clock(matcher->report);
	bool measures = report_clock(matcher->report).nanoseconds && matcher->file->timed;

	if (measures && pairing->counts.timed) {
		pairing->longest = pairing->counts.longest;
		pairing->mean = pairing->counts.total / pairing->counts.timed;
	}
	if (!clock_bears(matcher) || !measures)
		advise(add_finding(&pairing->findings, "clock-unsuitable", SEVERITY_WARNING, "%s %s.", clock,
		                   clock_bears(matcher)
		                           ? "does not measure nanoseconds, so no length or age is given"
		                           : "may not order events across CPUs, so no pair on two CPUs is "
		                             "timed, and no begin is said to lack its end"),
		       "Record with -C mono, the default.");
}

bool explain_pairs(const struct matcher *matcher, struct pairing *pairing, GError **error)
{
	const GArray *rules = matcher->rules->rules;
	g_autoptr(GPtrArray) leftovers = matcher_leftovers(matcher);
	g_autofree struct grounds *grounds = g_new0(struct grounds, rules->len);

	*pairing = (struct pairing){ matcher->report, matcher->rules, matcher->counts, UNKNOWN, UNKNOWN };
	if (matcher->counts.keyless && !matcher->counts.matched)
		return fail(error,
		            "%s record%s of these events %s not show every field of --key, and none pair up; "
		            "give fields that both print",
		            grouped(matcher->counts.keyless).text, plural(matcher->counts.keyless),
		            matcher->counts.keyless == 1 ? "does" : "do");
	for (size_t i = 0; i < leftovers->len; i++) {
		const struct opening *opening = leftovers->pdata[i];
		uint32_t rule = opening->key.rule;

		/* Before the window not every CPU was recording yet. */
		if (opening->time < matcher->report->start)
			continue;
		if (!grounds[rule].reasons)
			lay_grounds(matcher, AT(rules, struct pair_rule, rule), &grounds[rule]);
		judge_opening(matcher, &grounds[rule], opening, pairing);
	}
	for (size_t i = 0; i < rules->len; i++) {
		reasons_clear(&grounds[i].reasons);
		g_clear_pointer(&grounds[i].by_cpu, g_array_unref);
	}
	state_clock(matcher, pairing);
	pairing->advice = pairing->unknown ? better_capture(pairing) : NULL;
	EACH (struct pair_rule, rule, rules)
		if (rule->begin.sum.missing > 0 ||
		    (rule->begin.sum.missing == UNKNOWN && matcher->report->verdict == VERDICT_LOSSY)) {
			advise(add_finding(&pairing->findings, "begins-lost", SEVERITY_WARNING,
			                   "Records of %s %s lost, and nothing can be said of those.",
			                   rule->begin.name,
			                   rule->begin.sum.missing > 0 ? "were" : "may have been"),
			       "`tracewitness check` says where.");
			break;
		}
	return true;
}

void pairing_clear(struct pairing *pairing)
{
	EACH (struct unmatched, unmatched, pairing->unmatched)
		reasons_clear(&unmatched->reasons);
	g_clear_pointer(&pairing->unmatched, g_array_unref);
	g_clear_pointer(&pairing->advice, g_free);
	findings_clear(&pairing->findings);
}
