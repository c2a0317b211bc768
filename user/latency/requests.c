#include "latency/requests.h"

#include <string.h>
#include <xxhash.h>

void split_add(struct split *split, const struct stretch *stretch)
{
	split->time[STATE_UNKNOWN] += stretch->unknown;
	split->migrations += stretch->migrated;
	if (stretch->state == STATE_UNKNOWN)
		return;
	split->time[stretch->state] += stretch->known;
	split->uninterruptible += stretch->uninterruptible ? stretch->known : 0;
	split->interrupted += stretch->interrupted;
	shares_merge(&split->by[stretch->state], stretch->by);
}

int64_t split_total(const struct split *split)
{
	int64_t total = 0;

	for (int state = 0; state < STATES; state++)
		total += split->time[state];
	return total;
}

void split_clear(struct split *split)
{
	for (int state = 0; state < STATE_UNKNOWN; state++)
		shares_clear(&split->by[state]);
}

static void free_request(void *request)
{
	split_clear(&((struct request *)request)->split);
	g_free(request);
}

static void free_group(void *item)
{
	struct request_group *group = item;

	distribution_clear(&group->totals);
	g_free(group->name);
	g_free(group);
}

/* Names may be long, and g_str_hash takes a byte at a time. */
static guint hash_name(const void *name)
{
	return (guint)XXH3_64bits(name, strlen(name));
}

void requests_init(struct requests *requests, size_t most_listed)
{
	*requests = (struct requests){ .slowest = { most_listed, free_request },
		                       .by_name = g_hash_table_new_full(hash_name, g_str_equal, NULL,
		                                                        free_group) };
}

void requests_clear(struct requests *requests)
{
	ranking_clear(&requests->slowest);
	distribution_clear(&requests->all.totals);
	distribution_clear(&requests->other_names.totals);
	g_clear_pointer(&requests->by_name, g_hash_table_unref);
}

static int by_weight(const void *left, const void *right)
{
	const struct request_group *a = *(void *const *)left, *b = *(void *const *)right;

	return ORDER(b->totals.sum, a->totals.sum) ?: strcmp(a->name, b->name);
}

GPtrArray *request_groups(const struct requests *requests)
{
	return sorted_values(requests->by_name, by_weight);
}

static struct request_group *group_of(struct requests *requests, const char *name)
{
	struct request_group *group = g_hash_table_lookup(requests->by_name, name);

	if (group || g_hash_table_size(requests->by_name) == MOST_REQUEST_NAMES)
		return group ?: &requests->other_names;
	group = g_new0(struct request_group, 1);
	group->name = g_strdup(name);
	g_hash_table_insert(requests->by_name, group->name, group);
	return group;
}

static void count_in_group(struct request_group *group, const struct request *request)
{
	group->counts[request->status]++;
	if (request->status != REQUEST_WHOLE)
		return;
	distribution_add(&group->totals, split_total(&request->split));
	for (int state = 0; state < STATES; state++)
		group->time[state] += request->split.time[state];
}

static void close_request(struct requests *requests, struct request *request, enum request_status status)
{
	if (request->status == REQUEST_WHOLE)
		request->status = status;
	count_in_group(&requests->all, request);
	count_in_group(group_of(requests, request->name), request);
	ranking_add(&requests->slowest,
	            split_total(&request->split) + (request->status == REQUEST_WHOLE ? 0 : INT64_MIN),
	            request);
}

static void open_request(struct requests *requests, GPtrArray *open, const struct party *task, int64_t time,
                         int64_t tgid, struct slice name)
{
	size_t size = MIN(name.size, LONGEST_REQUEST_NAME);
	struct request *request = g_malloc0(sizeof(*request) + size + 1);

	if (open->len == MOST_OPEN_REQUESTS)
		close_request(requests, g_ptr_array_remove_index(open, 0), REQUEST_UNFINISHED);
	*request = (struct request){ task, time, tgid, requests->begun++, (int)open->len };
	memcpy(request->name, name.start, size);
	g_ptr_array_add(open, request);
}

void requests_take_marker(struct requests *requests, GPtrArray **open, const struct party *task,
                          const struct clue *marker)
{
	struct marker said = parse_marker(marker->text);

	if (said.kind == MARKER_BEGIN) {
		*open = *open ?: g_ptr_array_new();
		open_request(requests, *open, task, marker->time, said.number, said.name);
	} else if (said.kind == MARKER_END) {
		if (*open && (*open)->len)
			close_request(requests, g_ptr_array_remove_index(*open, (*open)->len - 1),
			              REQUEST_WHOLE);
		else
			requests->unmatched_ends++;
	}
}

void requests_add_stretch(GPtrArray *open, const struct stretch *stretch)
{
	for (guint i = 0; open && i < open->len; i++) {
		struct request *request = open->pdata[i];

		split_add(&request->split, stretch);
		if (stretch->touches_gap)
			request->status = REQUEST_BROKEN;
	}
}

void requests_abandon(struct requests *requests, GPtrArray **open)
{
	for (guint i = 0; *open && i < (*open)->len; i++)
		close_request(requests, (*open)->pdata[i], REQUEST_UNFINISHED);
	g_clear_pointer(open, g_ptr_array_unref);
}

const char *request_status_name(enum request_status status)
{
	return (const char *[]){ "whole", "broken", "unfinished" }[status];
}
