/* The cgroup tree that perf events belong to.  Safe in any thread. */
#ifndef SONDE_CGROUP_H
#define SONDE_CGROUP_H

#include "lib/process/procfs.h"

/* name is a cgroup's folder, or its path from the root of the tree. */
struct error *cgroup_open(const char *name, int *ret_fd);

/* Appends the processes of a cgroup and of those below it. */
void cgroup_list_processes(int fd, pid_vec *pids);

/* The path of the cgroup with that id, which tid is likely to be in; or NULL.  The caller frees it.
 */
char *cgroup_path_of(uint64_t id, pid_t tid);

#endif
