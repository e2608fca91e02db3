#include "lib/process/procfs.h"

#include <inttypes.h>
#include <sys/sysmacros.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"

static bool list_numbers(const char *folder, pid_vec *numbers)
{
	_cleanup_closedir_ DIR *dir = opendir(folder);
	uint64_t number;

	if (!dir)
		return false;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (parse_u64(entry->d_name, &number))
			vec_push(numbers, (pid_t)number);
	return true;
}

void procfs_list_processes(pid_vec *pids)
{
	list_numbers("/proc", pids);
}

struct error *procfs_list_threads(pid_t pid, pid_vec *tids)
{
	_cleanup_free_ char *folder = xformat("/proc/%d/task", pid);

	if (list_numbers(folder, tids))
		return NULL;
	if (errno != ENOENT)
		return error_os(errno, "cannot list the threads of process %d", pid);

	struct error *err = error_new("there is no process %d", pid);
	err->errnum = ESRCH;
	return error_hint(err, "'ps -e' lists the processes that are running");
}

static bool read_task_file(pid_t tid, const char *name, char **ret)
{
	_cleanup_free_ char *path = xformat("/proc/%d/task/%d/%s", tid, tid, name);
	_cleanup_(error_freep) struct error *err = file_read(path, MIB(1), ret, NULL);

	return !err;
}

bool procfs_task_status(pid_t tid, struct task_status *ret)
{
	enum {
		STATE_FIELD = 3,
		START_FIELD = 22
	};
	_cleanup_free_ char *text = NULL;
	/* The name may hold anything, parentheses too. */
	const char *open = read_task_file(tid, "stat", &text) ? strchr(text, '(') : NULL;
	const char *close = open ? strrchr(open, ')') : NULL;

	if (!close || close[1] != ' ')
		return false;
	*ret = (struct task_status){ .exited = close[2] == 'Z' || close[2] == 'X' };
	ret->blocked = !ret->exited && close[2] != 'R';
	memcpy(ret->comm, open + 1, MIN((size_t)(close - open - 1), COMM_SIZE - 1));

	const char *blank = close + 1;
	for (int field = STATE_FIELD; blank && field < START_FIELD; field++)
		blank = strchr(blank + 1, ' ');
	if (!blank)
		return false;
	ret->started = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) +
		       strtoll(blank, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	return true;
}

/* The last number on the line of /proc/PID/status that starts with label, or -1. */
static long long last_number(const char *text, const char *label)
{
	const char *next = strstr(text, label);
	long long number = -1;

	if (!next)
		return -1;
	next += strlen(label);
	for (char *end; *next == '\t'; next = end)
		number = strtoll(next + 1, &end, 10);
	return number;
}

bool procfs_task_identity(pid_t tid, struct task_identity *ret)
{
	_cleanup_free_ char *text = NULL;

	if (!read_task_file(tid, "status", &text))
		return false;
	ret->pid = (pid_t)last_number(text, "\nTgid:");
	ret->inner_pid = (pid_t)last_number(text, "\nNStgid:");
	if (ret->inner_pid <= 0)
		ret->inner_pid = ret->pid;
	ret->uid = (uid_t)last_number(text, "\nUid:");
	return ret->pid > 0;
}

static void restore_newlines(char *path)
{
	static const char escape[] = "\\012";

	for (char *at = path; (at = strstr(at, escape));) {
		*at++ = '\n';
		memmove(at, at + strlen(escape) - 1, strlen(at + strlen(escape) - 1) + 1);
	}
}

bool procfs_parse_mapping(char *line, struct maps_entry *ret)
{
	unsigned major, minor;
	char access[5];
	int used = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 "%n", &ret->start,
		   &ret->end, access, &ret->file_off, &major, &minor, &ret->inode, &used) != 7)
		return false;

	char *path = line + used + strspn(line + used, " ");
	path[strcspn(path, "\n")] = '\0';
	restore_newlines(path);
	ret->path = path;
	ret->device = makedev(major, minor);
	ret->executable = strchr(access, 'x');
	return true;
}

size_t procfs_path_length(const char *path)
{
	static const char mark[] = " (deleted)";

	return strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
}
