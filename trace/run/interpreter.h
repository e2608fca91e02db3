/* Runs the handlers that do not fire in the kernel.  Not locked. */
#ifndef SONDE_TRACE_INTERPRETER_H
#define SONDE_TRACE_INTERPRETER_H

#include "trace/kernel/kernel.h"

/* Everything is borrowed. */
struct interpreter {
	const struct script *script;
	struct globals *globals;
	struct kernel *kernel;		/* for the names of addresses */
	const struct kernel_sink *sink; /* both evaluators deliver to one */
	pid_t target;

	/* Asked now and then, with the sink's context.  A handler then has a second to finish. */
	bool (*is_asked_to_stop)(void *context);
};

/*
 * Runs a handler once, and commits the globals.  value is NULL, or holds $value before and after;
 * the caller frees it.
 */
void interpret(const struct interpreter *interpreter, const struct probe *probe, char **value);

#endif
