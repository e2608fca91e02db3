#include "lib/store/loss.h"

#include <inttypes.h>

#include "lib/base/alloc.h"

static const struct cause {
	const char *name, *what;
} causes[LOSS_CAUSE_LIMIT] = {
	[0] = { "unknown", "samples lost (for a cause that this release does not know)" },
	[LOSS_RING_FULL] = { "ring-full", "samples lost (the kernel's ring was full)" },
	[LOSS_QUEUE_FULL] = { "queue-full", "samples lost (unwinding could not keep up)" },
	[LOSS_WORKER_FAILED] = { "worker-failed", "samples lost (the unwinding process failed)" },
	[LOSS_STORE_FAILED] = { "store-failed", "samples lost (the session could not be written)" },
	[LOSS_HARDWARE] = { "hardware", "samples lost (the CPU dropped them)" },
	[LOSS_THROTTLED] = { "throttled",
			     "times throttled (the kernel paused an event that fired too often)" },
	[LOSS_PROCESS_RECORDS] = { "process-records",
				   "process records lost (some frames may have no image)" },
	[LOSS_WAIT_STACKS] = { "wait-stacks", "stacks of waits lost (their time is counted)" },
	[LOSS_SWITCH_RECORDS] = { "switch-records",
				  "context switches lost (some waiting time is missing)" },
	[LOSS_BRIEF_THREADS] = { "brief-threads",
				 "samples lost (threads ended before their next one was due: "
				 "raise -F, or record with --cgroup or -a)" },
	[LOSS_PROBE_MISSED] = { "probe-missed",
				"samples lost (the kernel missed hits of a kprobe, in some process)" },
};

static const struct cause *find(enum loss_cause cause)
{
	return &causes[(unsigned)cause < LOSS_CAUSE_LIMIT ? cause : 0];
}

const char *loss_cause_name(enum loss_cause cause)
{
	return find(cause)->name;
}

char *loss_describe(enum loss_cause cause, uint64_t count)
{
	return xformat("%" PRIu64 " %s", count, find(cause)->what);
}
