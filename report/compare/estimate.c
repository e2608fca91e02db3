#include "report/compare/estimate.h"

#include <math.h>

struct mean {
	double value, variance;
	double freedom; /* the degrees of it that the variance has */
};

static struct mean mean_of(const struct tally_of_runs *tally, size_t run_count)
{
	double runs = (double)run_count, value = tally->sum / runs;
	double per_sample = tally->samples ? tally->sum / tally->samples : 0;

	if (run_count == 1)
		return (struct mean){ value, value * per_sample, INFINITY };

	/* Runs that agree exactly still do not measure finer than one period. */
	double spread = (tally->sum_of_squares - runs * value * value) / (runs - 1);
	double least = tally->is_weighted ? 0 : per_sample * per_sample;
	return (struct mean){ value, MAX(spread, least) / runs, runs - 1 };
}

/* Student's t for 95%.  Beyond the table, the first term of its series in 1 / freedom. */
static double critical_value(double freedom)
{
	static const double table[] = { 12.706, 4.303, 3.182, 2.776, 2.571,
					2.447,	2.365, 2.306, 2.262, 2.228 };
	const size_t known = ARRAY_SIZE(table);

	if (freedom < (double)known + 1)
		return table[(size_t)MAX(freedom, 1) - 1];
	return 1.96 + 2.7 / freedom;
}

struct change estimate_change(const struct tally_of_runs *before, size_t runs_before,
			      const struct tally_of_runs *after, size_t runs_after)
{
	struct mean a = mean_of(before, runs_before), b = mean_of(after, runs_after);
	double variance = a.variance + b.variance;
	double unevenness =
		a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom;
	double margin = critical_value(unevenness ? variance * variance / unevenness : INFINITY) *
			sqrt(variance);

	/* Nothing can shrink by more than it was. */
	return (struct change){ a.value, b.value, MAX(b.value - a.value - margin, -a.value),
				b.value - a.value + margin };
}
