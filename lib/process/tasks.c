#include "lib/process/tasks.h"

struct process_entry {
	uint32_t key; /* the pid */
	struct process *process;
};

struct thread_entry {
	uint32_t key; /* the tid */
	struct thread *thread;
};

void tasks_init(struct tasks *tasks, program_end_fn *on_program_end, void *context)
{
	*tasks = (struct tasks){
		.processes = TABLE_OF(struct process_entry),
		.threads = TABLE_OF(struct thread_entry),
		.on_program_end = on_program_end,
		.context = context,
	};
}

/* A process ends with its last thread, whichever that is. */
static void release_process(struct tasks *tasks, struct process *process)
{
	if (--process->references)
		return;
	tasks->on_program_end(tasks->context, process);

	const struct process_entry *entry = table_find(&tasks->processes, &process->pid);
	if (entry && entry->process == process)
		table_remove(&tasks->processes, &process->pid);
	addrspace_free(&process->space);
	free(process);
}

static void forget_thread(struct tasks *tasks, uint32_t tid)
{
	const struct thread_entry *entry = table_find(&tasks->threads, &tid);
	if (!entry)
		return;

	struct thread *thread = entry->thread;
	table_remove(&tasks->threads, &tid);
	release_process(tasks, thread->process);
	free(thread);
}

void tasks_free(struct tasks *tasks)
{
	while (tasks->threads.count)
		forget_thread(tasks, ((struct thread_entry *)table_at(&tasks->threads, 0))->key);
	table_free(&tasks->threads);
	table_free(&tasks->processes);
	vec_free(&tasks->exited);
	vec_free(&tasks->exited_before);
}

/* Removes the threads of a process but one, which may be NULL. */
static void forget_other_threads(struct tasks *tasks, const struct process *process,
				 const struct thread *kept)
{
	_cleanup_vec_ VEC(uint32_t) others = { 0 };

	if (kept && process->references == 1)
		return;
	table_for_each(struct thread_entry, entry, &tasks->threads)
		if (entry->thread->process == process && (!kept || entry->key != kept->tid))
			vec_push(&others, entry->key);
	vec_for_each(tid, &others)
		forget_thread(tasks, *tid);
}

struct thread *tasks_find(const struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	const struct thread_entry *entry = table_find(&tasks->threads, &tid);

	return entry && entry->thread->process->pid == pid ? entry->thread : NULL;
}

static struct thread *add_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct process_entry *entry = table_insert(&tasks->processes, &pid, NULL);
	struct thread *thread = xcalloc(1, sizeof(*thread));

	if (!entry->process) {
		entry->process = xcalloc(1, sizeof(*entry->process));
		entry->process->pid = pid;
	}
	thread->tid = tid;
	thread->process = entry->process;
	thread->process->references++;
	forget_thread(tasks, tid);
	((struct thread_entry *)table_insert(&tasks->threads, &tid, NULL))->thread = thread;
	return thread;
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tasks_find(tasks, pid, tid);

	return thread ? thread : add_thread(tasks, pid, tid);
}

void tasks_rename(struct thread *thread, const char *comm)
{
	char name[COMM_SIZE] = { 0 };

	memcpy(name, comm, strnlen(comm, COMM_SIZE - 1));
	if (memcmp(name, thread->comm, COMM_SIZE) != 0)
		thread->row = 0;
	memcpy(thread->comm, name, COMM_SIZE);
	thread->named = true;
	if (thread->tid == thread->process->pid)
		memcpy(thread->process->comm, name, COMM_SIZE);
}

void tasks_fork(struct tasks *tasks, const struct thread *parent, uint32_t pid, uint32_t tid,
		int64_t time)
{
	if (parent && (parent->tid == tid || parent->process->pid == tid))
		parent = NULL;
	if (pid == tid) {
		const struct process_entry *earlier = table_find(&tasks->processes, &pid);

		if (earlier)
			forget_other_threads(tasks, earlier->process, NULL);
	}

	struct thread *thread = add_thread(tasks, pid, tid);
	if (parent && parent->named)
		tasks_rename(thread, parent->comm);
	if (pid != tid)
		return;
	thread->process->started = time;
	if (parent) {
		addrspace_copy(&thread->process->space, &parent->process->space);
		thread->process->program = parent->process->program;
		thread->process->complete = parent->process->complete;
	}
}

void tasks_exec(struct tasks *tasks, uint32_t pid)
{
	/* Whichever thread called exec has taken over the id of the first. */
	struct thread *thread = tasks_thread(tasks, pid, pid);
	struct process *process = thread->process;

	thread->exited = false;
	tasks->on_program_end(tasks->context, process);
	forget_other_threads(tasks, process, thread);
	process->space.mappings.count = 0;
	process->program = NULL;
	process->complete = true;
	process->in_exec = true;
}

void tasks_exit(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tasks_find(tasks, pid, tid);

	if (!thread || thread->exited)
		return;
	thread->exited = true;
	vec_push(&tasks->exited, tid);
}

void tasks_retire(struct tasks *tasks)
{
	vec_for_each(tid, &tasks->exited_before) {
		const struct thread_entry *entry = table_find(&tasks->threads, tid);

		if (entry && entry->thread->exited)
			forget_thread(tasks, *tid);
	}
	tasks->exited_before.count = 0;
	vec_for_each(tid, &tasks->exited)
		vec_push(&tasks->exited_before, *tid);
	tasks->exited.count = 0;
}

struct thread *tasks_thread_at(const struct tasks *tasks, size_t index)
{
	return ((struct thread_entry *)table_at(&tasks->threads, index))->thread;
}

struct process *tasks_process_at(const struct tasks *tasks, size_t index)
{
	return ((const struct process_entry *)table_at(&tasks->processes, index))->process;
}

void tasks_check_alive(struct tasks *tasks, bool (*is_alive)(uint32_t tid))
{
	table_for_each(struct thread_entry, entry, &tasks->threads)
		if (!entry->thread->exited && !is_alive(entry->key))
			tasks_exit(tasks, entry->thread->process->pid, entry->key);
}
