/* What /proc says about running processes, which may end at any moment.  Safe in any thread. */
#ifndef SONDE_PROCFS_H
#define SONDE_PROCFS_H

#include <sys/types.h>

#include "lib/base/error.h"
#include "lib/base/vec.h"

/* Room for a thread's name and its NUL, as the kernel reports it in a ring. */
enum {
	COMM_SIZE = 16
};

typedef VEC(pid_t) pid_vec;

void procfs_list_processes(pid_vec *pids);

/* Appends the ids of a process's threads.  The error's errnum is ESRCH if there is no such one. */
struct error *procfs_list_threads(pid_t pid, pid_vec *tids);

struct task_status {
	char comm[COMM_SIZE];
	bool exited;	 /* a zombie, such as a main thread that left before the others */
	bool blocked;	 /* neither running nor ready to */
	int64_t started; /* in Unix nanoseconds, to a clock tick */
};

/* False if there is no such thread. */
bool procfs_task_status(pid_t tid, struct task_status *ret);

struct task_identity {
	pid_t pid;	 /* of the thread's process */
	pid_t inner_pid; /* the same, as the process itself knows it in its pid namespace */
	uid_t uid;	 /* that its files are made with */
};

bool procfs_task_identity(pid_t tid, struct task_identity *ret);

/* One line of /proc/PID/maps. */
struct maps_entry {
	uint64_t start, end, file_off;
	uint64_t device, inode;
	bool executable;
	const char *path; /* in the line; "" for anonymous memory */
};

/* Changes line, to end the path and undo the kernel's escapes. */
bool procfs_parse_mapping(char *line, struct maps_entry *ret);

/* The length of a mapping's path without the mark that the kernel adds for a deleted file. */
size_t procfs_path_length(const char *path);

#endif
