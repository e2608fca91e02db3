#include "lib/base/file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "lib/base/parse.h"

struct error *file_read_fd(int fd, size_t limit, char **ret, size_t *ret_size)
{
	_cleanup_vec_ VEC(char) data = { 0 };

	for (;;) {
		vec_reserve(&data, KIB(4));

		ssize_t got = TEMP_FAILURE_RETRY(
			read(fd, data.items + data.count, data.capacity - data.count - 1));
		if (got < 0)
			return error_os(errno, "cannot read");
		if (got == 0)
			break;
		data.count += (size_t)got;
		if (data.count > limit)
			return error_new("larger than the limit of %zu bytes", limit);
	}
	data.items[data.count] = '\0';
	if (ret_size)
		*ret_size = data.count;
	*ret = take_ptr(data.items);
	return NULL;
}

struct error *file_read(const char *path, size_t limit, char **ret, size_t *ret_size)
{
	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);

	struct error *err = file_read_fd(fd, limit, ret, ret_size);
	return err ? error_context(err, "%s", path) : NULL;
}

char *file_read_line(const char *path)
{
	char *text = NULL;

	error_free(file_read(path, MIB(1), &text, NULL));
	if (text)
		text[strcspn(text, "\n")] = '\0';
	return text;
}

int file_open_regular(int dir_fd, const char *path)
{
	/* Opening a device can act on it, so look first through a descriptor that opens nothing. */
	_cleanup_close_ int handle = openat(dir_fd, path, O_PATH | O_CLOEXEC);
	struct stat status;
	char link[32];

	if (handle < 0 || fstat(handle, &status) != 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);

	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	int fd = open(link, flags);
	return fd < 0 && errno == ENOENT ? openat(dir_fd, path, flags) : fd; /* no /proc */
}

bool file_write_all(int fd, const void *data, size_t size)
{
	const char *next = data;

	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));

		if (written < 0)
			return false;
		next += written;
		size -= (size_t)written;
	}
	return true;
}

struct error *file_replace(const char *path, const void *data, size_t size, mode_t mode)
{
	_cleanup_free_ char *draft = xformat("%s.XXXXXX", path);
	_cleanup_close_ int fd = mkostemp(draft, O_CLOEXEC);

	if (fd < 0)
		return error_os(errno, "cannot write %s", path);
	if (!file_write_all(fd, data, size) || fchmod(fd, mode) != 0 || fsync(fd) != 0 ||
	    rename(draft, path) != 0) {
		struct error *err = error_os(errno, "cannot write %s", path);

		unlink(draft);
		return err;
	}
	return NULL;
}

struct error *file_copy_fd(int from, int to)
{
	if (ioctl(to, FICLONE, from) == 0)
		return NULL;
	for (off_t offset = 0;;) {
		ssize_t copied = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, MIB(64)));

		if (copied <= 0)
			return copied < 0 ? error_os(errno, "cannot copy") : NULL;
	}
}

static struct rlimit inherited_limit; /* zero until it is changed */

static bool set_descriptor_limit(rlim_t most, const struct rlimit *before)
{
	if (!inherited_limit.rlim_max)
		inherited_limit = *before;
	return setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most }) == 0;
}

void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		set_descriptor_limit(limit.rlim_max, &limit);
}

void allow_descriptors(size_t needed)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed &&
	    !set_descriptor_limit(MAX(needed, limit.rlim_max), &limit))
		allow_many_descriptors();
}

void restore_descriptor_limit(void)
{
	if (inherited_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &inherited_limit);
}

struct error *make_folders(const char *path, mode_t mode)
{
	_cleanup_free_ char *prefix = xstrdup(path);
	struct stat status;

	for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
		if (slash == prefix || !slash[strspn(slash, "/")])
			continue;
		*slash = '\0';
		if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
			return error_os(errno, "cannot create the folder %s", path);
		*slash = '/';
	}
	if (mkdir(path, mode) == 0)
		return NULL;

	int errnum = errno == EEXIST ? ENOTDIR : errno;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return NULL;
	return error_os(errnum, "cannot create the folder %s", path);
}

char *path_absolute(const char *path)
{
	char *resolved = realpath(path, NULL);

	if (resolved)
		return resolved;

	_cleanup_free_ char *here = path[0] == '/' ? NULL : get_current_dir_name();
	if (!here)
		return xstrdup(path);
	while (skip_prefix(path, "./"))
		path += 2;
	return xformat("%s/%s", streq(here, "/") ? "" : here, path);
}

const char *temporary_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void path_split(const char *path, bool may_climb, string_vec *parts)
{
	_cleanup_(string_vec_free) string_vec written = { 0 };

	split_list(path, '/', &written);
	vec_for_each(part, &written) {
		bool up = streq(*part, "..");

		if (up && parts->count && !streq(*vec_last(parts), ".."))
			free(parts->items[--parts->count]);
		else if (up ? may_climb : !streq(*part, "."))
			vec_push(parts, take_ptr(*part));
	}
}

char *path_tidied(const char *path)
{
	_cleanup_(string_vec_free) string_vec parts = { 0 };
	char *tidied = NULL;

	path_split(path, path[0] != '/', &parts);
	vec_for_each(part, &parts)
		append_format(&tidied, "%s%s", tidied || path[0] == '/' ? "/" : "", *part);
	return tidied ?: xstrdup(path);
}

int memory_file(const void *data, size_t size)
{
	_cleanup_close_ int fd = memfd_create("sonde", MFD_CLOEXEC);

	if (fd < 0 || !file_write_all(fd, data, size) || lseek(fd, 0, SEEK_SET) != 0)
		return -1;
	return take_fd(&fd);
}
