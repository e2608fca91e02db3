#include "lib/symbol/packages.h"

#include "lib/base/alloc.h"
#include "lib/base/file.h"

/* line is a path between newlines.  With /usr merged, dpkg may know the file without that part. */
static bool list_has(const char *list_path, const char *line, const char *unmerged_line)
{
	_cleanup_free_ char *list = NULL;

	error_free(file_read(list_path, MIB(64), &list, NULL));
	return list && (strstr(list, line) || strstr(list, unmerged_line));
}

static char *package_that_owns(const char *lists, const char *path)
{
	const char *unmerged = skip_prefix(path, "/usr/");
	_cleanup_free_ char *line = xformat("\n%s\n", path);
	_cleanup_free_ char *unmerged_line = xformat("\n/%s\n", unmerged ? unmerged : path + 1);
	_cleanup_closedir_ DIR *folder = opendir(lists);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (!ends_with(entry->d_name, ".list"))
			continue;

		_cleanup_free_ char *list_path = xformat("%s/%s", lists, entry->d_name);
		if (list_has(list_path, line, unmerged_line))
			return xmemdup0(entry->d_name,
					MIN(strcspn(entry->d_name, ":"),
					    strlen(entry->d_name) - strlen(".list")));
	}
	return NULL;
}

char *debug_package_for(const char *lists, const char *path)
{
	_cleanup_free_ char *package = path[0] == '/' ? package_that_owns(lists, path) : NULL;

	if (!package)
		return NULL;

	/* These have debug packages of the older kind, in the main archive. */
	const char *python =
		skip_prefix(package, "libpython3.") ? package + strlen("lib") : package;
	if (streq(package, "libc6"))
		return xstrdup("libc6-dbg");
	if (skip_prefix(python, "python3."))
		return xformat("%.*s-dbg", (int)strcspn(python, "-"), python);
	return xformat("%s-dbgsym", package);
}
