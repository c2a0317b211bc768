/* `explain`, on records from text and a report that each case bends. */
#include "unit/foreign.h"

#include "explain/inquire.h"

#define AT_TIME(cpu, time, body) "a-1 [00" #cpu "] 1.00000" #time ": " body "\n"

/* Request 1 completes, and request 2 does not. */
static const char requests[] = AT_TIME(0, 1, "go: id=1") AT_TIME(1, 2, "done: id=1") AT_TIME(0, 4, "go: id=2")
	AT_TIME(1, 9, "other:");

/*
 * Makes a file's report that of a complete capture on the clock mono. The events are in the order of their
 * names.
 */
static void examine_as_witnessed(const char *lines, struct examination *examination)
{
	expect(examine(&(struct examine_request){ file_of_text(lines) }, examination, NULL), "refused");
	examination->report.file = NULL;
	g_free(examination->evidence.manifest.clock);
	examination->evidence.manifest.clock = g_strdup("mono");
	EACH (struct event_facts, event, examination->evidence.manifest.events)
		g_clear_pointer(&event->unwitnessed, g_free);
	EACH (struct row, row, examination->report.ledger)
		*row = (struct row){ row->event, row->cpu, row->retained, .retained = row->retained };
}

static void pair_up(const struct examination *examination, const char *key, struct pair_inquiry *inquiry)
{
	g_autoptr(GError) error = NULL;

	expect(inquire_pairs(examination, &(struct pair_request){ NULL, "go", "done", key },
	                     (struct place){ WHOLE_RANGE, ANY_CPUS }, inquiry, &error),
	       "%s", error->message);
}

static const char *failed_check(const GArray *reasons)
{
	EACH (struct reason, reason, reasons)
		if (reason->holds != ANSWER_YES)
			return reason->check;
	return "";
}

/* CPU 1 loses one record of an event, between two times in microseconds. */
static void lose(struct examination *examination, int64_t event, int64_t from, int64_t to)
{
	struct interval *interval =
		AT(AT(examination->report.cpus, struct cpu_report, 1)->intervals, struct interval, 0);

	*interval = (struct interval){ NS_PER_S + from * 1000, NS_PER_S + to * 1000, LABEL_LOSSY };
	*APPEND(interval->missing, struct event_count) = (struct event_count){ event, 1 };
	AT(examination->report.ledger, struct row, event)->missing = 1;
}

enum bend {
	NOTHING,
	OTHER_EVENT_LOST,
	END_LOST_BEFORE,
	END_LOST_AFTER,
	END_FILTERED,
	END_OUT_OF_SCOPE,
	CPU_MASKED,
	END_UNWITNESSED,
	UNFINISHED,
	LOCAL_CLOCK,
	BENDS
};

static void bend(struct examination *examination, enum bend how)
{
	struct evidence *evidence = &examination->evidence;
	struct event_facts *done = AT(evidence->manifest.events, struct event_facts, 0);

	if (how >= OTHER_EVENT_LOST && how <= END_LOST_AFTER)
		lose(examination, how == OTHER_EVENT_LOST ? 2 : 0, 2, how == END_LOST_BEFORE ? 3 : 6);
	if (how == END_OUT_OF_SCOPE)
		*APPEND(evidence->manifest.pids, int64_t) =
			AT(examination->report.ledger, struct row, 0)->excluded = 1;
	if (how == LOCAL_CLOCK)
		memcpy(evidence->manifest.clock, "perf", sizeof("perf"));
	done->filter = g_strdup(how == END_FILTERED ? "id < 2" : NULL);
	done->unwitnessed = g_strdup(how == END_UNWITNESSED ? "it is synthetic" : NULL);
	evidence_cpu(evidence, 1)->masked = how == CPU_MASKED;
	evidence->finished = how != UNFINISHED;
}

TEST(no_completion_needs_every_condition)
{
	static const char *const failing[BENDS] = { "",           "",           "",        "retained",
		                                    "unfiltered", "unfiltered", "covered", "witnessed",
		                                    "witnessed",  "clock" };

	for (enum bend how = NOTHING; how < BENDS; how++) {
		auto_examination examination = { 0 };
		auto_pair_inquiry inquiry = { 0 };

		examine_as_witnessed(requests, &examination);
		bend(&examination, how);
		pair_up(&examination, "id", &inquiry);

		const struct unmatched *unmatched = AT(inquiry.pairing.unmatched, struct unmatched, 0);

		expect_equal(inquiry.pairing.counts.matched, 1);
		expect_equal(unmatched->opening->key.fields[0], 2);
		assert_string_equal(failed_check(unmatched->reasons), failing[how]);
		expect_equal(unmatched->proven, !*failing[how]);
		expect_equal(inquiry.pairing.advice == NULL, unmatched->proven);
		expect_equal(unmatched->age, how == LOCAL_CLOCK ? UNKNOWN : 5000);
		expect_equal(inquiry.pairing.longest, how == LOCAL_CLOCK ? UNKNOWN : 1000);
	}
}

