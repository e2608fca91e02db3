/*
 * Opens, with the collector's privileges, the files of a process that may be hostile, may be in
 * another mount namespace and may have gone.  Each call gives a descriptor, or -1 and errno.
 */
#ifndef SONDE_TARGET_FILES_H
#define SONDE_TARGET_FILES_H

#include "daemon/host.h"

/* For HOST_MAPPED_FILE: the very file that was mapped, and never another at its path. */
int target_open_mapped_file(const struct host_request *request);

/* For HOST_VDSO. */
int target_copy_vdso(const struct host_request *request);

/* Where a process writes its perf map.  It stays valid after the process has gone. */
struct jit_watch {
	int folder_fd; /* its /tmp */
	pid_t inner_pid;
	bool owner_known;
	uid_t owner;
};

/* The caller closes folder_fd. */
struct jit_watch target_watch_jit(pid_t pid, pid_t tid);
int target_open_jit_map(const struct jit_watch *watch);

#endif
