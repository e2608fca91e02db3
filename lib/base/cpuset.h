/* Sets of CPU numbers, which may have gaps.  A zeroed set is empty. */
#ifndef SONDE_CPUSET_H
#define SONDE_CPUSET_H

#include "lib/base/error.h"

/* The most that Linux can be built for. */
enum {
	CPUSET_MAX = 8192
};

struct cpuset {
	uint64_t words[CPUSET_MAX / 64];
};

/* The kernel's list form, such as "0,2-5", with or without a newline.  "" is the empty set. */
bool cpuset_parse(const char *text, struct cpuset *ret);

/* which is "online", "present" or "possible". */
struct error *cpuset_of_system(const char *which, struct cpuset *ret);

bool cpuset_has(const struct cpuset *set, int cpu);
int cpuset_count(const struct cpuset *set);

/* The lowest member above cpu, or -1. */
int cpuset_next(const struct cpuset *set, int cpu);

#define cpuset_for_each(cpu, set)                                                                  \
	for (int cpu = cpuset_next(set, -1); cpu >= 0; cpu = cpuset_next(set, cpu))

#endif
