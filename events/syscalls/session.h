/* One run of "sonde syscalls".  For the main thread, since it takes over signals. */
#ifndef SONDE_SYSCALLS_SESSION_H
#define SONDE_SYSCALLS_SESSION_H

#include "events/syscalls/call_log.h"
#include "events/syscalls/tracer.h"
#include "lib/process/procfs.h"

/* Everything is borrowed. */
struct syscall_session_options {
	struct tracer_options tracer;
	struct call_log_options log;
	char **command; /* or NULL */
	pid_vec pids;
	const char *output; /* NULL for standard error */
	bool append;
	bool quiet; /* about attaching */
};

/*
 * Logs until all that is traced has ended, or until a signal ends the tracing.  *ret_status gets
 * the command's exit status.
 */
struct error *syscall_session_run(const struct syscall_session_options *options, int *ret_status);

#endif
