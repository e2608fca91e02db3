/*
 * Counts off-cpu, without stacks.  A thread of its own reads the kernel's rings; one other thread
 * makes all these calls.
 */
#ifndef SONDE_BLOCKED_TIME_H
#define SONDE_BLOCKED_TIME_H

#include "events/event.h"

struct blocked_time;

/* NULL, with errno, on failure.  blocked_time_destroy() accepts NULL. */
struct blocked_time *blocked_time_create(void);
void blocked_time_destroy(struct blocked_time *blocked);

/*
 * Watches a thread (cpu is -1) or a CPU (tid is -1).  attr gives inherit and enable_on_exec.
 * False, with errno, on failure.
 */
bool blocked_time_watch(struct blocked_time *blocked, const struct perf_event_attr *attr, pid_t tid,
			int cpu);

/* Enables the watches, but for those that an exec enables. */
void blocked_time_start(struct blocked_time *blocked);

/* Brings the totals up to now, with the waits that are not over.  Warns if records were lost. */
void blocked_time_settle(struct blocked_time *blocked);

/* In microseconds.  A wait belongs to the CPU that it began on. */
uint64_t blocked_time_total(struct blocked_time *blocked, pid_t tid, int cpu);

#endif
