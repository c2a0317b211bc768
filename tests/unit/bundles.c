/* A stored bundle opens in every later version, and no damage makes it complete. */
#include "unit/world.h"

#include <glib/gstdio.h>
#include <string.h>

#include "examine/examine.h"

#define FIXTURE "tests/fixtures/format-1"

static const char *const files[] = { EVIDENCE_FILE, CHECKPOINTS_FILE, TRACE_FILE };

static json_t *examined(const char *path)
{
	g_autoptr(GError) error = NULL;
	auto_examination examination = { 0 };

	if (examine(&(struct examine_request){ path }, &examination, &error))
		return report_as_json(&examination.report);
	expect(error && strchr(error->message, ';'), "%s", error ? error->message : "no message");
	return NULL;
}

/* The fixture is `record -e sys_enter_getsid -- load -c 1 -a 997 3000`. */
TEST(a_bundle_of_format_1_opens_whole)
{
	g_autoptr(json_t) report = examined(FIXTURE);

	expect(report, "refused");
	expect_sound(report);
	assert_string_equal(text(report, "verdict"), "complete");
	expect_equal(ledger_at(report, "*getsid", 1, "retained"), 3000);
}

static void copy_fixture(const char *folder, const char *victim, GRand *random)
{
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *from = g_build_filename(FIXTURE, files[i], NULL);
		g_autofree char *to = g_build_filename(folder, files[i], NULL);
		g_autofree char *content = NULL;
		gsize size;

		expect(g_file_get_contents(from, &content, &size, NULL), "%s", from);

		size_t place = draw(random, 0, (int64_t)size - 3);

		/* A changed digit keeps JSON well-formed, so it gets furthest. */
		while (files[i] == victim && i < 2 && !g_ascii_isdigit(content[place]))
			place = (place + 1) % (size - 2);
		if (files[i] == victim && draw(random, 0, 4))
			content[place] = (char)(content[place] ^ 1 << draw(random, 0, i < 2 ? 0 : 7));
		else if (files[i] == victim)
			size = place;
		g_unlink(to);
		g_file_set_contents_full(to, content, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
	}
}

TEST(no_damage_leaves_a_bundle_complete)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	g_autofree char *folder = g_dir_make_tmp("tracewitness-test-XXXXXX", NULL);

	for (int round = 0; round < 450; round++) {
		copy_fixture(folder, files[round % 3], random);

		g_autoptr(json_t) report = examined(folder);

		expect(!report || strcmp(text(report, "verdict"), "complete") != 0, "round %d", round);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *path = g_build_filename(folder, files[i], NULL);

		g_unlink(path);
	}
	g_rmdir(folder);
}
