#include "report/output_tree.h"

#include <fcntl.h>

#include "lib/base/file.h"

struct error *output_tree_create(const char *folder, const char *path, const struct stat *original,
				 mode_t mode, int *ret_fd)
{
	_cleanup_(string_vec_free) string_vec parts = { 0 };
	_cleanup_free_ char *shown = xstrdup(folder);
	_cleanup_close_ int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat present;

	path_split(path, false, &parts);
	if (!parts.count)
		return error_new("'%s' cannot be the name of a file", path);
	for (size_t i = 0; parent >= 0 && i + 1 < parts.count; i++) {
		_cleanup_close_ int above = take_fd(&parent);

		append_format(&shown, "/%s", parts.items[i]);
		if (mkdirat(above, parts.items[i], 0777) == 0 || errno == EEXIST)
			parent = openat(above, parts.items[i],
					O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	if (parent < 0)
		return error_hint(error_os(errno, "cannot write in %s", shown),
				  "choose an empty folder; links in it are not followed");

	const char *name = *vec_last(&parts);
	append_format(&shown, "/%s", name);
	if (fstatat(parent, name, &present, AT_SYMLINK_NOFOLLOW) == 0 &&
	    present.st_dev == original->st_dev && present.st_ino == original->st_ino)
		return error_hint(error_new("%s is the original, which is not replaced", shown),
				  "choose another folder");
	unlinkat(parent, name, 0);
	*ret_fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	return *ret_fd < 0 ? error_os(errno, "cannot create %s", shown) : NULL;
}
