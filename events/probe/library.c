/* Finds programs as the shell does, and libraries as the dynamic linker does. */
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include "events/probe/internal.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"
#include "lib/symbol/elf_sections.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#else
#define NATIVE_MACHINE EM_AARCH64
#endif

struct library_search {
	const char *name;
	unsigned machine, elf_class;
	string_vec needed;  /* the program's own list */
	string_vec folders; /* searched before the system's */
};

char *find_program(const char *name)
{
	_cleanup_(string_vec_free) string_vec folders = { 0 };
	const char *list = getenv("PATH");
	struct stat status;

	split_list(list ? list : "/usr/bin:/bin", ':', &folders);
	vec_for_each(folder, &folders) {
		_cleanup_free_ char *path = xformat("%s/%s", *folder, name);

		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return take_ptr(path);
	}
	return NULL;
}

/* "libc", "libc.so" and "c" all name libc.so.6. */
static bool names_library(const char *name, const char *file)
{
	static const char *const forms[][2] = {
		{ "", "" },	   { "", ".so" },    { "", ".so.*" },
		{ "", ".[0-9]*" }, { "lib", ".so" }, { "lib", ".so.*" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		_cleanup_free_ char *pattern = xformat("%s%s%s", forms[i][0], name, forms[i][1]);

		if (fnmatch(pattern, file, 0) == 0)
			return true;
	}
	return false;
}

/* Passes over linker scripts such as libc.so, and libraries for other processors. */
static bool is_wanted(const struct library_search *search, const char *path)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;

	if (!strstr(path_base(path), ".so") || !names_library(search->name, path_base(path)))
		return false;
	error_free(elf_file_open(path, &file));
	return file && file->header.e_type == ET_DYN && file->header.e_machine == search->machine &&
	       file->header.e_ident[EI_CLASS] == search->elf_class;
}

static char *search_folder(const struct library_search *search, const char *folder)
{
	_cleanup_free_ char *pattern = xformat("%s/*.so*", folder);
	char *found = NULL;
	glob_t paths = { 0 };

	if (glob(pattern, 0, NULL, &paths) == 0)
		for (size_t i = 0; i < paths.gl_pathc && !found; i++)
			if (is_wanted(search, paths.gl_pathv[i]))
				found = xstrdup(paths.gl_pathv[i]);
	globfree(&paths);
	return found;
}

/* After a header of 48 bytes come entries of 24, in order of preference. */
static char *search_cache(const struct library_search *search)
{
	static const char magic[] = "glibc-ld.so.cache1.1";
	_cleanup_free_ char *data = NULL;
	size_t size = 0;

	error_free(file_read("/etc/ld.so.cache", MIB(64), &data, &size));
	const char *start = data ? memmem(data, size, magic, strlen(magic)) : NULL;
	if (!start)
		return NULL;

	struct cursor cache = cursor_of(start, size - (size_t)(start - data));
	uint64_t count = MIN(cursor_unsigned_at(cache, strlen(magic), 4), size / 24);
	for (uint64_t i = 0; i < count; i++) {
		const char *path =
			cursor_string_at(cache, cursor_unsigned_at(cache, 48 + i * 24 + 8, 4));

		if (path && is_wanted(search, path))
			return xstrdup(path);
	}
	return NULL;
}

static void add_run_path(struct library_search *search, const char *list, const char *program)
{
	_cleanup_(string_vec_free) string_vec folders = { 0 };

	split_list(list, ':', &folders);
	vec_for_each(folder, &folders) {
		const char *rest = skip_prefix(*folder, "$ORIGIN");

		rest = rest ? rest : skip_prefix(*folder, "${ORIGIN}");
		vec_push(&search->folders,
			 rest ? xformat("%.*s%s", (int)(path_base(program) - program - 1), program,
					rest)
			      : xstrdup(*folder));
	}
}

static void read_dynamic_section(struct library_search *search, const struct probe_target *user)
{
	Elf *elf = user->own.file->elf;
	Elf_Scn *section = elf_section_of_type(elf, SHT_DYNAMIC);
	GElf_Shdr header;
	GElf_Dyn entry;

	if (!gelf_getshdr(section, &header))
		return;
	for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
		if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RUNPATH &&
		    entry.d_tag != DT_RPATH)
			continue;

		const char *text = elf_strptr(elf, header.sh_link, entry.d_un.d_val);
		if (text && entry.d_tag == DT_NEEDED)
			vec_push(&search->needed, xstrdup(text));
		else if (text)
			add_run_path(search, text, user->path);
	}
}

static char *search_everywhere(const struct library_search *search)
{
	static const char *const usual[] = { "/lib/*-linux-*", "/usr/lib/*-linux-*",
					     "/lib64",	       "/usr/lib64",
					     "/lib",	       "/usr/lib" };
	char *path = NULL;

	for (size_t i = 0; i < search->folders.count && !path; i++)
		path = search_folder(search, search->folders.items[i]);
	if (!path)
		path = search_cache(search);
	for (size_t i = 0; i < ARRAY_SIZE(usual) && !path; i++)
		path = search_folder(search, usual[i]);
	return path;
}

void probe_list_libraries(const struct probe_target *program, const char *pattern,
			  string_vec *names)
{
	struct library_search search = { 0 };

	read_dynamic_section(&search, program);
	vec_for_each(needed, &search.needed)
		if (names_library(pattern, path_base(*needed)))
			vec_push(names, xstrdup(*needed));
	string_vec_free(&search.needed);
	string_vec_free(&search.folders);
}

char *find_library(const struct probe_target *user, const char *name)
{
	struct library_search search = { .name = name,
					 .machine = NATIVE_MACHINE,
					 .elf_class = ELFCLASS64 };
	const char *list = getenv("LD_LIBRARY_PATH");

	split_list(list ? list : "", ':', &search.folders);
	if (user && user->path) {
		search.machine = user->own.file->header.e_machine;
		search.elf_class = user->own.file->header.e_ident[EI_CLASS];
		read_dynamic_section(&search, user);
	}
	vec_for_each(needed, &search.needed) {
		if (names_library(name, path_base(*needed))) {
			search.name = *needed;
			break;
		}
	}

	char *path = strchr(search.name, '/') ? xstrdup(search.name) : search_everywhere(&search);
	string_vec_free(&search.needed);
	string_vec_free(&search.folders);
	return path;
}
