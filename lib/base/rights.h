/*
 * For a process that works as a user, with capabilities that sonded has lent it.  In any other
 * process, changing the rights does nothing.  A process with lent rights has one thread.
 */
#ifndef SONDE_RIGHTS_H
#define SONDE_RIGHTS_H

#include <sys/types.h>

#include "lib/base/error.h"

/* From root to that user, for good.  Programs that it then runs have no capability. */
struct error *rights_become(uid_t uid, gid_t gid, const gid_t *groups, size_t group_count);

enum rights {
	RIGHTS_NOT_LENT,
	RIGHTS_OWN,	/* no capability: for whatever the user names */
	RIGHTS_TRACING, /* outside the blocks below: eBPF and the kernel's addresses */
	RIGHTS_PLACING, /* also tracefs, and any file */
};

/* Returns those that were in use. */
enum rights rights_use(enum rights wanted);
void rights_restore(const enum rights *before);

/* Until the end of the block. */
#define WITH_RIGHTS(wanted)                                                                        \
	__attribute__((unused)) _cleanup_(rights_restore) const enum rights rights_before_ =       \
		rights_use(wanted)
#define WITH_OWN_RIGHTS WITH_RIGHTS(RIGHTS_OWN)
#define WITH_TRACEFS_RIGHTS WITH_RIGHTS(RIGHTS_PLACING)

#endif
