#include "daemon/broker.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/cgroup.h"
#include "daemon/message.h"
#include "daemon/target_files.h"
#include "events/off_cpu.h"
#include "lib/base/file.h"

enum {
	MOST_WATCHES = 1024
};

struct watch_entry {
	uint32_t key; /* the pid */
	struct jit_watch watch;
};

struct refused_file {
	struct file_key key;
};

void broker_init(struct broker *broker, const struct collector_settings *settings, int cgroup_fd)
{
	*broker = (struct broker){ settings, cgroup_fd, TABLE_OF(struct watch_entry),
				   .refused = TABLE_OF(struct refused_file) };
}

void broker_forget_worker(struct broker *broker, struct file_key suspect)
{
	table_for_each(struct watch_entry, entry, &broker->watches)
		closep(&entry->watch.folder_fd);
	table_free(&broker->watches);
	if (suspect.inode)
		table_insert(&broker->refused, &suspect, NULL);
}

void broker_free(struct broker *broker)
{
	broker_forget_worker(broker, (struct file_key){ 0 });
	table_free(&broker->refused);
	kernel_lookup_free(&broker->kernel_lookup);
	blocked_reader_free(&broker->blocked);
}

static int list_targets(const struct broker *broker)
{
	_cleanup_vec_ pid_vec pids = { 0 };

	if (broker->settings->target == TARGET_MACHINE)
		procfs_list_processes(&pids);
	else if (broker->settings->target == TARGET_CGROUP)
		cgroup_list_processes(broker->cgroup_fd, &pids);
	else if (broker->settings->target == TARGET_PROCESSES)
		vec_for_each(pid, &broker->settings->pids)
			vec_push(&pids, *pid);
	return memory_file(pids.items, pids.count * sizeof(pid_t));
}

static int describe_process(pid_t pid)
{
	_cleanup_vec_ pid_vec tids = { 0 };
	_cleanup_(error_freep) struct error *err = procfs_list_threads(pid, &tids);
	struct task_status status;
	struct stat program;

	if (err || !tids.count || !procfs_task_status(pid, &status))
		return fail_with(ESRCH);

	size_t size = offsetof(struct process_facts, tids) + tids.count * sizeof(pid_t);
	_cleanup_free_ struct process_facts *facts = xcalloc(1, MAX(size, sizeof(*facts)));
	facts->started = status.started;
	memcpy(facts->comm, status.comm, COMM_SIZE);
	memcpy(facts->tids, tids.items, tids.count * sizeof(pid_t));
	/* The first thread is listed first, and shows nothing once it has left. */
	facts->live_tid = status.exited ? *vec_last(&tids) : pid;
	if (status.exited && facts->live_tid == pid)
		return fail_with(ESRCH);

	_cleanup_free_ char *link = xformat("/proc/%d/exe", facts->live_tid);
	if (stat(link, &program) == 0)
		facts->program_inode = program.st_ino;
	return memory_file(facts, size);
}

static int open_task_file(const struct host_request *request, const char *name)
{
	_cleanup_free_ char *path =
		xformat("/proc/%u/task/%u/%s", request->pid, request->tid, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static int open_mapped_file(const struct broker *broker, const struct host_request *request)
{
	if (table_find(&broker->refused, &(struct file_key){ request->device, request->inode }))
		return fail_with(EBADMSG);
	return target_open_mapped_file(request);
}

static int name_cgroup(const struct host_request *request)
{
	_cleanup_free_ char *path = cgroup_path_of(request->inode, (pid_t)request->tid);

	return path ? memory_file(path, strlen(path)) : fail_with(ENOENT);
}

static int handle_jit(struct broker *broker, const struct host_request *request)
{
	struct watch_entry *entry = table_find(&broker->watches, &request->pid);

	if (request->question == HOST_JIT_MAP && entry)
		return target_open_jit_map(&entry->watch);
	if (request->question == HOST_JIT_MAP) {
		struct jit_watch watch = target_watch_jit((pid_t)request->pid, (pid_t)request->pid);
		int fd = target_open_jit_map(&watch);

		closep(&watch.folder_fd);
		return fd;
	}
	if (entry) {
		closep(&entry->watch.folder_fd);
		table_remove(&broker->watches, &request->pid);
	}
	if (request->question == HOST_JIT_WATCH && broker->watches.count < MOST_WATCHES) {
		entry = table_insert(&broker->watches, &request->pid, NULL);
		entry->watch = target_watch_jit((pid_t)request->pid, (pid_t)request->tid);
	}
	return fail_with(0);
}

int broker_answer(struct broker *broker, const struct host_request *request)
{
	switch (request->question) {
	case HOST_PIDS:
		return list_targets(broker);
	case HOST_PROCESS:
		return describe_process((pid_t)request->pid);
	case HOST_MAPS:
		return open_task_file(request, "maps");
	case HOST_COMM:
		return open_task_file(request, "comm");
	case HOST_MAPPED_FILE:
		return open_mapped_file(broker, request);
	case HOST_VDSO:
		return target_copy_vdso(request);
	case HOST_KALLSYMS:
		return open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	case HOST_KERNEL_SYMBOL:
		return kernel_lookup_answer(&broker->kernel_lookup, request);
	case HOST_MODULES:
		return open("/proc/modules", O_RDONLY | O_CLOEXEC);
	case HOST_CGROUP:
		return name_cgroup(request);
	case HOST_BLOCKED:
		return off_cpu_among(&broker->settings->events)
			       ? blocked_reader_answer(&broker->blocked, broker->python, request)
			       : fail_with(EINVAL);
	case HOST_PYTHON:
		return python_reader_answer(broker->python, request);
	case HOST_JIT_WATCH:
	case HOST_JIT_MAP:
	case HOST_JIT_FORGET:
		return handle_jit(broker, request);
	default:
		return fail_with(EINVAL);
	}
}
