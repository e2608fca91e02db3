#include "trace/kernel/marks.h"

#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/process/procfs.h"

static void mark_family(process_marks *marks, pid_t pid)
{
	_cleanup_vec_ pid_vec threads = { 0 };

	if (pid <= 0 || pid >= MARKED_PIDS || pid == getpid())
		return;
	marks[pid] |= MARK_TARGET;
	error_free(procfs_list_threads(pid, &threads));
	vec_for_each(thread, &threads) {
		_cleanup_free_ char *path = xformat("/proc/%d/task/%d/children", pid, *thread);
		_cleanup_free_ char *children = file_read_line(path);

		for (char *rest = children, *word; (word = strsep(&rest, " "));)
			mark_family(marks, (pid_t)strtol(word, NULL, 10));
	}
}

static void mark_programs(process_marks *marks, const struct build *build, pid_t target)
{
	_cleanup_vec_ pid_vec pids = { 0 };

	procfs_list_processes(&pids);
	vec_for_each(pid, &pids) {
		_cleanup_free_ char *path = xformat("/proc/%d/exe", *pid);
		struct stat status;

		if (*pid >= MARKED_PIDS || (target && !marks[*pid]) || stat(path, &status) != 0)
			continue;
		vec_for_each(program, &build->programs)
			if (program->inode == status.st_ino &&
			    program->size == (uint64_t)status.st_size)
				marks[*pid] |= build_program_mark(build, program->path);
	}
}

static struct error *start_marker(struct build *build, struct attachments *attachments,
				  enum program_kind kind)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = codegen_marker(build, kind);

	return attach_marker(attachments, kind, code);
}

struct error *marks_start(process_marks *marks, struct build *build,
			  struct attachments *attachments, pid_t target)
{
	struct error *err = NULL;

	if (!target && build->programs.count == 0)
		return NULL;
	if (build->types.has_tasks)
		err = start_marker(build, attachments, PROGRAM_FORK);
	else
		log_warning("this kernel has no BTF, so probes miss the target's new children");
	if (!err && build->programs.count)
		err = start_marker(build, attachments, PROGRAM_EXEC);
	if (err)
		return err;
	mark_family(marks, target);
	if (build->programs.count)
		mark_programs(marks, build, target);
	return NULL;
}
