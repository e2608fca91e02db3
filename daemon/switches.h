/*
 * The draining thread's part of off-cpu.  The kernel writes a stack at every context switch, and
 * then a record that says whether the thread blocked or was only preempted.  This joins the two, so
 * that the worker unwinds only the stacks of waits.  Not locked.
 */
#ifndef SONDE_SWITCHES_H
#define SONDE_SWITCHES_H

#include "daemon/sampler.h"

struct switches {
	const struct sampler *sampler;
	struct ledger *ledger;
	bool has_gap; /* that the worker has not been told of; the caller clears it */

	/* The rest is private. */
	int event;
	struct sample_record **stacks; /* each CPU's latest */
	struct record *made;
};

/* Borrows both.  Without off-cpu among the events, there is nothing to take. */
void switches_init(struct switches *switches, const struct sampler *sampler, struct ledger *ledger);
void switches_free(struct switches *switches);

/*
 * Takes a record from a ring for waits or for switches.  Returns one for the worker, which is valid
 * until the next call; or NULL.  A most_stack of 0 leaves the stack out, as one that was lost.
 */
const struct record *switches_take(struct switches *switches, const struct ring *ring,
				   const struct perf_event_header *raw, size_t most_stack);

/* The record that was returned could not be passed on. */
void switches_drop(struct switches *switches, int cpu);

#endif
