/*
 * A command that is forked and then held before its exec, so that events can be opened on it and
 * miss nothing.  One thread owns it.
 */
#ifndef SONDE_CHILD_H
#define SONDE_CHILD_H

#include <sys/types.h>

#include "lib/base/error.h"

/* A zeroed one is no child. */
struct child {
	pid_t pid;   /* 0 once it has been waited for */
	int exit_fd; /* poll() finds it readable when the child has ended */
	int gate_fd; /* -1 once it has been released */
	const char *program;
};

/*
 * Forks for argv, which ends with NULL and is borrowed.  argv[0] is looked for on PATH.  The child
 * starts with no signal blocked, and inherits all else: so call this before ignoring a signal,
 * raising a limit or starting a thread.  If this process dies first, the command never runs.
 */
struct error *child_start(char *const argv[], struct child *ret);

/*
 * Lets it exec, and returns when it has.  If it cannot, the child is gone and the error has the
 * exit status that a shell would give: 127 if there is no such program, otherwise 126.
 */
struct error *child_release(struct child *child);

/* Waits for a released child.  Its exit status, or 128 plus the signal that ended it. */
int child_wait(struct child *child);

/* For _cleanup_().  A child that is still held is ended; a released one is left to run. */
void child_abandon(struct child *child);

#endif
