/* The logic of `qualify` and `overhead`, on made-up machines whose truth is known. */
#include "analysis/capacity.h"

#include "analysis/prices.h"
#include "support/test.h"
#include "trace/marker.h"

#define auto_ladder __attribute__((cleanup(ladder_clear))) struct ladder

static bool has_finding(const GArray *findings, const char *code)
{
	EACH (struct finding, finding, findings)
		if (strcmp(finding->code, code) == 0)
			return true;
	return false;
}

TEST(a_roll_call_tells_missing_repeated_and_reordered_apart_though_the_count_is_right)
{
	static const int64_t numbers[] = { 0, 2, 1, 2, 5, 77 };
	struct roll_call roll_call = roll_call_begin(6);

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		roll_call_answer(&roll_call, numbers[i]);

	struct identities found = roll_call_end(&roll_call);

	assert_memory_equal(&found, &((struct identities){ 6, 4, 2, 2, 1 }), sizeof(found));
}

static struct ladder blank_ladder(const char *mode)
{
	return (struct ladder){ .mode = g_strdup(mode),
		                .buffer_kb = 1408,
		                .page_size = 4096,
		                .record_bytes = 40,
		                .step_ns = NS_PER_S / 5,
		                .flat_out_rate = 1000000,
		                .drain_bytes_per_s = 100 * MB,
		                .budget_kb = 1024 * KB,
		                .online_cpus = 1 };
}

/* Bursts lose above `limit`, the steady flow above ten times that, and the generator reaches `fastest`. */
static void climb(struct ladder *ladder, int64_t limit, int64_t fastest)
{
	for (int64_t rate; (rate = next_rate(ladder));) {
		struct step step = { rate };
		int64_t count = rate / 5, reached = MIN(rate, fastest);

		for (int flow = 0; flow < FLOWS; flow++) {
			bool loses = reached > (flow == STEADY ? 10 * limit : limit);

			*APPEND(step.trials[flow], struct cpu_trial) = (struct cpu_trial){
				0, count * NS_PER_S / reached, { count, count - loses, loses }
			};
		}
		add_step(ladder, step);
		assert_true(ladder->steps->len <= 16);
	}
}

TEST(the_ladder_ends_just_below_the_true_limit_or_at_the_generators)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (int trial = 0; trial < 500; trial++) {
		int64_t limit = (int64_t)exp(g_rand_double_range(random, 4, 18)),
			fastest = draw(random, 100000, 9000000);
		auto_ladder ladder = blank_ladder("stream");
		auto_capacity capacity = { 0 };

		climb(&ladder, limit, fastest);
		work_out_capacity(&ladder, &capacity);
		expect((double)capacity.lossless_rate >= (double)MIN(limit, fastest) / 1.25 &&
		               (capacity.lossless_rate <= limit || limit >= fastest),
		       "%" PRId64 " for a limit of %" PRId64, capacity.lossless_rate, limit);
		expect_equal(has_finding(capacity.findings, "generator-limit"), limit >= fastest);
	}
}

TEST(a_set_up_that_always_loses_has_no_lossless_rate)
{
	auto_ladder ladder = blank_ladder("stream");
	auto_capacity capacity = { 0 };

	climb(&ladder, 0, 1000000);
	work_out_capacity(&ladder, &capacity);
	expect_equal(capacity.lossless_rate, UNKNOWN);
	assert_true(has_finding(capacity.findings, "no-lossless-rate") && capacity.advised_kb > 0);
}

/* Ten seconds, of which the first `busy_ms` write `bytes_per_ms`. */
static void add_workload(struct ladder *ladder, int64_t busy_ms, int64_t bytes_per_ms, int64_t lost)
{
	struct cpu_traffic *cpu = APPEND(ladder->workload.cpus, struct cpu_traffic);
	int64_t kept = busy_ms * bytes_per_ms / 40 - lost;

	*cpu = (struct cpu_traffic){ .kept = { kept, kept * 40 }, .lost = lost, .bin_ns = NS_PER_MS };
	APPEND(ladder->workload.events, struct event_traffic)->own = cpu->kept;
	for (int64_t ms = 0; ms < busy_ms; ms++)
		*APPEND(cpu->bins, int64_t) = bytes_per_ms;
	ladder->workload_ns = 10 * NS_PER_S;
}

TEST(a_burst_gets_a_ring_for_its_backlog_and_a_sustained_overload_gets_none)
{
	auto_ladder burst = blank_ladder("stream");
	auto_ladder flood = blank_ladder("stream");
	auto_ladder starved = blank_ladder("stream");
	struct capacity capacities[3];

	/* 60 MB in 200 ms, of which 20 MB are drained meanwhile; and 15 MB come during a stall. */
	add_workload(&burst, 200, 300 * MB / 1000, 0);
	add_workload(&flood, 10000, 110 * MB / 1000, 0);
	add_workload(&starved, 10000, 40000, 9000000);
	work_out_capacity(&burst, &capacities[0]);
	work_out_capacity(&flood, &capacities[1]);
	work_out_capacity(&starved, &capacities[2]);
	expect_equal(capacities[0].advised_kb, 128 * KB);
	expect_equal(capacities[1].advised_kb, flood.budget_kb);
	for (int i = 0; i < 3; i++) {
		expect_equal(has_finding(capacities[i].findings, "sustained-overload"), i > 0);
		expect_equal(capacities[i].advice_suffices, i == 0);
		capacity_clear(&capacities[i]);
	}
}

