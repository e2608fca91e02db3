#include "daemon/worker/processes.h"

#include <signal.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

static void end_program(void *context, struct process *process)
{
	struct processes *processes = context;

	jit_destroy(take_ptr(process->jit));
	python_end(processes->python, process);
}

void processes_init(struct processes *processes, struct host *host, struct tally *tally,
		    struct files *files, bool filtered)
{
	*processes = (struct processes){ host, tally, files, .filtered = filtered };
	tasks_init(&processes->tasks, end_program, processes);
	processes->python = python_create(host, tally);
}

void processes_free(struct processes *processes)
{
	tasks_free(&processes->tasks);
	python_destroy(processes->python);
}

static int ask(const struct processes *processes, enum host_question question, uint32_t pid,
	       uint32_t tid)
{
	struct host_request request = { .question = question, .pid = pid, .tid = tid };

	return processes->host->ask(processes->host, &request, -1);
}

/* The size of the answer, which the caller frees; 0 without one. */
static size_t read_answer(const struct processes *processes, enum host_question question,
			  uint32_t pid, uint32_t tid, char **ret)
{
	_cleanup_close_ int fd = ask(processes, question, pid, tid);
	size_t size = 0;

	if (fd >= 0)
		error_free(file_read_fd(fd, MIB(64), ret, &size));
	return *ret ? size : 0;
}

bool processes_selects(const struct processes *processes, const struct process *process)
{
	return !processes->filtered || (process->program && code_file_is_listed(process->program));
}

struct jit *processes_jit(struct processes *processes, const struct thread *thread)
{
	if (!thread->process->jit)
		thread->process->jit = jit_create(processes->host, processes->tally, thread);
	return thread->process->jit;
}

static struct code_file *add_mapping(struct processes *processes, const struct thread *thread,
				     const struct maps_entry *entry, int64_t time)
{
	files_look_through(processes->files, thread);

	struct code_file *file = files_for_mapping(processes->files, entry, time);
	addrspace_map(&thread->process->space,
		      &(struct mapping){ entry->start, entry->end, entry->file_off, file });
	return file;
}

static void read_mappings(struct processes *processes, const struct thread *thread,
			  uint64_t program_inode)
{
	int64_t now = clock_ns(CLOCK_REALTIME);
	int fd = ask(processes, HOST_MAPS, thread->process->pid, thread->tid);
	_cleanup_fclose_ FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	_cleanup_free_ char *line = NULL;
	struct maps_entry entry;

	for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
		if (!procfs_parse_mapping(line, &entry) || !entry.executable)
			continue;

		struct code_file *file = add_mapping(processes, thread, &entry, now);
		/* An overlay file system may put bits of its own above the inode's number. */
		if (file && entry.inode && (uint32_t)entry.inode == (uint32_t)program_inode)
			thread->process->program = file;
	}
}

/* What was known of the process may be out of date, so none of it is kept. */
static void describe(struct processes *processes, uint32_t pid, uint32_t tid)
{
	struct process *process = tasks_thread(&processes->tasks, pid, tid)->process;
	_cleanup_free_ char *answer = NULL;
	size_t size = read_answer(processes, HOST_PROCESS, pid, tid, &answer);
	const struct process_facts *facts = (const void *)answer;

	process->complete = true;
	process->in_exec = false;
	process->program = NULL;
	process->space.mappings.count = 0;
	if (size < sizeof(*facts)) {
		tasks_exit(&processes->tasks, pid, tid);
		return;
	}
	process->started = process->started ?: facts->started;
	memcpy(process->comm, facts->comm, COMM_SIZE);
	for (size_t i = 0; i < (size - offsetof(struct process_facts, tids)) / sizeof(pid_t); i++) {
		struct thread *thread =
			tasks_thread(&processes->tasks, pid, (uint32_t)facts->tids[i]);

		if (thread->tid == pid)
			tasks_rename(thread, facts->comm);
		else
			thread->named = false;
	}
	/* The first thread stays listed after it has left, and no record will say so again. */
	if ((uint32_t)facts->live_tid != pid)
		tasks_exit(&processes->tasks, pid, pid);
	read_mappings(processes, tasks_thread(&processes->tasks, pid, (uint32_t)facts->live_tid),
		      facts->program_inode);
	if (!processes_selects(processes, process))
		return;
	vec_for_each(mapping, &process->space.mappings)
		python_examine(processes->python, process, mapping);
}

void processes_scan(struct processes *processes)
{
	_cleanup_free_ char *answer = NULL;
	size_t count = read_answer(processes, HOST_PIDS, 0, 0, &answer) / sizeof(pid_t);

	for (size_t i = 0; i < count; i++) {
		uint32_t pid = ((const uint32_t *)answer)[i];

		describe(processes, pid, pid);
	}
}

struct thread *processes_thread(struct processes *processes, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tasks_find(&processes->tasks, pid, tid);

	if (!thread) {
		/* Its fork was not seen, so its exit may have been missed too. */
		processes->missed_exits = true;
		thread = tasks_thread(&processes->tasks, pid, tid);
	}
	if (!thread->process->complete)
		describe(processes, pid, tid);
	return thread;
}

