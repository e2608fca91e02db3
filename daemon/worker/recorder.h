/*
 * The worker's job: records in, batches out.  All else that it needs it asks of a host, so that
 * records can be replayed without a kernel.  Not locked.
 */
#ifndef SONDE_RECORDER_H
#define SONDE_RECORDER_H

#include "daemon/host.h"
#include "daemon/queue.h"

struct recorder;

/* Borrows host and suspect, for which see struct worker_status. */
struct recorder *recorder_create(struct host *host, const struct worker_setup *setup,
				 volatile struct file_key *suspect);
void recorder_destroy(struct recorder *recorder);

/* Records come in order of time.  A tick ends a batch, which goes to the host. */
void recorder_take(struct recorder *recorder, const struct record *record);

/* The same for several, which can then be unwound at the same time. */
void recorder_take_all(struct recorder *recorder, const struct record *const *records,
		       size_t count);

#endif
