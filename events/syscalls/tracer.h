/*
 * Records the system calls of chosen threads, from the kernel's raw tracepoints.  The threads are
 * never stopped: calls that the reader has no time for are dropped and counted.
 * One thread owns a tracer.
 */
#ifndef SONDE_SYSCALLS_TRACER_H
#define SONDE_SYSCALLS_TRACER_H

#include <sys/types.h>

#include "events/syscalls/selection.h"
#include "lib/bpf/map.h"

enum {
	SYSCALL_MAX_STRING_LIMIT = 65536
};

struct tracer_options {
	struct syscall_selection selection;
	bool follow; /* all threads of a target, and all that they start */
	bool with_signals;
	bool with_memory; /* copy what arguments point to */
	uint32_t string_limit;
	size_t buffer_size; /* a power of two */
};

struct tracer_losses {
	uint64_t calls;
	uint64_t records; /* results, signals and ends of threads */
	uint64_t threads; /* not followed */
	uint64_t skipped; /* by the kernel, in any process */
};

struct tracer;

/* reader gets each struct syscall_record.  tracer_destroy() accepts NULL. */
struct error *tracer_create(const struct tracer_options *options, ebpf_ring_reader *reader,
			    void *context, struct tracer **ret);
void tracer_destroy(struct tracer *tracer);
DEFINE_CLEANUP(struct tracer *, tracer_destroy)

/* id is a thread or process in this process's pid namespace. */
struct error *tracer_add_target(struct tracer *tracer, pid_t id);

/* False if the reader asked for a pause. */
bool tracer_read(struct tracer *tracer);

/* Whether every traced thread has ended.  Their last records may still wait to be read. */
bool tracer_is_finished(const struct tracer *tracer);

/* No more records are made. */
void tracer_detach(struct tracer *tracer);

struct tracer_losses tracer_losses(const struct tracer *tracer);

#endif
