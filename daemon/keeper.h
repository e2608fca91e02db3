/*
 * Copies the images that got samples into a session's folder, on a thread of its own, so that
 * reports outlive the files.  Safe in any thread.
 */
#ifndef SONDE_KEEPER_H
#define SONDE_KEEPER_H

#include "daemon/host.h"

struct keeper;

/* cap bounds the sum of the sizes in the session folder's images/, which is made when it is needed.
 */
struct error *keeper_start(const char *folder, uint64_t cap, struct keeper **ret);

/* Finishes the copies first.  Accepts NULL. */
void keeper_stop(struct keeper *keeper);

/* For a HOST_KEEP request, which is not trusted.  Takes fd over. */
void keeper_add(struct keeper *keeper, const struct host_request *request, int fd);

#endif
