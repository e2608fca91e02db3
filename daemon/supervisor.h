/*
 * Runs the worker process and serves it from a thread of its own.  A worker that dies or hangs is
 * replaced, and the samples that it held are counted as lost.  Safe in any thread.
 */
#ifndef SONDE_SUPERVISOR_H
#define SONDE_SUPERVISOR_H

#include "daemon/broker.h"
#include "daemon/committer.h"
#include "daemon/keeper.h"
#include "daemon/ledger.h"

/* All are borrowed. */
struct supervisor_parts {
	struct queue *queue; /* only its descriptors and its status are used */
	struct broker *broker;
	struct keeper *keeper;
	struct committer *committer;
	struct ledger *ledger;
	struct worker_setup *setup; /* its sizes are kept up to date */
	size_t setup_size;
};

struct supervisor;

/* Returns once the worker is ready.  The calling thread must outlive the supervisor. */
struct error *supervisor_start(const struct supervisor_parts *parts, struct supervisor **ret);

/* Accepts NULL. */
void supervisor_stop(struct supervisor *supervisor);

/* For one thread to call now and then, saying whether the worker has anything to do. */
void supervisor_watch(struct supervisor *supervisor, bool has_work);

/* The sums over all the batches so far. */
struct commit_header supervisor_totals(struct supervisor *supervisor);

#endif
