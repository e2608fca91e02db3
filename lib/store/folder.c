#include "lib/store/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/strset.h"
#include "lib/store/access.h"
#include "lib/store/reader.h"
#include "lib/store/writer.h"

#define SESSION_ENDING ".db"

enum {
	LONGEST_NAME = 200
};

static const char *const journal_endings[] = { "-wal", "-shm", "-journal" };

const char *folder_for_daemon(bool compat)
{
	return compat ? "/var/lib/oprofile" : "/var/lib/sonde";
}

const char *folder_for_record(bool compat)
{
	return compat ? "./oprofile_data" : "./sonde_data";
}

const char *folder_for_reading(bool compat)
{
	const char *local = folder_for_record(compat);

	return access(local, F_OK) == 0 ? local : folder_for_daemon(compat);
}

struct error *session_name_check(const char *name)
{
	bool valid = name[0] && name[0] != '.' && strlen(name) <= LONGEST_NAME;

	for (const char *next = name; *next; next++)
		if (strchr("/,", *next) || (unsigned char)*next < ' ')
			valid = false;
	if (valid)
		return NULL;
	return error_hint(error_new("'%s' cannot be the name of a session", name),
			  "a name has 1 to %d bytes, no '/' or ',', and no '.' at its start",
			  LONGEST_NAME);
}

char *folder_session_path(const char *folder, const char *name)
{
	return xformat("%s/%s" SESSION_ENDING, folder, name);
}

char *folder_images_path(const char *folder)
{
	return xformat("%s/images", folder);
}

bool folder_has_session(const char *folder, const char *name)
{
	_cleanup_free_ char *path = folder_session_path(folder, name);

	return access(path, F_OK) == 0;
}

static uint64_t size_of(const char *path, const char *ending)
{
	_cleanup_free_ char *whole = xformat("%s%s", path, ending);
	struct stat status;

	return lstat(whole, &status) == 0 ? (uint64_t)status.st_size : 0;
}

uint64_t folder_session_size(const char *folder, const char *name)
{
	_cleanup_free_ char *path = folder_session_path(folder, name);

	return size_of(path, "") + size_of(path, "-wal");
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void folder_list_sessions(const char *folder, string_vec *names)
{
	_cleanup_closedir_ DIR *dir = opendir(folder);

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (entry->d_name[0] != '.' && ends_with(entry->d_name, SESSION_ENDING))
			vec_push(names, xmemdup0(entry->d_name,
						 strlen(entry->d_name) - strlen(SESSION_ENDING)));
	vec_sort(names, compare_names);
}

struct error *folder_lock(const char *folder, int *ret_fd)
{
	static const char remedy[] = "name a folder that you can write with --session-dir";
	struct error *err = make_folders(folder, 0750);
	if (err)
		return error_hint(err, "%s", remedy);
	err = access_check_folder(folder);
	if (err)
		return err;

	_cleanup_free_ char *path = xformat("%s/lock", folder);
	_cleanup_close_ int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	struct stat status;
	if (fd < 0 && errno != ELOOP)
		return error_hint(error_os(errno, "cannot write in the folder %s", folder), "%s",
				  remedy);
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return error_hint(error_new("%s is not a regular file", path), "remove it");
	if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
		*ret_fd = take_fd(&fd);
		return NULL;
	}
	if (errno != EWOULDBLOCK)
		return error_os(errno, "cannot lock %s", path);
	err = error_new("another sonde is recording into %s", folder);
	err->errnum = EWOULDBLOCK;
	return error_hint(err, "stop that one, or name another folder with --session-dir");
}

static struct error *remove_file(const char *path, const char *ending)
{
	_cleanup_free_ char *whole = xformat("%s%s", path, ending);

	if (unlink(whole) != 0 && errno != ENOENT)
		return error_os(errno, "cannot remove %s", whole);
	return NULL;
}

static struct error *remove_journals(const char *path)
{
	struct error *err = NULL;

	for (size_t i = 0; !err && i < ARRAY_SIZE(journal_endings); i++)
		err = remove_file(path, journal_endings[i]);
	return err;
}

struct error *folder_remove_session(const char *folder, const char *name)
{
	_cleanup_free_ char *path = folder_session_path(folder, name);
	struct error *err = remove_file(path, "");

	return err ? err : remove_journals(path);
}

