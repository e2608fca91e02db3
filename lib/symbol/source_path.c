#include "lib/symbol/source_path.h"

#include <sys/stat.h>

#include "lib/base/file.h"

/* After a symbolic link, ".." does not undo the step before it. */
static bool leads_elsewhere(const char *path, const char *shortened)
{
	struct stat before, after;

	if (path[0] != '/' || !strstr(path, "/../") || stat(path, &before) != 0)
		return false;
	return stat(shortened, &after) != 0 || before.st_dev != after.st_dev ||
	       before.st_ino != after.st_ino;
}

char *source_path(const char *folder, const char *name)
{
	/* libdw has put the folder before some names already, and it may be relative too. */
	const char *rest = folder ? skip_prefix(name, folder) : NULL;
	_cleanup_free_ char *whole = !folder || name[0] == '/' || (rest && rest[0] == '/')
					     ? xstrdup(name)
					     : xformat("%s/%s", folder, name);
	_cleanup_free_ char *shortened = path_tidied(whole);

	return leads_elsewhere(whole, shortened) ? take_ptr(whole) : take_ptr(shortened);
}
