/* Time in nanoseconds. */
#ifndef SONDE_CLOCK_H
#define SONDE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* A time-out for poll() that ends no sooner than a deadline on CLOCK_MONOTONIC. */
static inline int ms_until(int64_t deadline)
{
	int64_t ms = (deadline - clock_ns(CLOCK_MONOTONIC) + NS_PER_MS - 1) / NS_PER_MS;

	return ms < 0 ? 0 : (int)(ms < INT32_MAX ? ms : INT32_MAX);
}

#endif
