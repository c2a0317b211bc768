/* Known answers, and seeded simulations of how often each interval holds the truth. */
#include "analysis/statistics.h"

#include "render/plot.h"
#include "support/test.h"

#define TRIALS 2000

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Three standard errors of 2,000 trials are 1.5 points. */
static void expect_coverage(const char *what, int held, double most)
{
	double share = (double)held / TRIALS;

	expect(share >= 0.935 && share <= most, "%s: %.3f of the intervals hold the truth", what, share);
}

TEST(percentiles_are_by_nearest_rank)
{
	g_autoptr(GArray) values = NULL;

	expect_equal(percentile(values, 0.5), UNKNOWN);
	for (int64_t value = 100; value > 0; value--)
		*APPEND(values, int64_t) = value;
	sort_counts(values);
	for (int percent = 1; percent <= 100; percent++)
		expect_equal(percentile(values, percent / 100.0), percent);
	expect_equal(percentile(values, 0), 1);
	expect_equal(percentile(values, 0.991), 100);
}

TEST(students_t_leaves_five_percent_outside)
{
	for (int n = 1; n <= 200; n++) {
		double scale = exp(lgamma((n + 1) / 2.0) - lgamma(n / 2.0)) / sqrt(n * G_PI);
		double step = student_t(n) / 2000, area = 0;

		for (int i = 0; i < 2000; i++)
			area += 2 * step * scale * pow(1 + pow((i + 0.5) * step, 2) / n, -(n + 1) / 2.0);
		expect(fabs(area - 0.95) < 1e-4, "%f with %d degrees of freedom", area, n);
	}
}

TEST(one_value_has_no_interval_and_none_has_no_estimate)
{
	g_autoptr(GArray) values = NULL;

	assert_false(has_value(estimate_mean(values)));
	assert_false(has_value(series_mean(&(struct series){ 0 })));
	*APPEND(values, double) = 7;
	assert_true(estimate_mean(values).value == 7 && isnan(estimate_mean(values).low));
	assert_false(excludes(estimate_ratio(values, values), 2));
}

TEST(the_interval_of_a_median_covers_95_percent_whatever_the_outliers)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(9);
	int held = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(GArray) values = NULL;

		for (int i = 0; i < 9; i++)
			*APPEND(values, double) = exp(5 * normal(random));
		held += !excludes(estimate_median(values), 1);
	}
	expect_coverage("median", held, 0.975);
}

/* With no slowdown this is "off" against "off", which must claim an effect one time in twenty. */
TEST(the_interval_of_a_slowdown_covers_95_percent_despite_drift)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(6);

	for (int runs = 2; runs <= 32; runs *= 4)
		for (int percent = 100; percent <= 130; percent += 30) {
			int held = 0;

			for (int trial = 0; trial < TRIALS; trial++) {
				g_autoptr(GArray) traced = NULL;
				g_autoptr(GArray) untraced = NULL;
				double speed = 1;

				for (int run = 0; run < runs; run++) {
					speed *= exp(0.2 * normal(random));
					*APPEND(untraced, double) = speed * (1 + 0.05 * normal(random));
					*APPEND(traced, double) =
						speed * percent / 100 * (1 + 0.05 * normal(random));
				}
				held += !excludes(estimate_ratio(traced, untraced), percent / 100.0);
			}
			expect_coverage("slowdown", held, 0.965);
		}
}

/* Skewed costs of mean 1,000, in batches of unequal size, with a level that wanders by `drift`. */
static bool series_holds(GRand *random, int batches, int most_samples, double drift)
{
	g_autoptr(GArray) sums = NULL;
	double squares = 0, level = normal(random);

	for (int i = 0; i < batches; i++) {
		struct batch *batch = APPEND(sums, struct batch);

		for (int64_t left = draw(random, most_samples / 4, most_samples); left > 0; left--) {
			level = 0.8 * level + 0.6 * normal(random);

			int64_t cost = llround(1000 * exp(0.5 * normal(random) - 0.125) + drift * level);

			*batch = (struct batch){ batch->count + 1, batch->sum + cost };
			squares += pow((double)cost, 2);
		}
	}
	return !excludes(series_mean(&(struct series){ sums, squares }), 1000);
}

TEST(the_interval_of_a_cost_covers_95_percent_of_skewed_and_correlated_samples)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(16);
	int independent = 0, one_burst = 0, correlated = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		independent += series_holds(random, 16, 20, 0);
		one_burst += series_holds(random, 1, 200, 0);
		correlated += series_holds(random, 16, 100, 1000);
	}
	expect_coverage("independent", independent, 0.985);
	expect_coverage("one burst", one_burst, 0.965);
	expect_coverage("correlated", correlated, 0.975);
}

TEST(plots_keep_their_width_and_show_the_smallest_value)
{
	g_autofree char *drawn = NULL;
	size_t size;
	struct terminal terminal = { open_memstream(&drawn, &size) };

	plot_bar(terminal, PLAIN, 1e-9, 1, 4);
	plot_bar(terminal, PLAIN, NAN, 1, 2);
	plot_bar(terminal, PLAIN, 5, 1, 3);
	plot_split_bar(terminal, 1e6, 1, 1e6, 4);
	fclose(terminal.out);
	assert_string_equal(drawn, "#     ######X");
}
