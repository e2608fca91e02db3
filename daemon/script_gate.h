/* The socket through which members of stapdev and stapusr run scripts.  For the main thread. */
#ifndef SONDE_SCRIPT_GATE_H
#define SONDE_SCRIPT_GATE_H

#include <sys/socket.h>

#include "lib/base/error.h"

#define SCRIPT_SOCKET_FOLDER "/run/sonde"
#define SCRIPT_SOCKET SCRIPT_SOCKET_FOLDER "/scripts.sock"

enum {
	SCRIPT_CALLER_FD = 3,	   /* of sonde-run */
	SCRIPT_RUNS_PER_USER = 16, /* at one time */
	SCRIPT_TOO_MANY = 0,	   /* sent in place of sonde-run's version */
};

/* Who is at the other end, as the kernel tells it. */
struct script_caller {
	struct ucred ids;
	gid_t *groups; /* the owner frees it */
	size_t group_count;
};

bool script_caller_read(int fd, struct script_caller *ret);

/*
 * Forks a process that serves the socket until this one ends, if this is root's daemon of the usual
 * folder and either group exists.  Call it before starting a thread or dropping a capability.
 */
struct error *script_gate_start(const char *folder);

#endif
