#include "filter/apply.h"

#include <string.h>

/* An address is an offset in the record. */
struct subject {
	const struct filter_program *program;
	const uint8_t *record;
	size_t size;
	int64_t cpu;
};

#define SEPARATE static
#define step_at(subject, number) AT((subject)->program->steps, struct filter_step, number)
#define table_at(subject, number) AT((subject)->program->tables, struct filter_table, number)
#define record_address(subject) 0
#define unreadable_result(subject, step) FILTER_UNDECIDED
#define read_string(subject, to, size, address, user) false
#define repeat(times, callback, context)                                 \
	for (__u32 turn = 0; turn < (times) && !callback(turn, context); \
	     turn++) /* NOLINT(bugprone-macro-parentheses) */

static bool read_memory(const struct subject *subject, void *to, __u64 size, __u64 address, bool user)
{
	if (address > subject->size || size > subject->size - address)
		return false;
	memcpy(to, subject->record + address, size);
	return true;
}

static bool read_base(const struct subject *subject, const struct filter_step *step, __u64 *value)
{
	*value = step->source == FROM_CPU ? subject->cpu : 0;
	return step->source == FROM_CPU ||
	       (step->source == FROM_RECORD && read_memory(subject, value, step->size, step->offset, false));
}

#include "filter_machine.h"

uint32_t apply_to_record(const struct filter_program *program, uint32_t first_step, const uint8_t *record,
                         size_t size, int64_t cpu)
{
	return run_filter(&(struct subject){ program, record, size, cpu }, first_step);
}
