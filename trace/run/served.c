#include "trace/run/served.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/rights.h"

struct served_file {
	const char *name;
	char *path;
	mode_t mode;
	int fd;
};

struct served_write {
	const char *name;
	int fd;
};

/* Puts a new leased file at the path.  Whoever is opening the old one keeps that. */
static struct error *renew(struct served_file *file, unsigned rename_flags)
{
	WITH_OWN_RIGHTS;
	_cleanup_free_ char *fresh = xformat("%s.XXXXXX", file->path);
	_cleanup_close_ int fd = mkostemp(fresh, O_CLOEXEC);

	if (fd < 0)
		return error_os(errno, "cannot create %s", file->path);
	/* The signal for a broken lease is one that is ignored: served_poll() asks instead. */
	if (fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETLEASE, F_WRLCK) < 0 ||
	    fchmod(fd, file->mode) < 0 ||
	    renameat2(AT_FDCWD, fresh, AT_FDCWD, file->path, rename_flags) < 0) {
		struct error *err = error_os(errno, "cannot serve %s", file->path);

		unlink(fresh);
		return error_hint(
			err, "--procfs takes a folder on a local file system, without that file");
	}
	file->fd = take_fd(&fd);
	return NULL;
}

static void make_folders_above(struct served *served, const char *path)
{
	for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		_cleanup_free_ char *folder = xmemdup0(path, slash - path);

		if (mkdir(folder, 0755) == 0)
			vec_push(&served->made_folders, take_ptr(folder));
	}
}

static struct error *choose_folder(struct served *served, const char *folder)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	const char *parent = runtime && *runtime ? runtime : temporary_folder();

	served->folder = folder ? path_absolute(folder) : xformat("%s/sonde-XXXXXX", parent);
	if (folder)
		return NULL;
	if (!mkdtemp(served->folder))
		return error_os(errno, "cannot make a folder in %s", parent);
	vec_push(&served->made_folders, xstrdup(served->folder));
	return NULL;
}

static void add_file(struct served *served, const struct probe *probe)
{
	vec_for_each(file, &served->files) {
		if (streq(file->name, probe->file.name)) {
			file->mode |= probe->file.mode;
			return;
		}
	}
	vec_push(&served->files,
		 (struct served_file){ probe->file.name, NULL, probe->file.mode, -1 });
}

struct error *served_start(struct served *served, const struct script *script, const char *folder)
{
	WITH_OWN_RIGHTS;

	for (unsigned i = 0; i < script->probe_count; i++)
		if (script->probes[i]->file.name)
			add_file(served, script->probes[i]);

	struct error *err = served->files.count ? choose_folder(served, folder) : NULL;
	vec_for_each(file, &served->files) {
		if (err)
			break;
		file->path = xformat("%s/%s", served->folder, file->name);
		make_folders_above(served, file->path);
		err = renew(file, RENAME_NOREPLACE);
	}
	return err;
}

static void run_handlers(const struct interpreter *interpreter, enum probe_kind kind,
			 const char *name, char **value)
{
	for (unsigned i = 0; i < interpreter->script->probe_count; i++) {
		const struct probe *probe = interpreter->script->probes[i];

		if (probe->kind == kind && streq(probe->file.name, name))
			interpret(interpreter, probe, value);
	}
}

/* A lease is granted again once the writer has closed the file. */
static void finish_writes(struct served *served, const struct interpreter *interpreter)
{
	size_t most = interpreter->script->limits.string_size - 1, kept = 0;

	vec_for_each(write, &served->writes) {
		if (fcntl(write->fd, F_SETLEASE, F_WRLCK) < 0) {
			served->writes.items[kept++] = *write;
			continue;
		}
		for (;;) {
			_cleanup_free_ char *value = xcalloc(most + 1, 1);

			if (read(write->fd, value, most) <= 0)
				break;
			run_handlers(interpreter, PROBE_PROCFS_WRITE, write->name, &value);
		}
		close(write->fd);
	}
	served->writes.count = kept;
}

static struct error *answer(struct served *served, struct served_file *file, bool for_reading,
			    const struct interpreter *interpreter)
{
	_cleanup_close_ int fd = take_fd(&file->fd);
	_cleanup_free_ char *value = xstrdup("");
	struct error *err = renew(file, 0);

	if (err)
		return err;
	/* What was written before this was opened comes first. */
	finish_writes(served, interpreter);
	if (for_reading)
		run_handlers(interpreter, PROBE_PROCFS_READ, file->name, &value);
	if (!file_write_all(fd, value, strlen(value)))
		err = error_os(errno, "cannot write %s", file->path);
	fcntl(fd, F_SETLEASE, F_UNLCK);
	if (!for_reading)
		vec_push(&served->writes, (struct served_write){ file->name, take_fd(&fd) });
	return err;
}

struct error *served_poll(struct served *served, const struct interpreter *interpreter)
{
	struct error *err = NULL;

	finish_writes(served, interpreter);
	vec_for_each(file, &served->files) {
		int lease = fcntl(file->fd, F_GETLEASE);

		if (lease != F_WRLCK && !err)
			err = answer(served, file, lease == F_RDLCK, interpreter);
	}
	return err;
}

void served_stop(struct served *served)
{
	vec_for_each(file, &served->files) {
		if (file->fd >= 0)
			unlink(file->path);
		closep(&file->fd);
		free(file->path);
	}
	vec_for_each(write, &served->writes)
		close(write->fd);
	for (size_t i = served->made_folders.count; i--;)
		rmdir(served->made_folders.items[i]);
	string_vec_free(&served->made_folders);
	vec_free(&served->files);
	vec_free(&served->writes);
	free(take_ptr(served->folder));
}
