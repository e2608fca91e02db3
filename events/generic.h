/* The events that the kernel names alike on every CPU.  Constant, so any thread may use them. */
#ifndef SONDE_GENERIC_H
#define SONDE_GENERIC_H

#include <linux/perf_event.h>

#include "lib/base/macros.h"

struct generic_event {
	const char *name, *alias; /* alias may be NULL */
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* Hardware events, then caches, then software.  Ends with a zeroed row. */
extern const struct generic_event generic_events[];

/* NULL if no event has that name or alias. */
const struct generic_event *generic_event_find(const char *name);

/* Whether it is cpu-clock or task-clock, which count nanoseconds. */
bool generic_is_clock(const struct perf_event_attr *attr);

#endif
