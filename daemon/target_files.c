#include "daemon/target_files.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "daemon/message.h"
#include "daemon/user_mounts.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define LARGEST_VDSO KIB(64)

/* An O_PATH descriptor, which opens no device or FIFO.  Links cannot lead out of the root. */
static int locate_under(const char *root_path, const char *path)
{
	_cleanup_close_ int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (root < 0)
		return -1;
	/* The path may lead through one, which must not be asked the way. */
	if (user_mounts_exist())
		how.resolve |= RESOLVE_CACHED;

	int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
		return fd;
	return openat(root, path + strspn(path, "/"), O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static int locate_in_root(pid_t tid, const char *path)
{
	_cleanup_free_ char *root_path = xformat("/proc/%d/root", tid);

	return locate_under(root_path, path);
}

static int locate(const char *format, ...) _printf_(1, 2);
static int locate(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *path = xvformat(format, args);
	va_end(args);
	return open(path, O_PATH | O_CLOEXEC);
}

static int open_located(int located)
{
	_cleanup_free_ char *path = xformat("/proc/self/fd/%d", located);

	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* These file systems show one device in a mapping and another in stat(). */
static bool has_two_devices(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

enum evidence {
	BY_MAPPING,   /* the kernel has led to the file from the process itself */
	BY_LIVE_PATH, /* the process still maps the inode, so its number has not been reused */
	BY_PATH,
};

/* Closes located. */
static int open_if_mapped(int located, const struct host_request *request, enum evidence evidence)
{
	_cleanup_close_ int fd = located;
	struct stat status;

	if (fd < 0)
		return -1;
	if (user_mounts_hold(fd))
		return fail_with(EREMOTE);
	/* An overlay file system may put bits of its own above the inode's number. */
	if (fstat(fd, &status) != 0 || (uint32_t)status.st_ino != (uint32_t)request->inode ||
	    (evidence != BY_MAPPING && status.st_dev != request->device && !has_two_devices(fd)) ||
	    (evidence == BY_PATH && timespec_ns(status.st_ctim) > request->time))
		return fail_with(ENOENT);
	return S_ISREG(status.st_mode) ? open_located(fd) : fail_with(ENOEXEC);
}

static int locate_range(pid_t tid, uint64_t start, uint64_t end)
{
	return locate("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);
}

/* The mapping may have been split or trimmed since it was made. */
static int open_by_present_mapping(pid_t tid, const struct host_request *request)
{
	_cleanup_free_ char *path = xformat("/proc/%d/maps", tid), *line = NULL;
	_cleanup_fclose_ FILE *maps = fopen(path, "re");
	struct maps_entry entry;

	for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
		if (!procfs_parse_mapping(line, &entry) || entry.start >= request->end ||
		    entry.end <= request->start ||
		    (uint32_t)entry.inode != (uint32_t)request->inode)
			continue;

		int fd = open_if_mapped(locate_range(tid, entry.start, entry.end), request,
					BY_MAPPING);
		/* Only root may use map_files. */
		if (fd < 0 && errno != ENOEXEC)
			fd = open_if_mapped(locate("/proc/%d/exe", tid), request, BY_MAPPING);
		if (fd < 0 && errno != ENOEXEC)
			fd = open_if_mapped(locate_in_root(tid, entry.path), request, BY_LIVE_PATH);
		return fd;
	}
	return fail_with(ENOENT);
}

static bool is_settled(int fd)
{
	return fd >= 0 || errno == ENOEXEC || errno == EREMOTE;
}

static int find_mapped_file(const struct host_request *request)
{
	pid_t tid = (pid_t)request->tid, pid = (pid_t)request->pid;
	int fd = open_if_mapped(locate_range(tid, request->start, request->end), request,
				BY_MAPPING);

	if (!is_settled(fd))
		fd = open_if_mapped(locate_in_root(tid, request->text), request, BY_PATH);
	if (!is_settled(fd))
		fd = open_by_present_mapping(tid, request);
	if (!is_settled(fd) && tid != pid)
		fd = open_by_present_mapping(pid, request);
	if (!is_settled(fd))
		fd = open_if_mapped(locate_under("/", request->text), request, BY_PATH);
	return fd;
}

/* The worker gets ELF files only, whatever it asks for. */
static int pass_if_elf(int given)
{
	_cleanup_close_ int fd = given;
	char magic[SELFMAG];

	if (fd < 0)
		return -1;
	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return fail_with(ENOEXEC);
	return take_fd(&fd);
}

int target_open_mapped_file(const struct host_request *request)
{
	int fd = find_mapped_file(request);

	/* Executable memory that is shared, or comes from memfd_create(), is mostly a JIT's. */
	if (fd < 0 &&
	    (skip_prefix(request->text, "/memfd:") || skip_prefix(request->text, "/SYSV") ||
	     skip_prefix(request->text, "/anon_hugepage") || streq(request->text, "/dev/zero")))
		return fail_with(ENOEXEC);
	return pass_if_elf(fd);
}

int target_copy_vdso(const struct host_request *request)
{
	_cleanup_free_ char *path = xformat("/proc/%u/mem", request->tid);
	_cleanup_close_ int memory = open(path, O_RDONLY | O_CLOEXEC);
	size_t size = MIN(request->end - request->start, LARGEST_VDSO);
	_cleanup_free_ char *bytes = xmalloc(size);

	if (memory < 0 || pread(memory, bytes, size, (off_t)request->start) != (ssize_t)size)
		return fail_with(ENOENT);
	return pass_if_elf(memory_file(bytes, size));
}

struct jit_watch target_watch_jit(pid_t pid, pid_t tid)
{
	struct task_identity identity;

	if (!procfs_task_identity(tid, &identity) && !procfs_task_identity(tid = pid, &identity))
		return (struct jit_watch){ locate("/tmp"), pid, false, 0 };
	return (struct jit_watch){ locate_in_root(tid, "/tmp"), identity.inner_pid, true,
				   identity.uid };
}

/* Anyone can write in /tmp, so the file must be the process's own, and no link to another. */
int target_open_jit_map(const struct jit_watch *watch)
{
	if (user_mounts_hold(watch->folder_fd))
		return fail_with(EREMOTE);

	_cleanup_free_ char *name = xformat("perf-%d.map", watch->inner_pid);
	_cleanup_close_ int fd = openat(watch->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd >= 0 && user_mounts_hold(fd))
		return fail_with(EREMOTE);
	if (fd < 0 || fstat(fd, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_nlink != 1 ||
	    (watch->owner_known && status.st_uid != watch->owner && status.st_uid != 0))
		return fail_with(EPERM);
	return open_located(fd);
}
