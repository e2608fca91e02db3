/*
 * What the worker, which has no privileges, asks of the collector, which has.  Every answer is a
 * descriptor, so that the worker does all the parsing.
 */
#ifndef SONDE_HOST_H
#define SONDE_HOST_H

#include <limits.h>

#include "lib/process/procfs.h"
#include "lib/python/notes.h"
#include "lib/store/rows.h"

/* The descriptors that a worker starts with. */
enum {
	WORKER_HOST_FD = 3, /* a socket for requests */
	WORKER_QUEUE_FD,    /* see queue.h */
	WORKER_NOTICES_FD,
	WORKER_FD_LIMIT,
};

enum host_question {
	HOST_SETUP,	  /* a struct worker_setup */
	HOST_PIDS,	  /* the pid_t of each process that is known to be recorded */
	HOST_PROCESS,	  /* by tid: a struct process_facts */
	HOST_MAPS,	  /* by tid: its maps file */
	HOST_COMM,	  /* by tid: its comm file */
	HOST_MAPPED_FILE, /* by mapping; fails with ENOEXEC if it is no ELF file */
	HOST_VDSO,	  /* by tid, start and end: a copy of that memory */
	HOST_KALLSYMS,
	HOST_KERNEL_SYMBOL, /* by start, or else by text: a struct kernel_symbol_answer */
	HOST_MODULES,
	HOST_CGROUP, /* by tid and inode: the cgroup's path */

	/* By pid.  A watch lets the process's perf map be found after the process has gone. */
	HOST_JIT_WATCH,
	HOST_JIT_MAP,
	HOST_JIT_FORGET,

	/*
	 * By pid and python: starts reading its frames; or, without a runtime, stops if the salt is
	 * the same.  Contents say why none can be read, and ENOENT that none are wanted.
	 */
	HOST_PYTHON,
	/* By tid, if it is blocked: any RECORD_PYTHON that it has, then a RECORD_WAIT. */
	HOST_BLOCKED,

	/* These two come with a descriptor. */
	HOST_KEEP,   /* an image to keep, by text, size and time */
	HOST_COMMIT, /* a struct commit_header, then the bytes of a batch */
};

struct host_request {
	uint32_t question;
	uint32_t pid, tid;
	uint64_t start, end;
	uint64_t device, inode;
	uint64_t size;
	int64_t time; /* Unix nanoseconds: when the file was mapped, or last changed */
	struct python_process python;
	char text[PATH_MAX];
};

struct host {
	/*
	 * The answer, which the caller closes; or -1 and errno.  One that has no contents is -1
	 * with an errno of 0.  given_fd is borrowed, and is -1 if there is none.
	 */
	int (*ask)(struct host *host, const struct host_request *request, int given_fd);
};

struct worker_setup {
	struct store_sizes sizes;
	uint32_t run, first_event, event_count;
	uint32_t max_depth;			  /* 0 without call graphs */
	int64_t started, monotonic, slice_length; /* as in the run's row */
	/* Where each event's struct hit_plan, or else 8 zero bytes, follows; 0 without probes. */
	uint64_t plans_at;
	uint32_t wait_event; /* the row of off-cpu, or 0 */
	uint32_t threads;    /* that unwind */
	uint32_t image_count;
	char images[]; /* the paths that --image names, each with its NUL */
};

struct process_facts {
	int64_t started;
	uint64_t program_inode;
	char comm[COMM_SIZE];
	pid_t live_tid; /* a thread whose /proc files still show the process */
	pid_t tids[];
};

enum {
	KERNEL_SYMBOL_TEXT_SIZE = 600
};

struct kernel_symbol_answer {
	uint64_t address;
	char text[KERNEL_SYMBOL_TEXT_SIZE]; /* as the kernel's own stack traces have it */
};

struct commit_header {
	uint64_t samples_sent, flush; /* from the tick that ended the batch */
	/* Since this worker's last commit. */
	uint64_t samples_seen; /* with those that --image left out */
	uint64_t samples_counted, stacks_cut;
};

#endif
