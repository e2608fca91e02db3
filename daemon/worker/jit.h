/* One process's generated code, named from its /tmp/perf-PID.map as that grows.  Not locked. */
#ifndef SONDE_JIT_H
#define SONDE_JIT_H

#include "daemon/worker/tally.h"
#include "lib/process/tasks.h"

struct jit;

/* For the thread's process.  Borrows host and tally. */
struct jit *jit_create(struct host *host, struct tally *tally, const struct thread *thread);

/* Stores the last names first.  Accepts NULL. */
void jit_destroy(struct jit *jit);

/* The row of a frame.  Times are Unix nanoseconds. */
uint32_t jit_frame(struct jit *jit, const struct process *process, uint64_t address, int64_t time);

/* Looks for names for the frames that have none yet. */
void jit_catch_up(struct jit *jit);

#endif
