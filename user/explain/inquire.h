/* Reads the records that the questions of `explain` need. */
#pragma once

#include "examine/examine.h"
#include "explain/absence.h"
#include "explain/pairs.h"

struct place {
	struct range asked;
	int64_t cpu; /* or ANY_CPUS */
};

bool inquire_absence(const struct examination *examination, const char *event, struct place place,
                     struct absence *absence, GError **error);

struct pair_inquiry {
	struct pair_rules rules;
	struct matcher matcher;
	struct pairing pairing;
};

/*
 * The examination must be of the whole window. The inquiry starts zeroed, and needs clearing even after a
 * failure.
 */
bool inquire_pairs(const struct examination *examination, const struct pair_request *request,
                   struct place place, struct pair_inquiry *inquiry, GError **error);
void pair_inquiry_clear(struct pair_inquiry *inquiry);
#define auto_pair_inquiry __attribute__((cleanup(pair_inquiry_clear))) struct pair_inquiry
