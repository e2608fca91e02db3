/*
 * A command that a user hands to sonde-run, from both ends.  The caller sends its standard
 * streams, its folder and its words; then a byte for each signal; and gets the exit status.
 * For the main thread.
 */
#ifndef SONDE_SCRIPT_CALL_H
#define SONDE_SCRIPT_CALL_H

#include "lib/base/error.h"
#include "lib/base/vec.h"

enum {
	SCRIPT_DECLINED = -1 /* in place of an exit status: nothing was done */
};

/* Whether this process lacks the right to trace by itself. */
bool script_call_is_needed(void);

/* *ret_status is SCRIPT_DECLINED too if there is no daemon, or it does not serve this user. */
struct error *script_call_make(char *const *argv, int *ret_status);

/* Both end with NULL. */
struct script_call {
	string_vec argv, environment;
};

/*
 * Becomes the caller, and takes its streams, folder and umask.  From then on the caller's signals,
 * and its end, arrive as SIGINT.
 */
struct error *script_call_take(struct script_call *ret);
void script_call_finish(struct script_call *call, int status);

#endif
