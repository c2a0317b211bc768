/* Percentiles, and estimates with 95% intervals. */
#pragma once

#include <math.h>

#include "base/base.h"

/* What is not known is NAN. A value can be known without its interval. */
struct estimate {
	double value, low, high;
};

#define NO_ESTIMATE ((struct estimate){ NAN, NAN, NAN })

static inline bool has_value(struct estimate estimate)
{
	return !isnan(estimate.value);
}

/* False too if the interval is not known. */
static inline bool excludes(struct estimate estimate, double value)
{
	return value < estimate.low || value > estimate.high;
}

void sort_counts(GArray *counts); /* int64_t */
/*
 * The nearest rank, so always one of the values: 0.5 is the median, 1 the maximum. UNKNOWN if there is none.
 */
int64_t percentile(const GArray *sorted_counts, double fraction);

/* The factor on a standard error for a two-sided 95% interval. */
double student_t(double degrees_of_freedom);

/* Both take arrays of independent doubles. The second takes them in pairs, and gives their geometric mean. */
struct estimate estimate_mean(const GArray *values);
struct estimate estimate_ratio(const GArray *numerators, const GArray *denominators);

/* For doubles with outliers. It sorts them. The interval is between two of them, and takes six or more. */
struct estimate estimate_median(GArray *values);

/* a + weight * b. The interval holds however the two are correlated. */
struct estimate add_weighted(struct estimate a, double weight, struct estimate b);

struct batch {
	int64_t count, sum;
};

/* Samples that are too many to keep, summed in successive stretches of time. */
struct series {
	GArray *batches;
	double squares; /* of all the samples */
};

int64_t series_count(const struct series *series);
/* The interval allows for drift and for correlation between neighbours, as far as the batches show them. */
struct estimate series_mean(const struct series *series);
