/*
 * Keeps the table of processes true, from the kernel's records and, for what they do not tell,
 * from /proc.  Not locked.  Times are Unix nanoseconds.
 */
#ifndef SONDE_PROCESSES_H
#define SONDE_PROCESSES_H

#include "daemon/worker/files.h"
#include "daemon/worker/jit.h"
#include "daemon/worker/python.h"

struct processes {
	struct host *host;
	struct tally *tally;
	struct files *files;
	bool filtered; /* by --image */
	struct tasks tasks;
	struct python *python;
	bool missed_exits;
};

/* Borrows all.  *processes must not move. */
void processes_init(struct processes *processes, struct host *host, struct tally *tally,
		    struct files *files, bool filtered);
void processes_free(struct processes *processes);

/* Describes those that were running before the events were enabled. */
void processes_scan(struct processes *processes);

/* For a record of mmap, comm, exec, fork, exit or a gap. */
void processes_apply(struct processes *processes, const struct record *record, int64_t time);

/* The thread, with its process's mappings.  Borrowed until the next call. */
struct thread *processes_thread(struct processes *processes, uint32_t pid, uint32_t tid);

/* Whether all its samples are wanted. */
bool processes_selects(const struct processes *processes, const struct process *process);

/* The id of a row that has the thread's present name, and that image as its program. */
uint32_t processes_thread_row(struct processes *processes, struct thread *thread, uint32_t program);

struct jit *processes_jit(struct processes *processes, const struct thread *thread);

/* Stores late names of generated code.  For before each batch. */
void processes_catch_up(struct processes *processes);

/* Lets go of what has ended.  For about once a second. */
void processes_sweep(struct processes *processes);

#endif
