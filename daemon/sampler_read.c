/* Turns the counts of the sampler's events into losses and times. */
#include "daemon/sampler_counters.h"

size_t sampler_count(const struct sampler *sampler)
{
	size_t count = 0;

	for (size_t place = 0; place < sampler->rings.cpu_count; place++)
		count += sampler->cpus[place].counters.count;
	return count;
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t gained = now > *last ? now - *last : 0;

	*last += gained;
	return gained;
}

bool sampler_read_cpu(const struct sampler *sampler, size_t place, struct ledger *ledger)
{
	int cpu = sampler->rings.rings[place].cpu;
	uint64_t time_here = 0;
	bool lost_records = false;

	vec_for_each(counter, &sampler->cpus[place].counters) {
		struct reading now = { 0 }, *last = &counter->last;

		if (counter->is_note || read(counter->fd, &now, sizeof(now)) <= 0)
			continue;

		uint64_t lost = advance(&last->lost, now.lost);
		if (counter->event == PROCESS_EVENT) {
			ledger_add_loss(ledger, LEDGER_UNKNOWN, cpu, LOSS_PROCESS_RECORDS, lost);
			lost_records |= lost > 0;
			time_here = now.running;
			continue;
		}
		if (counter->event == SWITCH_EVENT) {
			ledger_add_loss(ledger, LEDGER_UNKNOWN, cpu, LOSS_SWITCH_RECORDS, lost);
			continue;
		}
		/* Some of these were only preemptions.  The others are counted as their waits
		 * begin. */
		if (ring_use_of(sampler, counter->event) == RING_FOR_WAITS)
			lost = 0;
		/* A task's event counts as enabled even while the task runs on another CPU. */
		if (counter->is_software)
			now.enabled = now.running;
		else if (follows_tasks(sampler))
			now.enabled = MAX(time_here, now.running);
		ledger_add_loss(ledger, counter->event, cpu, LOSS_RING_FULL, lost);
		ledger_add_gain(ledger, counter->event,
				&(struct event_gain){ advance(&last->value, now.value),
						      advance(&last->enabled, now.enabled),
						      advance(&last->running, now.running) });
	}
	return lost_records;
}

bool sampler_read(struct sampler *sampler, struct ledger *ledger)
{
	bool lost_records = false;

	for (size_t place = 0; place < sampler->rings.cpu_count; place++)
		lost_records |= sampler_read_cpu(sampler, place, ledger);
	for (size_t i = 0; i < sampler->settings->events.count; i++)
		ledger_add_loss(ledger, (int)i, LEDGER_UNKNOWN, LOSS_PROBE_MISSED,
				armed_probes_take_misses(sampler->probes, i));
	return lost_records;
}

static uint64_t samples_due(const struct sampler *sampler, int index)
{
	const struct event *event = &sampler->settings->events.items[index];
	uint64_t period = collector_settings_period(sampler->settings, event), counted = 0;

	/* A clock counts both modes, whichever it samples. */
	if (period <= 1 || event->encodings.items[0].attr.type == PERF_TYPE_TRACEPOINT ||
	    (streq(event->unit, "nanoseconds") &&
	     (sampler->user_only || !event->kernel || !event->user)))
		return 0;
	for (size_t place = 0; place < sampler->rings.cpu_count; place++)
		vec_for_each(counter, &sampler->cpus[place].counters)
			counted += counter->event == index ? counter->last.value : 0;
	return counted / period;
}

/* Each new thread starts a period of its own, so one that ends sooner is never sampled. */
void sampler_find_unsampled(const struct sampler *sampler, const uint64_t *taken, uint64_t exits,
			    struct ledger *ledger)
{
	/* Less may be no more than late timers. */
	enum {
		FEWEST = 50,
		SMALLEST_PART = 4
	};
	uint64_t losses[LOSS_CAUSE_LIMIT];

	ledger_totals(ledger, losses);
	if (!follows_tasks(sampler) || losses[LOSS_RING_FULL] || losses[LOSS_HARDWARE] ||
	    losses[LOSS_THROTTLED])
		return;
	for (int index = 0; index < (int)sampler->settings->events.count; index++) {
		uint64_t due = samples_due(sampler, index);
		/* A thread leaves at most one period unfinished on each CPU. */
		uint64_t missed =
			MIN(due - MIN(due, taken[index]), exits * sampler->rings.cpu_count);

		if (missed >= MAX(FEWEST, due / SMALLEST_PART))
			ledger_add_loss(ledger, index, LEDGER_UNKNOWN, LOSS_BRIEF_THREADS, missed);
	}
}
