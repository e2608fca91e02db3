/* Why a recording lacks something, in the words that every command uses. */
#ifndef SONDE_LOSS_H
#define SONDE_LOSS_H

#include "lib/base/macros.h"

/* Sessions store these numbers, so new causes go last. */
enum loss_cause {
	LOSS_RING_FULL = 1,
	LOSS_QUEUE_FULL,
	LOSS_WORKER_FAILED,
	LOSS_STORE_FAILED,
	LOSS_HARDWARE,
	LOSS_THROTTLED,	      /* counts the times that the kernel paused an event, not samples */
	LOSS_PROCESS_RECORDS, /* counts mmap, comm, fork and exit records, not samples */
	LOSS_BRIEF_THREADS,   /* counted by the kernel, but in pieces of less than one period */
	LOSS_WAIT_STACKS,     /* counts waits that are recorded, but without their stacks */
	LOSS_SWITCH_RECORDS,
	LOSS_PROBE_MISSED, /* in any process, recorded or not */
	LOSS_CAUSE_LIMIT,
};

static inline bool loss_counts_samples(enum loss_cause cause)
{
	return cause != LOSS_THROTTLED && cause != LOSS_PROCESS_RECORDS &&
	       cause != LOSS_WAIT_STACKS && cause != LOSS_SWITCH_RECORDS;
}

/* One word, for SQL and JSON. */
const char *loss_cause_name(enum loss_cause cause);

/* Such as "12 samples lost (the kernel's ring was full)".  The caller frees it. */
char *loss_describe(enum loss_cause cause, uint64_t count);

#endif
