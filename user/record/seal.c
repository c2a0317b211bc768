#include "record/seal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/drain.h"
#include "capture/host.h"
#include "evidence/store.h"
#include "examine/assemble.h"

#define RESERVE_FILE "reserve.part"
#define ROOM_FOR_KALLSYMS (16 * MB)

void reserve_space(const struct bundle *bundle, const struct evidence *evidence)
{
	auto_fd reserve = bundle_create_file(bundle, RESERVE_FILE);
	int64_t size = 192 * KB;

	EACH (struct event_facts, event, evidence->manifest.events)
		size += 2 * (int64_t)strlen(event->format);
	fallocate(reserve, 0, 0, size);
}

void release_space(const struct bundle *bundle)
{
	unlinkat(bundle->directory, RESERVE_FILE, 0);
}

/* They take a megabyte, and give away the kernel's layout, so they come only if a record needs them. */
static bool needs_kallsyms(const struct evidence *evidence)
{
	const struct manifest *manifest = &evidence->manifest;
	g_autoptr(GRegex) prints_symbol = g_regex_new("%p[sSfFB]", 0, 0, NULL);
	g_autofree bool *tested = g_new0(bool, length(manifest->events));

	if (strcmp(manifest->tracer, "nop") != 0 || manifest_has_option(manifest, "stacktrace"))
		return true;
	EACH (struct cpu_facts, cpu, evidence->cpus)
		EACH (struct checkpoint, checkpoint, cpu->checkpoints)
			EACH (struct firings, firings, checkpoint->firings) {
				const struct event_facts *event =
					AT(manifest->events, struct event_facts, firings->event);

				if (!tested[firings->event] &&
				    g_regex_match(prints_symbol, event->format, 0, NULL))
					return true;
				tested[firings->event] = true;
			}
	return false;
}

static int64_t spooled_bytes(const struct bundle *bundle, const struct evidence *evidence)
{
	int64_t total = 0;

	EACH (struct cpu_facts, cpu, evidence->cpus) {
		g_autofree char *name = spool_name(cpu->cpu);
		struct stat status;

		if (fstatat(bundle->directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			total += status.st_size;
	}
	return total;
}

static bool write_trace(const struct bundle *bundle, struct evidence *evidence, char *task_names,
                        GError **error)
{
	int64_t available;

	disk_reserve(bundle->directory, &available);

	bool tight = available < spooled_bytes(bundle, evidence) + ROOM_FOR_KALLSYMS;
	g_autofree char *kallsyms = available > ROOM_FOR_KALLSYMS && needs_kallsyms(evidence)
	                                    ? read_text_file("/proc/kallsyms")
	                                    : NULL;
	g_autofree char *printk_formats = tracefs_read(NULL, "printk_formats");
	const struct trace_symbols symbols = { task_names, kallsyms, printk_formats };
	auto_fd trace = bundle_create_file(bundle, TRACE_FILE);

	if (trace < 0)
		return fail_errno(error, "cannot create " TRACE_FILE);
	if (!assemble_trace(bundle, evidence, &symbols, trace, tight, error))
		return false;
	evidence->trace_digest = file_digest(trace);
	return true;
}

bool seal_bundle(const struct bundle *bundle, struct evidence *evidence, char *task_names, GError **error)
{
	if (!checkpoints_load(bundle, evidence, &evidence->checkpoints_digest, error) ||
	    !evidence_validate(evidence, error) || !write_trace(bundle, evidence, task_names, error))
		return false;
	evidence->finished = true;
	g_clear_pointer(&evidence->start_edge.cuts, g_array_unref);
	g_clear_pointer(&evidence->end_edge.cuts, g_array_unref);
	if (!evidence_save(bundle, evidence, error))
		return false;
	EACH (struct cpu_facts, cpu, evidence->cpus) {
		g_autofree char *name = spool_name(cpu->cpu);

		unlinkat(bundle->directory, name, 0);
	}
	return true;
}
