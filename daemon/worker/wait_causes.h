/* What the samples of off-cpu tell beside their stacks: the lock, and the waker.  Not locked. */
#ifndef SONDE_WAIT_CAUSES_H
#define SONDE_WAIT_CAUSES_H

#include "daemon/worker/files.h"
#include "daemon/worker/kernel_code.h"

struct wait_lock {
	uint32_t image;	  /* 0 unless it lies in a file's variables */
	uint64_t address; /* as in that ELF file, or else in the process; 0 for none */
};

/* The futex that a thread blocks on.  files_look_through() has been called. */
struct wait_lock wait_lock_of(struct kernel_code *kernel, const struct process *process,
			      const struct sample_record *wait);

/*
 * Whether an interrupt may have done it, and not the thread that happened to run.  If so, *waking
 * loses the frames of that thread.
 */
bool waking_trim_to_interrupt(struct kernel_code *kernel, struct sample_record *waking);

/*
 * If the thread is blocked now, appends the records that describe it, with the time by which
 * they were taken.  The caller frees them.
 */
typedef VEC(struct sample_record *) snapshot_vec;
void snapshots_take(struct host *host, const struct thread *thread, snapshot_vec *records);

#endif
