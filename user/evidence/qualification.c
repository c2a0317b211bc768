#include "evidence/qualification.h"

#include <stdio.h>

#define LARGEST_FILE (16 * MB)

#define T struct qualification
const struct shape qualification_shape =
	SHAPE(T, FIELD(T, kernel, TEXT), FIELD(T, clock, TEXT), FIELD(T, mode, TEXT),
              FIELD(T, generator_cpus, COUNTS), FIELD(T, buffer_kb, COUNT), FIELD(T, record_bytes, COUNT),
              FIELD(T, ring_records, COUNT), FIELD(T, step_ns, COUNT), FIELD(T, burst_ns, COUNT),
              FIELD(T, lossless_rate_per_s, MAYBE_COUNT));
#undef T

static size_t read_within_limit(void *buffer, size_t size, void *file)
{
	return ftell(file) > LARGEST_FILE ? (size_t)-1 : fread(buffer, 1, size, file);
}

bool qualification_load(const char *path, struct qualification *qualification, GError **error)
{
	FILE *file = fopen(path, "re");
	json_error_t fault;

	if (!file)
		return fail_errno(error, "cannot read the qualification %s", path);

	g_autoptr(json_t) json = json_load_callback(read_within_limit, file, 0, &fault);

	fclose(file);
	if (json ? from_json(&qualification_shape, json, qualification, error)
	         : fail(error, "%s", fault.text))
		return true;
	g_prefix_error(
		error,
		"--qualification takes what `tracewitness qualify --json` printed, and %s is not that: ",
		path);
	return false;
}
