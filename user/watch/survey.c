#include "watch/survey.h"

#include <string.h>

#include "base/text.h"

/* A PID list is a table of bitmaps. Its first table covers every PID that a kernel gives out. */
#define PID_BITMAPS 256
#define PIDS_IN_BITMAP 16384
#define MOST_PIDS 65536

static const char *const option_names[OPTION_COUNT] = { "stacktrace", "userstacktrace", "event-fork",
	                                                "pause-on-trace" };
static const char *const option_bits[OPTION_COUNT] = { "TRACE_ITER_STACKTRACE_BIT",
	                                               "TRACE_ITER_USERSTACKTRACE_BIT",
	                                               "TRACE_ITER_EVENT_FORK_BIT",
	                                               "TRACE_ITER_PAUSE_ON_TRACE_BIT" };

struct surveyor surveyor_new(struct lookout *lookout)
{
	g_autofree char *clocks = tracefs_read_line(NULL, "trace_clock");
	struct surveyor surveyor = {
		lookout, g_regex_split_simple("[][ ]+", g_strstrip(g_strdelimit(clocks, "[]", ' ')), 0, 0)
	};

	kernel_constants(option_bits, surveyor.option_bits, OPTION_COUNT);
	return surveyor;
}

void surveyor_clear(struct surveyor *surveyor)
{
	g_clear_pointer(&surveyor->clocks, g_strfreev);
}

const char *clock_name(const struct surveyor *surveyor, uint64_t number)
{
	return number < g_strv_length(surveyor->clocks) ? surveyor->clocks[number] : "unknown";
}

/* A size of 0 reads a string. The result lasts until the next call. */
static const void *copy_out(const struct surveyor *surveyor, uint64_t address, size_t size)
{
	struct witness_bpf *skeleton = surveyor->lookout->witness->skeleton;

	return address && run_program(skeleton->progs.copy_out, address, size, 0) == 0 ? skeleton->bss->copied
	                                                                               : NULL;
}

static bool has_bit(const uint8_t *bits, size_t index)
{
	return bits[index / 8] >> (index % 8) & 1;
}

static GArray *read_pid_list(const struct surveyor *surveyor, uint64_t address)
{
	uint64_t bitmaps[PID_BITMAPS];
	const void *table = copy_out(surveyor, address, sizeof(bitmaps));
	GArray *pids = NULL;

	if (!table)
		return NULL;
	memcpy(bitmaps, table, sizeof(bitmaps));
	for (size_t i = 0; i < PID_BITMAPS && length(pids) < MOST_PIDS; i++) {
		const uint8_t *bits = copy_out(surveyor, bitmaps[i], PIDS_IN_BITMAP / 8);

		for (size_t bit = 0; bits && bit < PIDS_IN_BITMAP; bit++)
			if (has_bit(bits, bit))
				*APPEND(pids, int64_t) = (int64_t)(i * PIDS_IN_BITMAP + bit);
	}
	return pids;
}

static char *read_cpu_mask(const struct surveyor *surveyor, uint64_t address)
{
	size_t count = surveyor->lookout->witness->cpu_count;
	const uint8_t *bits = copy_out(surveyor, address, (count + 7) / 8);
	g_autofree struct cpu_set *mask = g_new0(struct cpu_set, 1);

	for (size_t cpu = 0; bits && cpu < count; cpu++)
		mask->has[cpu] = has_bit(bits, cpu);
	return format_cpu_mask(mask, (int)count);
}

static char **name_options(const struct surveyor *surveyor, const struct survey *survey)
{
	g_autoptr(GStrvBuilder) options = g_strv_builder_new();

	g_strv_builder_add(options, survey->overwrite ? "overwrite" : "nooverwrite");
	for (size_t i = 0; i < OPTION_COUNT; i++)
		if (surveyor->option_bits[i] != UNKNOWN && survey->options >> surveyor->option_bits[i] & 1)
			g_strv_builder_add(options, option_names[i]);
	return g_strv_builder_end(options);
}

static bool sights_the_same(const struct surveyor *surveyor, size_t count, const GArray *earlier)
{
	return earlier && count == earlier->len &&
	       memcmp(earlier->data, surveyor->lookout->sightings, count * sizeof(struct sighting)) == 0;
}

struct settings survey_settings(const struct surveyor *surveyor, struct settings *earlier)
{
	struct witness_bpf *skeleton = surveyor->lookout->witness->skeleton;

	run_program(skeleton->progs.take_survey, 0, 0, 0);

	struct settings settings = { skeleton->bss->survey };
	const struct survey *survey = &settings.survey;

	settings.tracer = g_strdup(copy_out(surveyor, survey->tracer_name, 0) ?: "nop");
	settings.cpu_mask = read_cpu_mask(surveyor, survey->cpu_mask);
	settings.options = name_options(surveyor, survey);
	settings.pids = read_pid_list(surveyor, survey->pid_lists[0]);
	settings.notrace_pids = read_pid_list(surveyor, survey->pid_lists[1]);
	settings.same_events = earlier && sights_the_same(surveyor, survey->sightings, earlier->sightings);
	if (settings.same_events) {
		settings.sightings = g_steal_pointer(&earlier->sightings);
		settings.filters = g_steal_pointer(&earlier->filters);
		return settings;
	}
	for (size_t i = 0; i < survey->sightings; i++) {
		const struct sighting *sighting = &surveyor->lookout->sightings[i];

		*APPEND(settings.sightings, struct sighting) = *sighting;
		*APPEND(settings.filters, struct kernel_filter) =
			parse_kernel_filter(copy_out(surveyor, sighting->filter_text, 0));
	}
	return settings;
}

void settings_clear(struct settings *settings)
{
	EACH (struct kernel_filter, filter, settings->filters)
		kernel_filter_clear(filter);
	g_clear_pointer(&settings->filters, g_array_unref);
	g_clear_pointer(&settings->sightings, g_array_unref);
	g_clear_pointer(&settings->pids, g_array_unref);
	g_clear_pointer(&settings->notrace_pids, g_array_unref);
	g_strfreev(settings->options);
	g_free(settings->cpu_mask);
	g_free(settings->tracer);
	*settings = (struct settings){ 0 };
}
