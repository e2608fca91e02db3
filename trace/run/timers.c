#include "trace/run/timers.h"

#include "lib/base/clock.h"

static int64_t next_interval(const struct probe *probe)
{
	uint64_t random;

	if (!probe->jitter_ns)
		return probe->interval_ns;
	arc4random_buf(&random, sizeof(random));
	return probe->interval_ns - probe->jitter_ns +
	       (int64_t)(random % (2 * probe->jitter_ns + 1));
}

void timers_start(timer_vec *timers, const struct script *script, int64_t now)
{
	for (unsigned i = 0; i < script->probe_count; i++) {
		const struct probe *probe = script->probes[i];

		if (probe->kind == PROBE_TIMER)
			vec_push(timers, (struct timer){ probe, now + next_interval(probe) });
	}
}

static struct timer *first_timer(const timer_vec *timers)
{
	struct timer *first = NULL;

	vec_for_each(timer, timers)
		if (!first || timer->due < first->due)
			first = timer;
	return first;
}

int64_t timers_next_due(const timer_vec *timers)
{
	const struct timer *timer = first_timer(timers);

	return timer ? timer->due : INT64_MAX;
}

/* A timer keeps to its beat, and makes up for delays of up to a second. */
const struct probe *timers_take_due(timer_vec *timers, int64_t now, int64_t deadline)
{
	struct timer *timer = first_timer(timers);

	if (!timer || timer->due > MIN(now, deadline))
		return NULL;
	timer->due = MAX(timer->due, now - NS_PER_SECOND) + next_interval(timer->probe);
	return timer->probe;
}
