/*
 * Processes and threads as the kernel's records describe them, which come in order of time.
 * Not locked: one thread owns the table.
 */
#ifndef SONDE_TASKS_H
#define SONDE_TASKS_H

#include "lib/base/table.h"
#include "lib/process/addrspace.h"
#include "lib/process/procfs.h"

struct process {
	uint32_t pid;
	int64_t started; /* in Unix nanoseconds; 0 if it is not known */
	char comm[COMM_SIZE];
	struct addrspace space;
	void *program;	   /* the owner of its main file's mappings; NULL until that is known */
	bool complete;	   /* no mapping has been missed */
	bool in_exec;	   /* the new program has not run yet */
	size_t references; /* from threads, including those that have exited */

	/* For the table's user, and zero in a new process. */
	uint32_t row;
	void *jit, *python;
};

struct thread {
	uint32_t tid;
	struct process *process;
	char comm[COMM_SIZE]; /* valid if named */
	bool named, exited;

	/* For the table's user.  row becomes zero when the name changes. */
	uint32_t row, program_row;
};

/* Called when a process's program is over, by exec or exit, while its mappings are still there. */
typedef void program_end_fn(void *context, struct process *process);

struct tasks {
	struct table processes, threads;
	VEC(uint32_t) exited, exited_before;
	program_end_fn *on_program_end;
	void *context;
};

void tasks_init(struct tasks *tasks, program_end_fn *on_program_end, void *context);

/* Ends every program. */
void tasks_free(struct tasks *tasks);

/* The thread, which is added, with its process, if it is new.  Borrowed until the next change. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);

/* NULL if it is not known. */
struct thread *tasks_find(const struct tasks *tasks, uint32_t pid, uint32_t tid);

/* A new thread or process.  Whatever had its id before is forgotten. */
void tasks_fork(struct tasks *tasks, const struct thread *parent, uint32_t pid, uint32_t tid,
		int64_t time);

void tasks_exec(struct tasks *tasks, uint32_t pid);
void tasks_rename(struct thread *thread, const char *comm);

/* Samples can trail an exit, so the thread stays until the second tasks_retire() from now. */
void tasks_exit(struct tasks *tasks, uint32_t pid, uint32_t tid);
void tasks_retire(struct tasks *tasks);

/* Every index below this has a process. */
static inline size_t tasks_process_count(const struct tasks *tasks)
{
	return tasks->processes.count;
}

struct process *tasks_process_at(const struct tasks *tasks, size_t index);

/* Likewise, below threads.count. */
struct thread *tasks_thread_at(const struct tasks *tasks, size_t index);

/* After records were lost: treats the threads for which is_alive() says no as having exited. */
void tasks_check_alive(struct tasks *tasks, bool (*is_alive)(uint32_t tid));

#endif
