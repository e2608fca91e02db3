#include "trace/shipped.h"

#include <dirent.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/suggest.h"
#include "trace/check/library.h"

#define SUFFIX ".stp"

static int is_script(const struct dirent *entry)
{
	return ends_with(entry->d_name, SUFFIX);
}

static struct error *list_names(const char *folder, string_vec *names)
{
	_cleanup_free_ struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_script, alphasort);

	if (count < 0)
		return error_os(errno, "cannot read sonde's scripts in %s", folder);
	for (int i = 0; i < count; i++) {
		vec_push(names,
			 xmemdup0(entries[i]->d_name, strlen(entries[i]->d_name) - strlen(SUFFIX)));
		free(entries[i]);
	}
	return NULL;
}

struct error *shipped_find(const char *word, char **ret)
{
	_cleanup_(string_vec_free) string_vec names = { 0 };
	struct suggestion near = { .typed = word };
	struct stat status;
	bool exists = stat(word, &status) == 0;

	if (strpbrk(word, "/.") || streq(word, "-") || (exists && !S_ISDIR(status.st_mode))) {
		*ret = xstrdup(word);
		return NULL;
	}

	_cleanup_free_ char *folder = library_own_folder("scripts");
	error_free(list_names(folder, &names));
	vec_for_each(name, &names) {
		if (streq(*name, word)) {
			*ret = xformat("%s/%s" SUFFIX, folder, word);
			return NULL;
		}
		suggestion_offer(&near, *name);
	}

	struct error *err = error_os(exists ? EISDIR : ENOENT, "cannot read %s", word);
	return near.best ? suggestion_hint(&near, err)
			 : error_hint(err, "--scripts lists the scripts that come with sonde");
}

struct error *shipped_list(FILE *out)
{
	_cleanup_free_ char *folder = library_own_folder("scripts");
	_cleanup_(string_vec_free) string_vec names = { 0 };
	struct error *err = list_names(folder, &names);

	for (size_t i = 0; !err && i < names.count; i++) {
		_cleanup_free_ char *path = xformat("%s/%s" SUFFIX, folder, names.items[i]);
		_cleanup_free_ char *text = NULL;
		size_t size;

		err = file_read(path, MIB(1), &text, &size);
		if (err)
			break;

		const char *summary = skip_prefix(text, "# ") ?: "";
		fprintf(out, "%-12s %.*s\n", names.items[i], (int)strcspn(summary, "\n"), summary);
	}
	if (!err)
		fprintf(out,
			"\nThey are in %s.  With -c or -x they keep to that process and its new children.\n",
			folder);
	return err;
}
