#include "filter/glob.h"

#include <string.h>

static void set_bit(__u64 *words, size_t bit)
{
	words[bit / 64] |= UINT64_C(1) << bit % 64;
}

/*
 * Returns what follows the class, or NULL if it is malformed, which makes the bracket an ordinary character.
 */
static const uint8_t *read_class(const uint8_t *at, bool members[256])
{
	bool inverted = *at == '!';

	at += inverted;
	do {
		unsigned first = *at++, last = first;

		if (first && at[0] == '-' && at[1] != ']') {
			last = at[1];
			at += 2;
		}
		if (!first || !last)
			return NULL;
		while (first <= last)
			members[first++] = true;
	} while (*at != ']');
	for (unsigned byte = 1; inverted && byte < 256; byte++)
		members[byte] = !members[byte];
	return at + 1;
}

size_t compile_glob(const char *pattern, bool literal, struct filter_table *table)
{
	size_t items = 0;

	memset(table, 0, sizeof(*table));
	set_bit(table->start, 0);
	for (const uint8_t *at = (const uint8_t *)pattern, *after; *at;) {
		bool members[256] = { false };
		bool special = !literal && strchr("*?[\\", *at);
		uint8_t first = *at++;

		if (special && first == '*') {
			set_bit(table->repeat, items);
			continue;
		}
		if (special && first == '\\' && !*at)
			break;
		if (special && first == '[' && (after = read_class(at, members))) {
			if (*at == '!')
				set_bit(table->before_negation, items);
			at = after;
		} else {
			memset(members, special && first == '?', sizeof(members));
			members[special && first == '\\' ? *at++ : first] = true;
		}
		items++;
		for (unsigned byte = 1; byte < 256; byte++)
			if (members[byte])
				set_bit(table->advance[byte], items);
	}
	set_bit(table->accept, items);
	return items;
}
