/* Ratios between counts, such as instructions per cycle and miss rates. */
#ifndef SONDE_METRIC_H
#define SONDE_METRIC_H

#include "events/counters.h"

struct metric {
	double value;
	const char *unit; /* constant; reads on from the value */
	bool estimate;	  /* one of its counts is */
};

/*
 * False if count has no metric, or counts lacks its other half with the same place and flags.
 * elapsed is in nanoseconds, or 0 where CPU time is not a share of it.
 */
bool metric_of(const struct count *count, const count_vec *counts, int64_t elapsed,
	       struct metric *ret);

#endif
