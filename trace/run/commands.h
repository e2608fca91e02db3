/* The commands that a script starts: its target, and those of system().  For the main thread. */
#ifndef SONDE_TRACE_COMMANDS_H
#define SONDE_TRACE_COMMANDS_H

#include "events/child.h"
#include "lib/base/vec.h"

/* Starts zeroed.  Set its environment before any command starts. */
struct commands {
	VEC(char *) environment; /* borrows its strings */
	string_vec waiting;
	VEC(pid_t) running;
};

/*
 * callers is the environment of the user for whom the script runs, or NULL for this process's own.
 * Where the script serves files, SONDE_PROCFS is always this process's.
 */
void commands_set_environment(struct commands *commands, char **callers, bool serves_files);

/* As child_start(), in that environment. */
struct error *commands_start_target(const struct commands *commands, char *const *words,
				    struct child *ret);

/* The target does not outlast this, unless it ignores the request to end. */
void commands_end_target(struct child *child);

/* Copies a line for the shell, which waits for commands_settle(). */
void commands_add(struct commands *commands, const char *line);

/* Starts those that wait, and reaps those that have ended.  A failure is logged as a warning. */
void commands_settle(struct commands *commands);

/* Those that still run are left to do so. */
void commands_free(struct commands *commands);

#endif
