/* A session folder that lasts for one command.  For the main thread. */
#ifndef SONDE_SCRATCH_H
#define SONDE_SCRATCH_H

#include "lib/base/error.h"

/*
 * Makes it under TMPDIR.  From then on SIGINT, SIGTERM and SIGHUP end only a recording, so that the
 * folder is always removed.
 */
struct error *scratch_create(const char *command, char **ret);

/* Removes the folder and frees its name.  Accepts NULL. */
void scratch_remove(char *folder);
DEFINE_CLEANUP(char *, scratch_remove)

#endif
