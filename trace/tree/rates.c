#include "trace/tree/rates.h"

#include "lib/base/clock.h"

int64_t jiffy_ns(void)
{
	struct timespec tick = { .tv_nsec = 4 * NS_PER_MS };

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return timespec_ns(tick);
}

int64_t jiffies_per_second(void)
{
	return (NS_PER_SECOND + jiffy_ns() / 2) / jiffy_ns();
}

#ifdef __x86_64__
struct reading {
	int64_t ns, cycles;
};

/* The closest pair of several, since one may be interrupted. */
static struct reading read_both(void)
{
	struct reading best = { 0 };
	int64_t least = INT64_MAX;

	for (int i = 0; i < 8; i++) {
		int64_t before = (int64_t)__builtin_ia32_rdtsc(), ns = clock_ns(CLOCK_MONOTONIC);
		int64_t gap = (int64_t)__builtin_ia32_rdtsc() - before;

		if (gap < least) {
			least = gap;
			best = (struct reading){ ns, before + gap / 2 };
		}
	}
	return best;
}

int64_t cycle_khz(void)
{
	static int64_t khz;

	if (!khz) {
		struct reading first = read_both();

		nanosleep(&(struct timespec){ .tv_nsec = 10 * NS_PER_MS }, NULL);

		struct reading last = read_both();
		khz = (int64_t)((double)(last.cycles - first.cycles) * NS_PER_MS /
				(double)(last.ns - first.ns));
	}
	return khz;
}
#else
int64_t cycle_khz(void)
{
	int64_t hz;

	__asm__("mrs %0, cntfrq_el0" : "=r"(hz));
	return hz / 1000;
}
#endif