TEST(a_lost_end_spoils_only_its_own_pair)
{
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };

	examine_as_witnessed(AT_TIME(0, 1, "go: id=1") AT_TIME(0, 7, "go: id=1") AT_TIME(1, 8, "done: tag=1"),
	                     &examination);
	pair_up(&examination, "id=tag", &inquiry);
	expect_equal(inquiry.pairing.longest, 1000);
	expect_equal(AT(inquiry.pairing.unmatched, struct unmatched, 0)->opening->time, NS_PER_S + 1000);
	assert_string_equal(failed_check(AT(inquiry.pairing.unmatched, struct unmatched, 0)->reasons),
	                    "key-stable");
}

TEST(a_pair_across_a_gap_is_not_timed)
{
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };

	examine_as_witnessed(AT_TIME(0, 1, "go: id=1") AT_TIME(1, 8, "done: id=1"), &examination);
	lose(&examination, 0, 2, 6);
	pair_up(&examination, "id", &inquiry);
	expect_equal(inquiry.pairing.counts.across_gaps, 1);
	expect_equal(inquiry.pairing.longest, UNKNOWN);
}

TEST(a_doubtful_key_or_a_tie_proves_nothing)
{
	static const char *const cases[] = {
		AT_TIME(0, 1, "go: id=1") AT_TIME(1, 2, "done: id=7"),
		AT_TIME(0, 1, "go: id=5") AT_TIME(0, 2, "done: id=5") AT_TIME(0, 3, "done: id=1")
			AT_TIME(1, 3, "go: id=1"),
		AT_TIME(0, 1, "go: id=5") AT_TIME(0, 2, "done: id=5") AT_TIME(1, 3, "go: id=1")
			AT_TIME(0, 4, "done: cut"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_examination examination = { 0 };
		auto_pair_inquiry inquiry = { 0 };

		examine_as_witnessed(cases[i], &examination);
		pair_up(&examination, "id", &inquiry);
		expect_equal(inquiry.pairing.unknown, 1);
		assert_string_equal(failed_check(AT(inquiry.pairing.unmatched, struct unmatched, 0)->reasons),
		                    "key-stable");
	}
}

TEST(a_begin_from_before_the_window_is_not_said_to_lack_its_end)
{
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };

	examine_as_witnessed(requests, &examination);
	examination.report.start = NS_PER_S + 5000;
	pair_up(&examination, "id", &inquiry);
	expect_equal(length(inquiry.pairing.unmatched), 0);
}

TEST(age_tells_in_flight_from_overdue)
{
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };

	examine_as_witnessed(AT_TIME(0, 1, "go: id=a") AT_TIME(0, 2, "go: id=b") AT_TIME(0, 5, "done: id=b")
	                             AT_TIME(0, 7, "go: id=c") AT_TIME(0, 9, "other:"),
	                     &examination);
	pair_up(&examination, "id", &inquiry);
	expect_equal(inquiry.pairing.no_completion, 2);
	expect_equal(AT(inquiry.pairing.unmatched, struct unmatched, 0)->in_flight, ANSWER_NO);
	expect_equal(AT(inquiry.pairing.unmatched, struct unmatched, 1)->in_flight, ANSWER_YES);
}

TEST(a_flush_and_a_requeued_request_are_no_lost_completions)
{
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };

	examine_as_witnessed(AT_TIME(0, 1, "block_rq_issue: 8,0 FF 0 () 0 + 0 [a]") AT_TIME(
				     0, 2, "block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]")
	                             AT_TIME(0, 3, "block_rq_issue: 8,0 W 512 () 9 + 1 [a]")
	                                     AT_TIME(0, 4, "block_rq_requeue: 8,0 W () 9 + 1 [0]") AT_TIME(
						     0, 5, "block_rq_issue: 8,0 W 512 () 9 + 1 [a]")
	                                             AT_TIME(0, 6, "block_rq_complete: 8,0 W () 9 + 1 [0]"),
	                     &examination);
	expect(inquire_pairs(&examination, &(struct pair_request){ "block" },
	                     (struct place){ WHOLE_RANGE, ANY_CPUS }, &inquiry, NULL),
	       "refused");
	expect_equal(inquiry.pairing.counts.matched, 2);
	expect_equal(inquiry.pairing.counts.cancelled, 1);
	expect_equal(length(inquiry.pairing.unmatched), 0);
}

TEST(a_file_with_no_witness_proves_no_absence)
{
	auto_examination examination = { 0 };
	auto_pair_inquiry inquiry = { 0 };
	auto_absence here = { 0 };
	auto_absence elsewhere = { 0 };

	expect(examine(&(struct examine_request){ file_of_text(requests) }, &examination, NULL), "refused");
	pair_up(&examination, "id", &inquiry);
	expect_equal(inquiry.pairing.unknown, 1);
	inquire_absence(&examination, "any:go", (struct place){ WHOLE_RANGE, 0 }, &here, NULL);
	inquire_absence(&examination, "go", (struct place){ WHOLE_RANGE, 1 }, &elsewhere, NULL);
	expect_equal(here.verdict, ABSENCE_PRESENT);
	expect_equal(here.question.records, 2);
	expect_equal(elsewhere.verdict, ABSENCE_UNTRUSTED);
}
