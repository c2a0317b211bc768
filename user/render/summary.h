/* The sentences and orders that the text and the page of a report share. */
#pragma once

#include "render/html.h"
#include "render/terminal.h"

/* What follows the verdict's word. */
char *verdict_sentence(const struct report *report);
/* The word and the sentence. The terminal's line is left open. */
void say_verdict(struct terminal terminal, const struct report *report);
void html_verdict(struct html_page *page, const struct report *report);
/* That COMMAND failed, or NULL. */
char *command_sentence(const struct report *report);
char *window_sentence(const struct report *report);
/* The recorder's share of the events, or NULL. */
char *own_share_sentence(const struct report *report);

/* struct row: each event's sum over the CPUs, the most troubled first; none that has nothing to show. */
GArray *rows_by_event(const struct report *report);
/* struct cpu_report *: in their order if there are at most `most`, else the most troubled first. */
GPtrArray *cpus_to_show(const struct report *report, size_t most);
/* Its loss as far as it is known: a CPU's 0 means nothing while some event has no witness. */
int64_t shown_missing(const struct report *report, const struct cpu_report *cpu);

struct shown_gap {
	int64_t cpu, total;
	const struct interval *interval;
};

/* struct shown_gap: the lossy intervals, largest first. */
GArray *gaps_by_size(const struct report *report);
/* Such as "172,490 syscalls:sys_enter_read and 517,827 more". */
char *gap_contents(const struct report *report, const struct interval *interval);