static void name_thread(const struct processes *processes, struct thread *thread)
{
	_cleanup_free_ char *comm = NULL;
	size_t size = read_answer(processes, HOST_COMM, thread->process->pid, thread->tid, &comm);

	if (size)
		comm[size - 1] = '\0';
	tasks_rename(thread, size			? comm
			     : thread->process->comm[0] ? thread->process->comm
							: "[unknown]");
}

uint32_t processes_thread_row(struct processes *processes, struct thread *thread, uint32_t program)
{
	struct process *process = thread->process;
	struct batch *batch = &processes->tally->batch;

	if (!thread->named)
		name_thread(processes, thread);
	if (thread->row && thread->program_row == program)
		return thread->row;
	if (!process->row)
		process->row = batch_add(batch, STORE_PROCESSES,
					 &(struct process_row){ processes->tally->run, process->pid,
								process->started });
	thread->program_row = program;
	thread->row =
		batch_add(batch, STORE_THREADS,
			  &(struct thread_row){ process->row, thread->tid, thread->comm, program });
	return thread->row;
}

static void take_mmap(struct processes *processes, const struct mmap_record *record, int64_t time)
{
	struct thread *thread = processes_thread(processes, record->head.pid, record->head.tid);
	struct process *process = thread->process;
	struct maps_entry entry = { record->start, record->end, record->file_off, record->device,
				    record->inode, true,	record->path };
	struct code_file *file = add_mapping(processes, thread, &entry, time);

	/* The kernel maps a program before its loader. */
	if (process->in_exec && !process->program && record->inode)
		process->program = file;
	if (file && (processes_selects(processes, process) || code_file_is_listed(file)))
		code_file_hold(file);
	else if (!file && !process->in_exec && processes_selects(processes, process))
		processes_jit(processes, thread);
	if (processes_selects(processes, process))
		python_examine(processes->python, process,
			       &(struct mapping){ entry.start, entry.end, entry.file_off, file });
}

static void take_fork(struct processes *processes, const struct fork_record *record, int64_t time)
{
	struct thread *parent = NULL;

	/* A parent outside this pid namespace has the id 0. */
	if (record->parent_pid && record->parent_tid) {
		parent = processes_thread(processes, record->parent_pid, record->parent_tid);
		if (!parent->named)
			name_thread(processes, parent);
	}
	tasks_fork(&processes->tasks, parent, record->head.pid, record->head.tid, time);
	parent = tasks_find(&processes->tasks, record->parent_pid, record->parent_tid);
	if (parent)
		python_inherit(processes->python,
			       tasks_thread(&processes->tasks, record->head.pid, record->head.tid)
				       ->process,
			       parent->process);
}

static void take_exec(struct processes *processes, const struct comm_record *record, int64_t time)
{
	uint32_t pid = record->head.pid;

	tasks_exec(&processes->tasks, pid);

	struct thread *thread = tasks_thread(&processes->tasks, pid, pid);
	tasks_rename(thread, record->comm);
	thread->process->started = thread->process->started ?: time;
}

void processes_apply(struct processes *processes, const struct record *record, int64_t time)
{
	struct tasks *tasks = &processes->tasks;

	if (record->kind == RECORD_GAP) {
		for (size_t i = 0; i < tasks_process_count(tasks); i++)
			tasks_process_at(tasks, i)->complete = false;
		processes->missed_exits = true;
	}
	if ((int32_t)record->pid <= 0 || (int32_t)record->tid <= 0)
		return;
	switch (record->kind) {
	case RECORD_MMAP:
		take_mmap(processes, (const struct mmap_record *)record, time);
		break;
	case RECORD_COMM:
		tasks_rename(tasks_thread(tasks, record->pid, record->tid),
			     ((const struct comm_record *)record)->comm);
		break;
	case RECORD_EXEC:
		take_exec(processes, (const struct comm_record *)record, time);
		break;
	case RECORD_FORK:
		take_fork(processes, (const struct fork_record *)record, time);
		break;
	case RECORD_EXIT:
		tasks_exit(tasks, record->pid, record->tid);
		break;
	default:
		break;
	}
}

void processes_catch_up(struct processes *processes)
{
	for (size_t i = 0; i < tasks_process_count(&processes->tasks); i++) {
		const struct process *process = tasks_process_at(&processes->tasks, i);

		if (process->jit)
			jit_catch_up(process->jit);
	}
}

/* Signal 0 is not sent.  Being refused it shows that the thread exists. */
static bool is_alive(uint32_t tid)
{
	return kill((pid_t)tid, 0) == 0 || errno != ESRCH;
}

void processes_sweep(struct processes *processes)
{
	tasks_retire(&processes->tasks);
	if (processes->missed_exits)
		tasks_check_alive(&processes->tasks, is_alive);
	processes->missed_exits = false;
	files_sweep(processes->files, &processes->tasks);
}
