/* Burns a measured amount of CPU time, so that tests hold on a busy or slow machine. */
#ifndef SONDE_TESTS_SPIN_H
#define SONDE_TESTS_SPIN_H

#include <time.h>

/* Keeps a function whole, under its own name. */
#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline double thread_cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* A macro, so that the time is spent in the function that uses it, with no inline frame. */
#define SPIN_MS(ms)                                                                                \
	for (double end_ = thread_cpu_ms() + (ms); thread_cpu_ms() < end_;)                        \
		for (volatile unsigned round_ = 0; round_ < 200000; round_ = round_ + 1) {         \
		}

#endif
