/*
 * The daemon's control socket, from both ends.  A connection carries one request and its reply.
 * For the main thread.
 */
#ifndef SONDE_CONTROL_H
#define SONDE_CONTROL_H

#include <sys/types.h>

#include "lib/base/error.h"

/* A daemon may outlive an upgrade, so new actions go last. */
enum control_action {
	CONTROL_STATUS,
	CONTROL_START,	 /* with the saved settings, unless it is sampling already */
	CONTROL_RESTART, /* with the saved settings in any case */
	CONTROL_STOP,
	CONTROL_DUMP,
	CONTROL_RESET,
	CONTROL_SAVE,
	CONTROL_SHUTDOWN,
	CONTROL_ACTION_LIMIT,
};

struct control_request {
	uint32_t action;
	char name[256]; /* of the session to save as */
};

/* As it was when the request arrived. */
struct daemon_state {
	pid_t pid; /* 0 if there is no daemon */
	bool sampling;
};

/* With no daemon in folder there is no error, and no pid.  name may be NULL. */
struct error *control_ask(const char *folder, enum control_action action, const char *name,
			  struct daemon_state *ret);

/* Starts a daemon that is not sampling yet, and returns when it can be asked. */
struct error *control_launch(const char *folder, bool verbose);

/* The caller frees it. */
char *control_log_path(const char *folder);

/* The rest is for the daemon, which holds the folder's lock. */

struct error *control_listen(const char *folder, int *ret_fd);
void control_remove_socket(const char *folder);

/* A connection from root or the daemon's own user that has sent a sound request; or -1. */
int control_accept(int listener, struct control_request *ret);

/* err is borrowed, and may be NULL.  The first reply goes to whoever launched the daemon. */
void control_reply(int fd, const struct daemon_state *state, const struct error *err);

#endif
