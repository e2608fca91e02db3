/* Runs a script from its begin probes to its end probes.  For the main thread, once. */
#ifndef SONDE_TRACE_SESSION_H
#define SONDE_TRACE_SESSION_H

#include "events/child.h"
#include "trace/kernel/kernel.h"
#include "trace/run/output.h"

struct session_options {
	char *const *command; /* ends with NULL; or NULL */
	pid_t pid;	      /* or 0 */
	int64_t duration_ns;  /* or 0 */
	struct output output; /* not yet open */
	char **environment;   /* for commands, if it is not this process's own */
	const char *procfs_folder;
	bool hide_warnings, hide_errors;
	bool announces_start; /* on stderr, once no hit can be missed */

	/* For D.  With take_message, which gets every warn(), the session ends as dtrace's does. */
	struct child *held; /* in place of command; the session takes it */
	void (*take_message)(void *context, FILE *out, const char *text);
	void *message_context;
	bool tells_of_exit;
	bool probes_others; /* probes in processes do not keep to the target */
};

/*
 * kernel has been loaded.  What the script itself does wrong is reported as it happens, and only
 * sets *ret_status.  Signals stay blocked afterwards, so that the probes are removed in peace.
 */
struct error *session_run(const struct script *script, struct globals *globals,
			  struct kernel *kernel, const struct session_options *options,
			  int *ret_status);

#endif
