/* Events that are counted, not sampled, on threads or on CPUs.  One thread owns a set. */
#ifndef SONDE_COUNTERS_H
#define SONDE_COUNTERS_H

#include "events/hit/armed.h"

/* What one event gained in one place, or in all. */
struct count {
	const struct event *event;
	int place;		   /* a CPU or a thread's id; -1 for the sum over all */
	uint64_t raw;		   /* as the kernel counted it */
	double scaled;		   /* with the time off the counter filled in at the same rate */
	uint64_t enabled, running; /* in nanoseconds */
	uint64_t unseen; /* the enabled time of parts that never ran, which scaled leaves out */
};

typedef VEC(struct count) count_vec;

/* It was due, but never got a counter, so nothing is known.  That is not a count of zero. */
static inline bool count_is_unknown(const struct count *count)
{
	return count->enabled && !count->running;
}

/* The share of the time that it was on a counter. */
double count_percent(const struct count *count);

/* It was off its counter for over 1% of the time, so its value is the scaled one. */
bool count_is_estimate(const struct count *count);
uint64_t count_value(const struct count *count);

/* Adds a part that had a counter of its own, scaled by its own times. */
void count_add(struct count *count, uint64_t raw, uint64_t enabled, uint64_t running);

/* Start with { .events = list }, which is borrowed and may not change. */
struct counters {
	const event_vec *events;
	const struct armed_probes *probes; /* theirs, if any is a probe; borrowed */
	VEC(struct counter) all;
	struct blocked_time *blocked; /* NULL without off-cpu */
};

enum counted_thread {
	COUNT_THREAD_ALONE,
	COUNT_WITH_CHILDREN, /* and the threads and processes that it goes on to start */
	COUNT_FROM_EXEC,     /* the same, but it starts by itself at the next exec */
};

/* Errors keep their errnum, which is ESRCH for a thread that has ended. */
struct error *counters_add_thread(struct counters *counters, pid_t tid, enum counted_thread how);

/* A CPU that is offline is accepted, and joins in counters_follow_hotplug(). */
struct error *counters_add_cpus(struct counters *counters, const struct cpuset *cpus);

void counters_start(struct counters *counters);

/* The kernel drops a CPU's counters when it goes offline.  This reopens them once it is back. */
void counters_follow_hotplug(struct counters *counters);

/* Appends what was gained since the last call, by event, and by place too if separate. */
void counters_take(struct counters *counters, bool separate, count_vec *counts);

void counters_close(struct counters *counters);

#endif
