#include "unit/foreign.h"

#include <sys/mman.h>
#include <unistd.h>

#include "unit/world.h"

static GError *last_error;

const char *file_of(const void *bytes, size_t size)
{
	static char path[32];
	static int fd = -1;

	close_fd(&fd);
	fd = memfd_create("trace", MFD_CLOEXEC);
	expect(write_at(fd, bytes, size, 0), "no memory");
	g_snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

const char *file_of_text(const char *text)
{
	return file_of(text, strlen(text));
}

const char *file_of_form(const struct made_form *form)
{
	g_autoptr(GBytes) bytes = make_trace(form);

	return file_of(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

json_t *check_request(struct examine_request request)
{
	auto_examination examination = { 0 };

	g_clear_error(&last_error);
	if (!examine(&request, &examination, &last_error))
		return NULL;

	json_t *report = report_as_json(&examination.report);

	expect_sound(report);
	return report;
}

const char *refusal(void)
{
	return last_error ? last_error->message : "";
}

void expect_outcome(const json_t *report, const char *verdict, int64_t retained, int64_t missing)
{
	expect(report, "refused: %s", refusal());
	assert_string_equal(text(report, "verdict"), verdict);
	expect_equal(number(report, "retained"), retained);
	expect_equal(number(report, "missing"), missing);
	expect(find_finding(report, "no-witness"), "it does not say that it has no witness");
}
