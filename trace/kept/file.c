#include "trace/kept/file.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <zlib.h>

#include "lib/base/file.h"
#include "lib/base/parse.h"

#define MAGIC "sonde build "
#define MAX_SIZE MIB(256)

enum {
	FORMAT_VERSION = 1
};

struct error *build_file_write(const char *path, const struct sheet *sheet)
{
	_cleanup_free_ char *plain = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&plain, &size);

	for (uint32_t i = 0; i < sheet->texts.count; i++) {
		const char *key = strset_at(&sheet->keys, i);

		/* Those count for one run alone. */
		if (sheet->texts.items[i] && !skip_prefix(key, "opened "))
			fprintf(out, "%s%c%s%c", key, 0, sheet->texts.items[i], 0);
	}
	fclose(out);
	if (size > MAX_SIZE)
		return error_new("the build is too large to keep");

	_cleanup_free_ char *header = xformat(MAGIC "%d %zu\n", FORMAT_VERSION, size);
	uLongf packed_size = compressBound(size);
	_cleanup_free_ char *file = xcalloc(1, strlen(header) + packed_size + 1);
	if (compress((Bytef *)stpcpy(file, header), &packed_size, (Bytef *)plain, size) != Z_OK)
		return error_new("cannot compress the build");
	return file_replace(path, file, strlen(header) + packed_size, 0644);
}

static struct error *damaged(const char *path)
{
	return error_hint(error_new("%s is damaged or cut short", path),
			  "copy it again, or make it again with 'stap -m'");
}

struct error *build_file_read(const char *path, struct sheet *sheet)
{
	_cleanup_free_ char *file = NULL, *plain = NULL;
	uint64_t version, plain_size;
	size_t size;
	struct error *err = file_read(path, MAX_SIZE, &file, &size);

	if (err)
		return err;
	if (!skip_prefix(file, MAGIC))
		return error_hint(error_new("%s is not a build of sonde's", path),
				  "make one from the script, with 'stap -p4 -m NAME SCRIPT'");

	char *rest = file + strlen(MAGIC), *line = strsep(&rest, "\n");
	if (!rest || !parse_u64(strsep(&line, " "), &version) || !version)
		return damaged(path);
	if (version > FORMAT_VERSION)
		return error_hint(error_new("%s was made by a newer sonde", path),
				  "upgrade sonde here, or make the build with this release");
	if (!line || !parse_u64(line, &plain_size) || plain_size > MAX_SIZE)
		return damaged(path);

	uLong packed_size = size - (rest - file), taken = packed_size, made = plain_size;
	plain = xcalloc(1, plain_size + 2);
	if (uncompress2((Bytef *)plain, &made, (Bytef *)rest, &taken) != Z_OK ||
	    made != plain_size || taken != packed_size)
		return damaged(path);
	for (const char *key = plain, *text; key < plain + made; key = text + strlen(text) + 1) {
		text = key + strlen(key) + 1;
		sheet_put(sheet, key, text);
	}
	return NULL;
}

struct error *check_only_root_can_change(const char *path)
{
	_cleanup_free_ char *step = xstrdup(path);
	struct statfs system;
	struct stat status;

	for (char *slash = strchr(step, '\0'); slash; slash = strrchr(step, '/')) {
		*slash = '\0';

		const char *shown = *step ? step : "/";
		if (lstat(shown, &status) != 0 || statfs(shown, &system) != 0)
			return error_os(errno, "cannot read %s", shown);
		/* The top may be FUSE in a container, but no user has mounted that. */
		if (*step && system.f_type == FUSE_SUPER_MAGIC)
			return error_new(
				"%s is on FUSE, where any user can make a file seem root's", shown);
		if (status.st_uid != 0 || status.st_mode & (S_IWGRP | S_IWOTH))
			return error_hint(error_new("%s can be changed by others than root", shown),
					  "root must own it, and be alone in writing to it");
	}
	return NULL;
}

static struct error *check_approved(const char *path)
{
	_cleanup_free_ char *folder = path_absolute(APPROVED_BUILDS);
	const char *below = skip_prefix(path, folder);

	if (below && *below == '/')
		return check_only_root_can_change(path);
	return error_hint(
		error_new("members of stapusr may run only the builds in " APPROVED_BUILDS),
		"ask root to put %s there", path_base(path));
}

struct error *build_file_find(const char *name, bool only_approved, char **ret)
{
	int stem = (int)(strlen(name) - (ends_with(name, ".ko") ? strlen(".ko") : 0));
	_cleanup_free_ char *full =
		xformat("%.*s%s", stem, name, ends_with(name, BUILD_SUFFIX) ? "" : BUILD_SUFFIX);
	_cleanup_free_ char *approved =
		strchr(name, '/') ? NULL : xformat(APPROVED_BUILDS "/%s", full);
	const char *const places[] = { only_approved ? approved : NULL, full, name, approved };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		/* Links are resolved once, so that what is checked is what is read. */
		*ret = places[i] ? realpath(places[i], NULL) : NULL;
		if (*ret)
			return only_approved ? check_approved(*ret) : NULL;
	}
	return error_hint(error_new("there is no build '%s', here or in " APPROVED_BUILDS, name),
			  "make one with 'stap -p4 -m NAME SCRIPT'");
}
