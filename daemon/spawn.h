/* Starts sonde's own helper programs.  Safe in any thread. */
#ifndef SONDE_SPAWN_H
#define SONDE_SPAWN_H

#include <sys/types.h>

#include "lib/base/error.h"

/*
 * Runs argv[0] from libexec, in a session of its own.  It gets fds, which are borrowed, as its
 * first descriptors and no others; a negative one stands for /dev/null.
 */
struct error *spawn_helper(char *const argv[], const int *fds, int fd_count, pid_t *ret);

#endif
