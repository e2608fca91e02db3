/*
 * The thread that empties the kernel's rings into the worker's queue.  It waits for nothing else.
 * As the queue fills it shortens stacks, then drops samples, and keeps records about processes to
 * the last.  The calls are for one other thread.
 */
#ifndef SONDE_DRAIN_H
#define SONDE_DRAIN_H

#include "daemon/sampler.h"
#include "daemon/supervisor.h"

/* All are borrowed.  The thread has the sampler and the queue to itself. */
struct drain_parts {
	struct sampler *sampler;
	struct queue *queue;
	struct ledger *ledger;
	struct supervisor *supervisor;
	struct committer *committer;
	struct ring_set *rings; /* the sampler's, except in a replay */
	size_t threads;
};

struct drain;

/* Enables the sampler. */
struct error *drain_start(const struct drain_parts *parts, struct drain **ret);

/* Accepts NULL. */
void drain_stop(struct drain *drain);

/*
 * Asks that every sample so far be stored, and returns the number for committer_wait().  If last
 * is set, the sampler is disabled first.
 */
uint64_t drain_flush(struct drain *drain, bool last);

#endif