static void add_marker(struct traffic *traffic, int64_t time, int32_t pid, const char *text)
{
	uint8_t page[256] = { 0 };
	const uint32_t words[] = { 4 + 32, 0, 32 / 4, MARKER_TYPE, pid };

	memcpy(page, &time, sizeof(time));
	memcpy(page + 8, words, sizeof(words));
	g_strlcpy((char *)page + PAGE_HEADER_SIZE + 4 + 16, text, 16);
	traffic_add_page(traffic, page);
}

TEST(requests_pair_by_thread_across_cpus_and_bins_keep_every_byte)
{
	auto_traffic traffic = { 0 };
	int64_t bytes = 0;

	traffic_init(&traffic, &(struct manifest){ .page_size = 256 }, 0);
	traffic_begin_cpu(&traffic, 0);
	add_marker(&traffic, 5, 1, "E|1\n");
	add_marker(&traffic, 30, 1, "E|1\n");
	add_marker(&traffic, 31, 2, "B|1|unfinished");
	add_marker(&traffic, 40, 1, "ops=4\n");
	add_marker(&traffic, 3600 * NS_PER_S, 1, "E\n");
	traffic_end_cpu(&traffic, 2);
	traffic_begin_cpu(&traffic, 1);
	add_marker(&traffic, 10, 1, "B|1|outer\n");
	add_marker(&traffic, 20, 1, "B|1|inner\n");
	add_marker(&traffic, 50, 3, "E|1\n");
	add_marker(&traffic, 60, 1, "ops=3");
	traffic_end_cpu(&traffic, 0);

	g_autoptr(GArray) requests = traffic_requests(&traffic);

	expect_equal(length(requests), 2);
	expect_equal(percentile(requests, 0), 10);
	expect_equal(percentile(requests, 1), 3600 * NS_PER_S - 10);
	expect_equal(traffic.operations, 7);
	EACH (int64_t, bin, AT(traffic.cpus, struct cpu_traffic, 0)->bins)
		bytes += *bin;
	expect_equal(bytes, (5 + 2) * 36);
}

TEST(every_cost_falls_in_the_bucket_that_names_it)
{
	for (__u64 ns = 0; ns < 1U << LONGEST_COST_BITS; ns += 1 + ns / 100)
		assert_in_range(ns, cost_bucket_start(cost_bucket(ns)),
		                cost_bucket_start(cost_bucket(ns) + 1) - 1);
	expect_equal(cost_bucket((1U << LONGEST_COST_BITS) - 1), COST_BUCKETS - 1);
}

static void add_samples(struct cost_samples *samples, enum cost_kind kind, int64_t count, int64_t ns)
{
	*APPEND(samples->series[kind].batches, struct batch) = (struct batch){ count, count * ns };
	samples->series[kind].squares += (double)(count * ns * ns);
	samples->histogram = samples->histogram ?: g_new0(struct cost_histogram, 1);
	samples->histogram->counts[cost_bucket(ns)] += kind == COST_WITNESS ? 0 : count;
	samples->longest = MAX(samples->longest, ns);
}

TEST(prices_follow_from_the_samples_and_a_rare_stall_shows_in_the_tail)
{
	auto_measurement measurement = {
		.elapsed_ns = NS_PER_S / 2, .online_cpus = 4, .runs_wanted = 2, .witness_in_runs = true
	};
	struct measured_event *event = APPEND(measurement.events, struct measured_event);
	auto_prices prices = { 0 };

	*APPEND(measurement.cpus, int64_t) = 0;
	*APPEND(event->fired, int64_t) = 100000;
	event->name = g_strdup("a:b");
	add_samples(&event->samples, COST_REJECTED, 750, 40);
	add_samples(&event->samples, COST_RECORDED, 249, 200);
	add_samples(&event->samples, COST_RECORDED, 1, 20200);
	add_samples(&event->samples, COST_WITNESS, 1000, 50);
	/* Two CPUs are busy for 100 ms, and the traced runs take 1.02 and 0.99 times as long. */
	for (int i = 0; i < 2; i++) {
		*APPEND(measurement.untraced, struct timed_run) =
			(struct timed_run){ 100 * NS_PER_MS, 200 * NS_PER_MS };
		*APPEND(measurement.traced, struct timed_run) =
			(struct timed_run){ (102 - 3 * i) * NS_PER_MS };
	}
	work_out_prices(&measurement, 0.01, &prices);

	const struct priced_event *priced = AT(prices.events, struct priced_event, 0);

	assert_float_equal(priced->cost.value, 100, 1e-4);
	assert_float_equal(priced->accepted.value, 280, 1e-4);
	assert_float_equal(priced->share.value, 0.02, 1e-7);
	assert_in_range(priced->median, 40, 41);
	assert_in_range(priced->p99, 200, 207);
	expect_equal(priced->longest, 20200);
	assert_float_equal(prices.predicted_slowdown.value, 1 + 100000 * 150e-9 / 2 / 0.1, 1e-6);
	assert_true(has_finding(prices.findings, "noise-exceeds-effect"));
	expect_equal(prices.events_needed, 299);
}
