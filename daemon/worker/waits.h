/*
 * The worker's part of off-cpu: the threads that are blocked, each with its stack, and the counting
 * of their time into every slice that it covers.  Not locked.  Times are Unix nanoseconds.
 */
#ifndef SONDE_WAITS_H
#define SONDE_WAITS_H

#include "daemon/worker/wait_causes.h"
#include "lib/process/tasks.h"
#include "lib/ring/record.h"

struct waits {
	struct tally *tally;
	struct commit_header *totals;
	uint32_t event; /* the row of off-cpu, or 0 */
	/* If not 0, waits that begin were found blocked, and count from this time. */
	int64_t found_since;
	struct table open;
	struct sample_record *trimmed;
};

/* Borrows both.  A wait is added to totals along with the first of its time. */
void waits_init(struct waits *waits, struct tally *tally, struct commit_header *totals,
		const struct worker_setup *setup);
void waits_free(struct waits *waits);

/*
 * The sample without the scheduler's own frames, which are alike in every wait, so that its
 * innermost frame tells what is waited for.  A copy, valid until the next call.
 */
struct sample_record *waits_trim(struct waits *waits, struct kernel_code *kernel,
				 const struct sample_record *sample);

/* count has all but the slice and the weight. */
void waits_begin(struct waits *waits, const struct record *record, int64_t time,
		 const struct count_row *count, struct wait_lock lock, bool is_cut);

/* For a RECORD_PREEMPTED, after waits_apply().  thread is its row. */
void waits_preempt(struct waits *waits, const struct record *record, int64_t time, uint32_t thread);

/*
 * For a RECORD_WAKING.  Returns the row of the wait that it ends, for the caller to set its waker,
 * until the next call; or NULL.
 */
struct wait_row *waits_wake(struct waits *waits, const struct sample_record *waking, int64_t time);

/* For every record.  True if it is of no other use. */
bool waits_apply(struct waits *waits, const struct record *record, int64_t time);

/* Counts the waits that go on.  Every record from before that time has been applied. */
void waits_count_until(struct waits *waits, const struct tasks *tasks, int64_t time);

#endif
