/* Applies a filter to a stored record, with the machine that BPF runs. */
#pragma once

#include "filter/compile.h"

/*
 * Undecided where the filter tests what a record does not hold: the task's name, or memory that it points to.
 */
uint32_t apply_to_record(const struct filter_program *program, uint32_t first_step, const uint8_t *record,
                         size_t size, int64_t cpu);
