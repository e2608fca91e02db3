/* Means of repeated measurements, and how far apart two of them are.  Any thread. */
#ifndef SONDE_ESTIMATE_H
#define SONDE_ESTIMATE_H

#include "lib/base/macros.h"

/* A zeroed one has seen only zeros. */
struct tally_of_runs {
	double sum, sum_of_squares; /* of each run's amount */
	double samples;		    /* that those amounts came from */
	bool is_weighted; /* each has a measured amount, as a wait or an allocation does */
};

struct change {
	double before, after; /* the means */
	double low, high;     /* after - before lies between these, with 95% confidence */
};

/*
 * With several runs on a side the noise is their spread, by Welch's test.  With one, it can only be
 * the chance in which samples fall.  Each side has at least one run.
 */
struct change estimate_change(const struct tally_of_runs *before, size_t runs_before,
			      const struct tally_of_runs *after, size_t runs_after);

static inline bool change_is_beyond_noise(const struct change *change)
{
	return change->low > 0 || change->high < 0;
}

#endif
