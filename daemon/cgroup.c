#include "daemon/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/base/file.h"

enum {
	DEEPEST = 64
};

/* The controller is in the version 2 tree unless a version 1 tree has claimed it.  May be NULL. */
static char *find_tree(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *tree = NULL, room[4 * PATH_MAX];
	struct mntent entry;

	while (mounts && getmntent_r(mounts, &entry, room, sizeof(room))) {
		if (streq(entry.mnt_type, "cgroup") && hasmntopt(&entry, "perf_event")) {
			replace_string(&tree, entry.mnt_dir);
			break;
		}
		if (!tree && streq(entry.mnt_type, "cgroup2"))
			tree = xstrdup(entry.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return tree;
}

static int open_if_cgroup(const char *path)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (fd < 0 || fstatfs(fd, &system) != 0 ||
	    (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC))
		return -1;
	return take_fd(&fd);
}

struct error *cgroup_open(const char *name, int *ret_fd)
{
	_cleanup_free_ char *tree = find_tree();

	if (!tree)
		return error_hint(error_new("no cgroup tree is mounted"),
				  "mount one with 'mount -t cgroup2 none /sys/fs/cgroup'");

	_cleanup_free_ char *in_tree = xformat("%s/%s", tree, name);
	_cleanup_close_ int fd = open_if_cgroup(name);
	struct stat found, root;
	if (fd < 0 && name[0])
		fd = open_if_cgroup(in_tree);
	if (fd < 0)
		return error_hint(error_new("there is no cgroup '%s'", name),
				  "give a folder under %s, or its path from there", tree);
	if (fstat(fd, &found) == 0 && stat(tree, &root) == 0 && found.st_dev != root.st_dev)
		return error_hint(error_new("perf events cannot follow the cgroup %s", name),
				  "on this machine they follow those under %s", tree);
	*ret_fd = take_fd(&fd);
	return NULL;
}

/* Returning true ends the walk. */
typedef bool cgroup_visit_fn(void *context, int fd, const char *path);

static bool walk(int parent, const char *name, const char *path, int depth, cgroup_visit_fn *visit,
		 void *context)
{
	int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_cleanup_closedir_ DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return false;
	if (visit(context, fd, path))
		return true;
	for (const struct dirent *entry; depth < DEEPEST && (entry = readdir(dir));) {
		if (entry->d_type != DT_DIR || streq(entry->d_name, ".") ||
		    streq(entry->d_name, ".."))
			continue;

		_cleanup_free_ char *below = xformat("%s/%s", path, entry->d_name);
		if (walk(fd, entry->d_name, below, depth + 1, visit, context))
			return true;
	}
	return false;
}

static bool add_processes(void *context, int folder, const char *path)
{
	int fd = openat(folder, "cgroup.procs", O_RDONLY | O_CLOEXEC);
	_cleanup_fclose_ FILE *list = fd < 0 ? NULL : fdopen(fd, "r");
	pid_vec *pids = context;

	for (pid_t pid; list && fscanf(list, "%d", &pid) == 1;)
		if (pid > 0)
			vec_push(pids, pid);
	return false;
}

void cgroup_list_processes(int fd, pid_vec *pids)
{
	walk(fd, ".", "", 0, add_processes, pids);
}

struct search {
	uint64_t id; /* which is the folder's inode number */
	char *path;
};

static bool take_if_wanted(void *context, int fd, const char *path)
{
	struct search *search = context;
	struct stat status;

	if (fstat(fd, &status) != 0 || status.st_ino != search->id)
		return false;
	search->path = xstrdup(path[0] ? path : "/");
	return true;
}

/* Each line of /proc/PID/cgroup is ID:CONTROLLERS:PATH. */
static bool try_those_of(struct search *search, const char *tree, pid_t tid)
{
	_cleanup_free_ char *name = xformat("/proc/%d/cgroup", tid), *text = NULL;

	error_free(file_read(name, KIB(64), &text, NULL));
	for (char *rest = text; rest;) {
		const char *path = strstr(strsep(&rest, "\n"), ":/");
		if (!path)
			continue;

		_cleanup_free_ char *folder = xformat("%s%s", tree, path + 1);
		_cleanup_close_ int fd = open_if_cgroup(folder);
		if (fd >= 0 && take_if_wanted(search, fd, path + 1))
			return true;
	}
	return false;
}

char *cgroup_path_of(uint64_t id, pid_t tid)
{
	_cleanup_free_ char *tree = find_tree();
	struct search search = { id, NULL };

	if (tree && !try_those_of(&search, tree, tid))
		walk(AT_FDCWD, tree, "", 0, take_if_wanted, &search);
	return search.path;
}
