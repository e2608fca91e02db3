/* Sums a profile's waits by reason, by what was waited for, and by stack.  Not locked. */
#ifndef SONDE_REPORT_WAITS_H
#define SONDE_REPORT_WAITS_H

#include "report/profile.h"

enum wait_reason {
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_RUN_QUEUE,
	WAIT_OTHER,
	/* From here on they are idle by nature. */
	WAIT_SLEEP,
	WAIT_CONDITION,
	WAIT_INPUT,
	WAIT_CHILD,
	WAIT_KERNEL_THREAD,
	WAIT_REASONS,
};

const char *wait_reason_name(enum wait_reason reason);

/* Times are in microseconds.  comm and functions are the profile's strings. */
struct wait_stack {
	const char *comm; /* NULL for a waker that is an interrupt or is not recorded */
	uint32_t stack;	  /* one of those that have the same functions; or PROFILE_NONE */
	uint64_t time;
};

/* The waits with one reason, lock and stack.  Run queues have a group for each thread's name. */
struct wait_group {
	enum wait_reason reason;
	bool is_idle;
	bool is_throughout; /* all began before the recording, and none ended */
	const char *lock;   /* NULL unless there is one */
	struct wait_stack waiter;
	uint64_t count, threads;
	VEC(struct wait_stack) wakers; /* longest first, by the waits that they ended */
};

struct wait_summary {
	VEC(struct wait_group) groups; /* longest first */
	bool has_wakers;
	uint64_t ended, ended_unseen; /* waits; and those of them without a known wake-up */
	struct strset locks;
};

/* The profile has PROFILE_WAITS and PROFILE_CALLERS, and outlives *ret, which starts zeroed. */
void wait_summary_make(const struct profile *profile, struct wait_summary *ret);
void wait_summary_free(struct wait_summary *summary);

#endif
