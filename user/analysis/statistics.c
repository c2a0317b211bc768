#include "analysis/statistics.h"

#define NORMAL_QUANTILE 1.959964
/* Fewer batches say too little of their own spread. */
#define FEWEST_BATCHES 3

static int ascending(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return ORDER(a, b);
}

void sort_counts(GArray *counts)
{
	if (counts)
		g_array_sort(counts, ascending);
}

int64_t percentile(const GArray *sorted_counts, double fraction)
{
	int64_t count = (int64_t)length(sorted_counts);
	/* Or 0.07 of 100, which is a hair over 7, would be the eighth. */
	int64_t rank = (int64_t)ceil(fraction * (double)count * (1 - 1e-12));

	return count ? *AT(sorted_counts, int64_t, CLAMP(rank, 1, count) - 1) : UNKNOWN;
}

/* A table, and beyond it the Cornish-Fisher series. A fraction of a degree counts for nothing. */
double student_t(double degrees_of_freedom)
{
	static const double table[] = {
		NAN, 12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060
	};
	double z = NORMAL_QUANTILE, n = floor(degrees_of_freedom + 1e-9);

	if (n < (double)G_N_ELEMENTS(table))
		return table[(size_t)MAX(n, 0)];
	return z + (pow(z, 3) + z) / (4 * n) + (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * n * n) +
	       (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / (384 * n * n * n);
}

static struct estimate around(double value, double margin)
{
	return (struct estimate){ value, value - margin, value + margin };
}

static double margin_of_mean(double squared_deviations, double count)
{
	return student_t(count - 1) * sqrt(MAX(squared_deviations, 0) / (count - 1) / count);
}

struct estimate estimate_mean(const GArray *values)
{
	double count = (double)length(values), sum = 0, deviations = 0;

	if (!length(values))
		return NO_ESTIMATE;
	EACH (double, value, values)
		sum += *value;
	EACH (double, value, values)
		deviations += pow(*value - sum / count, 2);
	return around(sum / count, margin_of_mean(deviations, count));
}

struct estimate estimate_ratio(const GArray *numerators, const GArray *denominators)
{
	g_autoptr(GArray) logarithms = NULL;

	for (size_t i = 0; i < MIN(length(numerators), length(denominators)); i++) {
		double logarithm = log(*AT(numerators, double, i) / *AT(denominators, double, i));

		if (!isfinite(logarithm))
			return NO_ESTIMATE;
		*APPEND(logarithms, double) = logarithm;
	}

	struct estimate mean = estimate_mean(logarithms);

	return (struct estimate){ exp(mean.value), exp(mean.low), exp(mean.high) };
}

static int ascending_reals(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return ORDER(a, b);
}

static double chance_of_heads(size_t heads, size_t tosses)
{
	double n = (double)tosses, k = (double)heads;

	return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * G_LN2);
}

/* Each value lies below the true median as a coin falls heads. */
struct estimate estimate_median(GArray *values)
{
	size_t count = length(values), rank = 0;

	if (!has_value(estimate_mean(values)))
		return NO_ESTIMATE;
	g_array_sort(values, ascending_reals);
	for (double chance = 0; (chance += chance_of_heads(rank, count)) <= 0.025;)
		rank++;
	return (struct estimate){ (*AT(values, double, count / 2) + *AT(values, double, (count - 1) / 2)) / 2,
		                  rank ? *AT(values, double, rank - 1) : NAN,
		                  rank ? *AT(values, double, count - rank) : NAN };
}

struct estimate add_weighted(struct estimate a, double weight, struct estimate b)
{
	if (weight == 0)
		return a;
	return (struct estimate){ a.value + weight * b.value, a.low + weight * (weight > 0 ? b.low : b.high),
		                  a.high + weight * (weight > 0 ? b.high : b.low) };
}

int64_t series_count(const struct series *series)
{
	int64_t count = 0;

	EACH (struct batch, batch, series->batches)
		count += batch->count;
	return count;
}

/* The wider of two intervals: that of independent samples, and that of the batches' own means. */
struct estimate series_mean(const struct series *series)
{
	double count = (double)series_count(series), sum = 0, squared_counts = 0, residuals = 0;

	if (count <= 0)
		return NO_ESTIMATE;
	EACH (struct batch, batch, series->batches) {
		sum += (double)batch->sum;
		squared_counts += pow((double)batch->count, 2);
	}

	double mean = sum / count, margin = margin_of_mean(series->squares - sum * mean, count);
	double batches = count * count / squared_counts; /* as many equal ones would tell as much */

	EACH (struct batch, batch, series->batches)
		residuals += pow((double)batch->sum - mean * (double)batch->count, 2);
	if (batches >= FEWEST_BATCHES)
		margin = MAX(margin,
		             student_t(batches - 1) * sqrt(residuals * batches / (batches - 1)) / count);
	return around(mean, margin);
}
