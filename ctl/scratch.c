#include "ctl/scratch.h"

#include <ftw.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/signals.h"

enum {
	OPEN_FOLDERS = 4
};

struct error *scratch_create(const char *command, char **ret)
{
	_cleanup_free_ char *folder = xformat("%s/sonde-%s.XXXXXX", temporary_folder(), command);

	close(catch_ending_signals(NULL));
	if (!mkdtemp(folder))
		return error_hint(error_os(errno, "cannot create %s", folder),
				  "set TMPDIR to a folder that can be written");
	*ret = take_ptr(folder);
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

void scratch_remove(char *folder)
{
	if (folder && nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
		log_error_as_warning(error_os(errno, "cannot remove %s", folder));
	free(folder);
}
