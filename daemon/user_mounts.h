/*
 * FUSE file systems that another user serves and has opened to all.  That user decides whether a
 * call on one ever returns, so the collector makes none.  Safe in any thread.
 */
#ifndef SONDE_USER_MOUNTS_H
#define SONDE_USER_MOUNTS_H

#include "lib/base/macros.h"

bool user_mounts_exist(void);

/* Whether an O_PATH descriptor lies on one.  The file system is not asked. */
bool user_mounts_hold(int fd);

#endif