static bool has_pending_log(const char *path)
{
	return size_of(path, "-wal") > 0;
}

static void share(const char *folder, const char *path, const char *ending)
{
	_cleanup_free_ char *whole = xformat("%s%s", path, ending);
	_cleanup_close_ int fd = open(whole, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		access_share(folder, fd);
}

/* While a reader holds a session open, its latest commits may be in the log alone. */
static struct error *move_by_copy(const char *folder, const char *source, const char *target)
{
	_cleanup_(store_reader_closep) struct store_reader *reader = NULL;
	_cleanup_free_ char *draft = xformat("%s/.copy", folder);
	struct error *err = remove_file(draft, "") ?: remove_journals(draft);

	if (!err)
		err = store_reader_open(source, &reader);
	if (!err)
		err = store_reader_copy(reader, draft);
	if (!err)
		share(folder, draft, "");
	if (!err && rename(draft, target) != 0)
		err = error_os(errno, "cannot rename %s", draft);
	return err;
}

struct error *folder_open_current(const char *folder, struct store_writer **ret)
{
	_cleanup_free_ char *path = folder_session_path(folder, SESSION_CURRENT);
	_cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	/* First, since its journals take its mode, and to close it would drop SQLite's locks. */
	closep(&fd);
	share(folder, path, "");

	struct error *err = store_writer_open(path, ret);
	if (!err || err->errnum != EBUSY || has_pending_log(path))
		return err;
	/* A reader of a closed session bars writers.  It is left with the old file. */
	error_free(err);
	return move_by_copy(folder, path, path) ?: store_writer_open(path, ret);
}

struct error *folder_rename_session(const char *folder, const char *from, const char *to)
{
	_cleanup_free_ char *source = folder_session_path(folder, from);
	_cleanup_free_ char *target = folder_session_path(folder, to);

	if (has_pending_log(source)) {
		/* A writer that was killed left it.  Closing one folds it into the file. */
		struct store_writer *writer = NULL;

		error_free(store_writer_open(source, &writer));
		store_writer_close(writer);
	}

	struct error *err = remove_journals(target);
	if (err)
		return err;
	if (has_pending_log(source))
		err = move_by_copy(folder, source, target);
	else if (rename(source, target) != 0)
		err = error_os(errno, "cannot rename %s to %s", source, target);
	return err ? err : folder_remove_session(folder, from);
}

static bool note_needed_images(const char *folder, const char *name, struct strset *needed)
{
	_cleanup_free_ char *path = folder_session_path(folder, name);
	_cleanup_(store_reader_closep) struct store_reader *reader = NULL;
	_cleanup_(error_freep) struct error *err = store_reader_open(path, &reader);

	if (err || (err = store_reader_read_images(reader)))
		return !size_of(path, "");
	vec_for_each(row, &store_reader_contents(reader)->images) {
		struct image image = image_of_row(row);
		_cleanup_free_ char *kept = image_kept_name(&image);

		if (kept)
			strset_add(needed, kept);
	}
	return true;
}

int64_t folder_session_start(const char *folder, const char *name)
{
	_cleanup_free_ char *path = folder_session_path(folder, name);
	_cleanup_(store_reader_closep) struct store_reader *reader = NULL;
	_cleanup_(error_freep) struct error *err =
		store_reader_open(path, &reader) ?: store_reader_read_losses(reader);

	if (err || !store_reader_contents(reader)->runs.count)
		return 0;
	return store_reader_contents(reader)->runs.items[0].started;
}

bool folder_is_kept_name(const char *name)
{
	return strlen(name) > 8 && strchr(name, '-') && !name[strspn(name, "0123456789abcdefsh-")];
}

void folder_prune_images(const char *folder)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	_cleanup_(strset_free) struct strset needed = { 0 };
	_cleanup_free_ char *images = folder_images_path(folder);

	folder_list_sessions(folder, &names);
	vec_for_each(name, &names)
		if (!note_needed_images(folder, *name, &needed))
			return;

	size_t needed_count = strset_count(&needed);
	int fd = open(images, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_cleanup_closedir_ DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (folder_is_kept_name(entry->d_name) &&
		    strset_add(&needed, entry->d_name) >= needed_count)
			unlinkat(dirfd(dir), entry->d_name, 0);
}
