/* Who may write a session folder, and who may read what is in it.  Any thread. */
#ifndef SONDE_ACCESS_H
#define SONDE_ACCESS_H

#include "lib/base/error.h"

/* Refuses a folder that anyone but this user and root could change.  A missing one passes. */
struct error *access_check_folder(const char *folder);

/*
 * Creates the daemon's folder if need be, and checks it and the folders above it.  One that root
 * creates goes to the group "sonde", if there is such a group.
 */
struct error *access_prepare_daemon_folder(const char *folder);

/* If folder belongs to the group "sonde", lets that group read the open file or folder. */
void access_share(const char *folder, int fd);

/* Whether every user could open this file by its path, and read it. */
bool access_is_public(int fd);

#endif
