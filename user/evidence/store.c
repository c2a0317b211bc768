#include "evidence/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define LARGEST_EVIDENCE (64 * MB)
#define LONGEST_LINE (4 * MB)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

static XXH3_state_t *digest_begin(void)
{
	XXH3_state_t *state = XXH3_createState();

	XXH3_128bits_reset(state);
	return state;
}

static char *digest_text(XXH3_state_t *state)
{
	XXH128_hash_t hash = XXH3_128bits_digest(state);

	return g_strdup_printf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

char *file_digest(int fd)
{
	g_autoptr(XXH3_state_t) state = digest_begin();
	g_autofree char *block = g_malloc(256 * KB);
	ssize_t size;

	for (off_t offset = 0; (size = pread(fd, block, 256 * KB, offset)) > 0; offset += size)
		XXH3_128bits_update(state, block, size);
	return digest_text(state);
}

static int digest_more(const char *text, size_t size, void *state)
{
	return XXH3_128bits_update(state, text, size);
}

/* Of the values, not of their spelling: an editor that only changes line ends or indents damages nothing. */
static char *json_digest(const json_t *json)
{
	g_autoptr(XXH3_state_t) state = digest_begin();

	json_dump_callback(json, digest_more, state, JSON_COMPACT | JSON_SORT_KEYS);
	return digest_text(state);
}

void checkpoint_append_line(GString *lines, const struct checkpoint *checkpoint)
{
	g_autoptr(json_t) json = to_json(&checkpoint_shape, checkpoint);

	append_json(lines, json, JSON_COMPACT);
	g_string_append_c(lines, '\n');
}

static bool replace_file(const struct bundle *bundle, const char *name, const GString *text, GError **error)
{
	g_autofree char *part = g_strconcat(name, ".part", NULL);
	auto_fd file = bundle_create_file(bundle, part);

	if (file >= 0 && write_at(file, text->str, text->len, 0) &&
	    renameat(bundle->directory, part, bundle->directory, name) == 0)
		return true;
	fail_errno(error, "free some space or choose another -o: cannot write %s/%s", bundle->path, name);
	unlinkat(bundle->directory, part, 0);
	return false;
}

bool evidence_save(const struct bundle *bundle, const struct evidence *evidence, GError **error)
{
	g_autoptr(json_t) json = to_json(&evidence_shape, evidence);
	g_autofree char *digest = json_digest(json);
	g_autoptr(GString) text = g_string_new("");

	json_object_set_new(json, "digest", json_string(digest));
	append_json(text, json, JSON_INDENT(1));
	g_string_append_c(text, '\n');
	return replace_file(bundle, EVIDENCE_FILE, text, error);
}

bool evidence_save_whole(const struct bundle *bundle, struct evidence *evidence, GError **error)
{
	g_autoptr(XXH3_state_t) state = digest_begin();
	g_autoptr(GString) lines = g_string_new("");

	EACH (struct cpu_facts, cpu, evidence->cpus)
		EACH (struct checkpoint, checkpoint, cpu->checkpoints) {
			size_t start = lines->len;

			checkpoint_append_line(lines, checkpoint);
			XXH3_128bits_update(state, lines->str + start, lines->len - start - 1);
		}
	g_free(evidence->checkpoints_digest);
	evidence->checkpoints_digest = digest_text(state);
	/* Events are only ever added meanwhile, so new evidence fits old checkpoints. */
	return (evidence->finished || evidence_save(bundle, evidence, error)) &&
	       replace_file(bundle, CHECKPOINTS_FILE, lines, error) &&
	       (!evidence->finished || evidence_save(bundle, evidence, error));
}

static FILE *open_stream(const struct bundle *bundle, const char *name, GError **error)
{
	int fd = bundle_open_file(bundle, name);

	if (fd < 0 && errno == ENOENT)
		fail(error, "%s has no %s; give the whole folder that `record` wrote", bundle->path, name);
	else if (fd < 0)
		fail_errno(error, "check who owns the bundle: cannot read %s/%s", bundle->path, name);
	return fd < 0 ? NULL : fdopen(fd, "r");
}

static bool add_checkpoint(struct evidence *evidence, const char *line)
{
	g_autoptr(json_t) json = json_loads(line, 0, NULL);
	struct checkpoint checkpoint = { 0 };
	struct cpu_facts *cpu;

	if (from_json(&checkpoint_shape, json, &checkpoint, NULL) &&
	    (cpu = evidence_cpu(evidence, checkpoint.cpu))) {
		*APPEND(cpu->checkpoints, struct checkpoint) = checkpoint;
		return true;
	}
	clear_fields(&checkpoint_shape, &checkpoint);
	return false;
}

/* Stops at the first line that is not whole: the ones after it count from there. */
bool checkpoints_load(const struct bundle *bundle, struct evidence *evidence, char **digest, GError **error)
{
	g_autoptr(FILE) stream = open_stream(bundle, CHECKPOINTS_FILE, error);
	g_autoptr(XXH3_state_t) state = digest_begin();
	g_autofree char *line = g_malloc(LONGEST_LINE);

	if (!stream)
		return false;
	while (fgets(line, LONGEST_LINE, stream)) {
		if (!*g_strstrip(line))
			continue;
		XXH3_128bits_update(state, line, strlen(line));
		if (!add_checkpoint(evidence, line))
			break;
	}
	*digest = digest_text(state);
	return true;
}

static json_t *read_evidence_json(const struct bundle *bundle, GError **error)
{
	g_autoptr(FILE) stream = open_stream(bundle, EVIDENCE_FILE, error);
	json_error_t problem;
	struct stat status;
	json_t *json;

	if (!stream)
		return NULL;
	if (fstat(fileno(stream), &status) || status.st_size > LARGEST_EVIDENCE) {
		fail(error, "%s/" EVIDENCE_FILE " is over the limit of 64 MB; copy the bundle again",
		     bundle->path);
		return NULL;
	}
	json = json_loadf(stream, JSON_REJECT_DUPLICATES, &problem);
	if (!json)
		fail(error, "%s/" EVIDENCE_FILE " is damaged at line %d (%s); copy the bundle again",
		     bundle->path, problem.line, problem.text);
	return json;
}

bool evidence_load(const struct bundle *bundle, struct evidence *evidence, GError **error)
{
	g_autoptr(json_t) json = read_evidence_json(bundle, error);
	g_autofree char *checkpoints_digest = NULL;
	g_autoptr(GError) damage = NULL;

	if (!json)
		return false;

	json_int_t format = json_integer_value(json_object_get(json, "format"));

	if (format > EVIDENCE_FORMAT)
		return fail(
			error,
			"%s has bundle format version %lld, and this tracewitness reads up to version %d; "
			"upgrade tracewitness",
			bundle->path, format, EVIDENCE_FORMAT);
	if (from_json(&evidence_shape, json, evidence, &damage) &&
	    !checkpoints_load(bundle, evidence, &checkpoints_digest, error))
		return false;
	if (damage || !evidence_validate(evidence, &damage))
		return fail(error, "the evidence in %s is damaged: %s; copy the bundle again", bundle->path,
		            damage->message);

	g_autofree char *stated = g_strdup(json_string_value(json_object_get(json, "digest")));

	json_object_del(json, "digest");

	g_autofree char *digest = json_digest(json);

	if (g_strcmp0(stated, digest) != 0)
		evidence->damage = g_strdup(EVIDENCE_FILE);
	else if (evidence->finished && g_strcmp0(evidence->checkpoints_digest, checkpoints_digest) != 0)
		evidence->damage = g_strdup(CHECKPOINTS_FILE);
	return true;
}
