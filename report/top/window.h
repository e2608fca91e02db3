/* The samples of a growing profile: the latest few seconds, and all of them.  Not locked. */
#ifndef SONDE_WINDOW_H
#define SONDE_WINDOW_H

#include "report/profile.h"

struct interval {
	int64_t taken; /* on CLOCK_MONOTONIC */
	struct table samples;
};

/* Set length, and leave the rest at zero. */
struct window {
	int64_t length; /* in nanoseconds */
	VEC(struct interval) intervals;
	struct table all; /* of struct profile_sample, as are the intervals' */
};

/* Moves the profile's samples in, and drops the intervals that are older than the length. */
void window_take(struct window *window, struct profile *profile, int64_t now);

/* Forgets every sample.  The window stays usable. */
void window_free(struct window *window);

#endif
