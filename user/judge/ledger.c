/* Adds the cells within the range up to a row for each event and CPU. */
#include "judge/account.h"

#include <string.h>

/* A larger ledger leaves out the rows that are all 0. */
#define MOST_ROWS_IN_FULL 4096
#define USUAL_RECORD_SIZE 64

static void add_cell(struct row *row, const struct cell *cell, enum overlap span, enum overlap loss)
{
	row->retained += cell->selected;
	if (span == OUTSIDE && loss == OUTSIDE)
		return;
	row->missing += loss == INSIDE ? cell->missing : 0;
	row->uncertain = add_known(row->uncertain, cell->uncertain);
	row->uncertain = add_known(row->uncertain, loss == PARTLY_INSIDE ? cell->missing : 0);
	row->undecided += cell->left_open;
	if (span == INSIDE) {
		row->fired += cell->fired;
		row->surplus += cell->surplus;
		row->skipped += cell->skipped;
		row->unwanted += cell->unwanted;
		row->excluded = add_known(row->excluded, cell->excluded);
	} else {
		row->uncertain = add_known(row->uncertain, cell->surplus);
		row->excluded = cell->excluded ? UNKNOWN : row->excluded;
	}
}

static void close_row(const struct papers *papers, const struct event_facts *event, struct row *row)
{
	struct range range = papers->census->range;
	int64_t accounted = add_known(row->excluded, row->retained + row->missing - row->surplus);

	if (event->unwitnessed)
		row->fired = row->excluded = row->missing = row->surplus = row->uncertain = row->moved =
			UNKNOWN;
	else if (range.from == INT64_MIN && range.to == INT64_MAX)
		row->moved = row->fired - accounted;
	else /* no counter was read at the range's ends, but the whole window's balance proves this */
		row->fired = accounted;
}

void add_row(struct row *sum, const struct row *row)
{
	sum->fired = add_known(sum->fired, row->fired);
	sum->excluded = add_known(sum->excluded, row->excluded);
	sum->missing = add_known(sum->missing, row->missing);
	sum->surplus = add_known(sum->surplus, row->surplus);
	sum->uncertain = add_known(sum->uncertain, row->uncertain);
	sum->moved = add_known(sum->moved, row->moved);
	sum->retained = add_known(sum->retained, row->retained);
	sum->skipped += row->skipped;
	sum->undecided += row->undecided;
	sum->unwanted += row->unwanted;
}

static bool is_blank(const struct row *row)
{
	return !row->fired && !row->retained && !row->missing && !row->surplus && !row->uncertain;
}

/* The ring's size plus all that it lost holds everything, if the reader is no slower. */
static int64_t enough_kb(const struct papers *papers, const struct account *account,
                         const struct cpu_report *cpu)
{
	int64_t lost = cpu->causes[CAUSE_OVERRUN] + cpu->causes[CAUSE_DROPPED], bytes = 0, enough = 4;

	if (!lost)
		return UNKNOWN;
	EACH (struct bin, bin, account->census->bins)
		bytes += bin->bytes;

	double record_size = bytes ? (double)bytes / (double)account->census->records : USUAL_RECORD_SIZE;
	double needed = 1.1 * ((double)positive(account->facts->buffer_kb) + (double)lost * record_size / KB);

	while ((double)enough < needed && enough < INT64_MAX / 2)
		enough *= 2;
	return enough;
}

static void sum_account(const struct papers *papers, const struct account *account, struct row *rows,
                        struct cpu_report *cpu, int64_t blind[SHARED_PROGRAMS])
{
	EACH (struct span, span, account->spans) {
		enum overlap inside = overlap(papers, span->first->time, span->last->time);
		enum overlap loss = overlap(papers, span->loss_from, span->loss_to);

		EACH (struct cell, cell, span->cells)
			add_cell(&rows[cell->event], cell, inside, loss);
		for (int i = 0; i < SHARED_PROGRAMS && inside != OUTSIDE; i++)
			blind[i] += span->blind[i];
		if (loss != INSIDE)
			continue;
		cpu->missing += span->missing;
		cpu->lost_other += span->lost_other;
		for (int cause = 0; cause < CAUSES; cause++)
			cpu->causes[cause] += span->causes[cause];
	}
	cpu->enough_kb = enough_kb(papers, account, cpu);
}

/* With no row to carry a bound, a CPU's figures are what is proven, and unknown where that is nothing. */
static void sum_pool(const struct papers *papers, const struct account *account, struct row *rows,
                     struct cpu_report *cpu)
{
	bool doubtful = false;

	cpu->retained = rows[0].retained;
	cpu->own = UNKNOWN;
	EACH (struct span, span, account->spans) {
		enum overlap inside = overlap(papers, span->first->time, span->last->time);

		doubtful |= inside != OUTSIDE && (span->doubtful || (inside != INSIDE && span->missing));
		if (inside == PARTLY_INSIDE && span->last->ring.committed != span->first->ring.committed)
			cpu->retained = UNKNOWN;
		if (overlap(papers, span->loss_from, span->loss_to) != INSIDE)
			continue;
		cpu->missing -= span->unproven;
		cpu->causes[CAUSE_UNEXPLAINED] -= span->unproven;
	}
	if (doubtful && !cpu->missing && !cpu->lost_other)
		cpu->missing = UNKNOWN;
	list_pooled_rows(papers, account, doubtful ? UNKNOWN : 0, rows);
}

static int by_event_then_cpu(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return ORDER(left->event, right->event) ?: ORDER(left->cpu, right->cpu);
}

void sum_up(const struct papers *papers, struct report *report)
{
	size_t event_count = length(papers->evidence->manifest.events);
	bool in_full = event_count * length(papers->accounts) <= MOST_ROWS_IN_FULL;
	g_autofree struct row *rows = g_new0(struct row, event_count + 1);

	EACH (struct account, account, papers->accounts) {
		struct cpu_report *cpu = APPEND(report->cpus, struct cpu_report);
		int64_t blind[SHARED_PROGRAMS] = { 0 };

		memset(rows, 0, (event_count + 1) * sizeof(*rows));
		cpu->cpu = account->facts->cpu;
		cpu->lost_before = account->lost_before;
		cpu->own = account->census->own;
		sum_account(papers, account, rows, cpu, blind);
		if (papers->pooled)
			sum_pool(papers, account, rows, cpu);
		for (size_t i = 0; i < event_count; i++) {
			const struct event_facts *event = report_event(report, (int64_t)i);
			struct row *row = &rows[i];

			row->event = (int64_t)i;
			row->cpu = cpu->cpu;
			if (event->shared_program != UNKNOWN)
				row->uncertain = add_known(row->uncertain, blind[event->shared_program]);
			/* The kernel does not say on which CPU. */
			if (account == AT(papers->accounts, struct account, 0))
				row->uncertain = add_known(row->uncertain, event->probe_misses);
			if (!papers->pooled) {
				close_row(papers, event, row);
				cpu->retained += row->retained;
			}
			if (in_full || (papers->pooled ? row->fired != 0 : !is_blank(row)))
				*APPEND(report->ledger, struct row) = *row;
			if (event->unwitnessed)
				report->missing = UNKNOWN;
		}
		report->retained = add_known(report->retained, cpu->retained);
		report->missing = add_known(report->missing, cpu->missing);
		if (account->census->operations != UNKNOWN)
			report->operations = positive(report->operations) + account->census->operations;
		draw_timeline(papers, account, report, cpu);
	}
	if (report->ledger)
		g_array_sort(report->ledger, by_event_then_cpu);
}
