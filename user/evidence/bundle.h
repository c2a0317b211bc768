/* The folder that stores a capture. */
#pragma once

#include <sys/types.h>

#include "evidence/evidence.h"

#define EVIDENCE_FILE "evidence.json"
#define CHECKPOINTS_FILE "checkpoints.jsonl"
#define TRACE_FILE "trace.dat"

struct bundle {
	char *path;
	int directory;
	uid_t owner;
	gid_t group;
	bool created; /* the folder itself, not only its contents */
};

#define BUNDLE_INIT             \
	{                       \
		.directory = -1 \
	}
#define auto_bundle __attribute__((cleanup(bundle_close))) struct bundle

/* The folder must be new or empty. It stays locked until bundle_close. */
bool bundle_create(struct bundle *bundle, const char *path, uid_t owner, gid_t group, GError **error);
/* Undoes bundle_create, for a capture that never began. */
void bundle_discard(struct bundle *bundle);
bool bundle_open(struct bundle *bundle, const char *path, GError **error);
void bundle_close(struct bundle *bundle);

/* Both return a descriptor, or -1 with errno set. Neither follows a link. */
int bundle_create_file(const struct bundle *bundle, const char *name);
int bundle_open_file(const struct bundle *bundle, const char *name);
/* The file that takes a CPU's records until the bundle is sealed. */
char *spool_name(int64_t cpu);
