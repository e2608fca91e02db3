/*
 * The handlers of a script that fire in the kernel.  A session goes
 *
 *	kernel_compile, kernel_load, (start the command, held before its exec), kernel_attach,
 *	begin probes, kernel_start, (release the command),
 *	kernel_poll every KERNEL_POLL_MS and before each interpreted handler,
 *	kernel_stop, kernel_poll, end probes, kernel_destroy, globals_destroy
 *
 * For a script without such handlers every step does nothing and needs no privilege.  Not locked.
 */
#ifndef SONDE_TRACE_KERNEL_H
#define SONDE_TRACE_KERNEL_H

#include <sys/types.h>

#include "trace/store/globals.h"

/* There is no descriptor to wait on: waking sonde from a probe would itself hit probes. */
enum {
	KERNEL_POLL_MS = 10
};

struct kernel;

struct kernel_options {
	size_t buffer_size; /* for output on its way to sonde; 0 for the default */
	bool times_probes;
};

/* Where kernel_poll() delivers.  Texts are borrowed for the call. */
struct kernel_sink {
	FILE *out;
	void *context;
	/* An error that no catch took.  text is for FAULT_USER. */
	void (*fault)(void *context, enum fault fault, const char *text, struct place place);
	void (*warn)(void *context, const char *text);
	void (*system)(void *context, const char *command);
	void (*exit)(void *context);
	void (*switch_file)(void *context); /* may change out */
};

struct kernel_losses {
	uint64_t skipped; /* hits whose handler did not run, or was abandoned, through no error */
	uint64_t dropped; /* prints that found no room in the buffer */
	uint64_t missed;  /* hits that the kernel kept from sonde: probes within probes, mostly */
};

/* Pass 3: makes the eBPF, without privilege.  The script outlives *ret. */
struct error *kernel_compile(const struct script *script, const struct kernel_options *options,
			     struct kernel **ret);

/* Pass 4: loads it, and shares the globals that it uses.  They outlive kernel. */
struct error *kernel_load(struct kernel *kernel, struct globals *globals);

/*
 * Puts the probes in place, still idle.  target is what target() gives, or 0; probes on processes
 * keep to it and its descendants.
 */
struct error *kernel_attach(struct kernel *kernel, pid_t target);

/* Handlers run between these two; exit() or too many errors in one stops them all at once. */
void kernel_start(struct kernel *kernel);
void kernel_stop(struct kernel *kernel);

/* Delivers, in order of time, what handlers have produced up to now. */
void kernel_poll(struct kernel *kernel, const struct kernel_sink *sink);

/* So far.  Cheap until kernel_stop(), which adds the kernel's own counts. */
struct kernel_losses kernel_losses(const struct kernel *kernel);

/* The share of one CPU in dropped. */
uint64_t kernel_dropped_on(const struct kernel *kernel, unsigned cpu);

/* Borrowed; see names.h and peek.h. */
struct names *kernel_names(struct kernel *kernel);
struct peeker *kernel_peeker(struct kernel *kernel);

/* Borrowed, and NULL unless probes are timed.  The caller adds to those of interpreted probes. */
struct timing *kernel_timing(struct kernel *kernel, const struct probe *probe);

/* For -v. */
size_t kernel_instruction_count(const struct kernel *kernel);

/* Removes the probes, which takes long for many kprobes: flush output first.  Accepts NULL. */
void kernel_destroy(struct kernel *kernel);
DEFINE_CLEANUP(struct kernel *, kernel_destroy)

#endif
