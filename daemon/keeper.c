#include "daemon/keeper.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/lock.h"
#include "lib/base/log.h"
#include "lib/store/access.h"
#include "lib/store/folder.h"

enum {
	MOST_WAITING = 512
};

struct job {
	int fd;
	char *name;
	uint64_t size;
	int64_t modified; /* 0 if the file cannot change */
};

struct keeper {
	char *session_folder, *folder;
	uint64_t cap;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct job) jobs;
	bool stopping;

	/* The thread's own. */
	int folder_fd;
	uint64_t used;
	bool warned;
};

static struct error *open_folder(struct keeper *keeper)
{
	struct error *err = keeper->folder_fd < 0 ? make_folders(keeper->folder, 0700) : NULL;
	struct stat status;

	if (err || keeper->folder_fd >= 0)
		return err;
	keeper->folder_fd = open(keeper->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (keeper->folder_fd < 0)
		return error_os(errno, "cannot open %s", keeper->folder);
	access_share(keeper->session_folder, keeper->folder_fd);

	_cleanup_closedir_ DIR *dir = opendir(keeper->folder);
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode))
			keeper->used += (uint64_t)status.st_size;
	return NULL;
}

static bool is_unchanged(const struct job *job)
{
	struct stat status;

	return fstat(job->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       (uint64_t)status.st_size == job->size &&
	       (!job->modified || timespec_ns(status.st_mtim) == job->modified);
}

/* The vDSO, which every process has, comes from memory_file(). */
static bool is_public(const struct job *job)
{
	_cleanup_free_ char *link = xformat("/proc/self/fd/%d", job->fd);
	char target[32] = "";

	return access_is_public(job->fd) ||
	       (!job->modified && readlink(link, target, sizeof(target) - 1) > 0 &&
		streq(target, "/memfd:sonde (deleted)"));
}

/* The copy gets its name only when it is whole. */
static struct error *copy(const struct keeper *keeper, const struct job *job)
{
	static const char draft[] = ".new";

	unlinkat(keeper->folder_fd, draft, 0);

	_cleanup_close_ int fd =
		openat(keeper->folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_os(errno, "cannot write in %s", keeper->folder);

	struct error *err = is_unchanged(job) ? file_copy_fd(job->fd, fd) : NULL;
	if (!err && !is_unchanged(job))
		err = error_new("it was overwritten first");
	if (!err && is_public(job))
		access_share(keeper->session_folder, fd);
	if (!err && renameat(keeper->folder_fd, draft, keeper->folder_fd, job->name) != 0)
		err = error_os(errno, "cannot write in %s", keeper->folder);
	if (err)
		unlinkat(keeper->folder_fd, draft, 0);
	return err;
}

static struct error *keep(struct keeper *keeper, const struct job *job)
{
	struct error *err = open_folder(keeper);
	struct stat status;

	if (err)
		return err;
	/* One of another size was cut short by a power failure. */
	if (fstatat(keeper->folder_fd, job->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (uint64_t)status.st_size == job->size)
		return NULL;
	if (job->size > keeper->cap || keeper->used > keeper->cap - job->size)
		return error_hint(error_new("%s has reached its size cap", keeper->folder),
				  "raise --image-cap, or remove old sessions");
	err = copy(keeper, job);
	if (!err)
		keeper->used += job->size;
	return err;
}

static void do_job(struct keeper *keeper, struct job *job)
{
	_cleanup_(error_freep) struct error *err = keep(keeper, job);

	if (err && !keeper->warned) {
		_cleanup_free_ char *link = xformat("/proc/self/fd/%d", job->fd);
		_cleanup_free_ char *path = path_absolute(link);

		err = error_hint(error_context(err, "no copy of %s is kept", path),
				 "reports will need the file itself, and any others that fail so");
		log_error_as_warning(take_ptr(err));
		keeper->warned = true;
	}
	close(job->fd);
	free(job->name);
}

static void *run(void *context)
{
	struct keeper *keeper = context;

	LOCK_SCOPE(&keeper->lock);
	while (keeper->jobs.count || !keeper->stopping) {
		if (!keeper->jobs.count) {
			pthread_cond_wait(&keeper->changed, &keeper->lock);
			continue;
		}

		struct job job = keeper->jobs.items[--keeper->jobs.count];
		pthread_mutex_unlock(&keeper->lock);
		do_job(keeper, &job);
		pthread_mutex_lock(&keeper->lock);
	}
	return NULL;
}

struct error *keeper_start(const char *folder, uint64_t cap, struct keeper **ret)
{
	_cleanup_free_ struct keeper *keeper = xcalloc(1, sizeof(*keeper));

	*keeper = (struct keeper){ .session_folder = xstrdup(folder),
				   .folder = folder_images_path(folder),
				   .cap = cap,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER,
				   .folder_fd = -1 };

	struct error *err = thread_start("sonde-keep", run, keeper, &keeper->thread);
	if (!err) {
		*ret = take_ptr(keeper);
		return NULL;
	}
	free(keeper->session_folder);
	free(keeper->folder);
	return err;
}

void keeper_stop(struct keeper *keeper)
{
	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->stopping = true;
	pthread_cond_signal(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	pthread_join(keeper->thread, NULL);
	closep(&keeper->folder_fd);
	vec_free(&keeper->jobs);
	free(keeper->session_folder);
	free(keeper->folder);
	free(keeper);
}

void keeper_add(struct keeper *keeper, const struct host_request *request, int fd)
{
	LOCK_SCOPE(&keeper->lock);
	if (!keeper->cap || !folder_is_kept_name(request->text)) {
		close(fd);
	} else if (keeper->jobs.count == MOST_WAITING) {
		log_warning("the disk is too slow to keep a copy of the image %s", request->text);
		close(fd);
	} else {
		vec_push(&keeper->jobs,
			 (struct job){ fd, xstrdup(request->text), request->size, request->time });
		pthread_cond_signal(&keeper->changed);
	}
}
