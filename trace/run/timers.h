/* When the timer probes that run outside the kernel are due, by CLOCK_MONOTONIC.  Not locked. */
#ifndef SONDE_TRACE_TIMERS_H
#define SONDE_TRACE_TIMERS_H

#include "lib/base/vec.h"
#include "trace/tree/tree.h"

struct timer {
	const struct probe *probe;
	int64_t due;
};

/* Starts zeroed, and is released with vec_free(). */
typedef VEC(struct timer) timer_vec;

void timers_start(timer_vec *timers, const struct script *script, int64_t now);

/* INT64_MAX if there is no timer. */
int64_t timers_next_due(const timer_vec *timers);

/* The first probe that was due by now and by the deadline, whose timer is then set anew; or NULL.
 */
const struct probe *timers_take_due(timer_vec *timers, int64_t now, int64_t deadline);

#endif
