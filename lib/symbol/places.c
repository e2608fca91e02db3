#include "lib/symbol/places.h"

#include "lib/base/file.h"
#include "lib/base/parse.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

static void add_owned(string_vec *paths, char *path)
{
	vec_for_each(known, paths) {
		if (streq(*known, path)) {
			free(path);
			return;
		}
	}
	vec_push(paths, path);
}

#define add(paths, ...) add_owned(paths, xformat(__VA_ARGS__))

static void add_rooted(const struct places *places, string_vec *paths, const char *path)
{
	if (places->root)
		add(paths, "%s%s%s", places->root, path[0] == '/' ? "" : "/", path);
	add(paths, "%s", path);
}

void places_init(struct places *places, const struct symbol_search *search)
{
	_cleanup_(string_vec_free) string_vec named = { 0 };
	const char *list = getenv("SONDE_DEBUG_DIRS");

	*places = (struct places){ 0 };
	replace_string(&places->kept_dir, search->kept_dir);
	replace_string(&places->root, search->root);
	replace_string(&places->vmlinux, search->vmlinux);
	if (search->kernel_release && !strchr(search->kernel_release, '/'))
		places->kernel_release = xstrdup(search->kernel_release);
	for (const char *const *dir = search->image_dirs; dir && *dir; dir++)
		add(&places->image_dirs, "%s", *dir);

	split_list(list ? list : "", ':', &named);
	vec_for_each(dir, &named)
		add_rooted(places, &places->debug_dirs, *dir);
	add_rooted(places, &places->debug_dirs, SYSTEM_DEBUG_DIR);
}

void places_free(struct places *places)
{
	free(places->kept_dir);
	free(places->root);
	free(places->vmlinux);
	free(places->kernel_release);
	string_vec_free(&places->image_dirs);
	string_vec_free(&places->debug_dirs);
}

static void add_by_build_id(const struct places *places, const char *identity, const char *suffix,
			    string_vec *paths)
{
	if (!is_build_id(identity))
		return;
	vec_for_each(dir, &places->debug_dirs)
		add(paths, "%s/.build-id/%.2s/%s%s", *dir, identity, identity + 2, suffix);
}

static void add_kernel(const struct places *places, string_vec *paths)
{
	/* What comes before and after the release. */
	static const char *const in_debug_dir[][2] = {
		{ "/boot/vmlinux-", "" },
		{ "/boot/vmlinux-", ".debug" },
		{ "/lib/modules/", "/vmlinux" },
		{ "/vmlinux-", "" },
	};
	static const char *const elsewhere[][2] = {
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
	};
	const char *release = places->kernel_release;

	vec_for_each(dir, &places->debug_dirs)
		for (size_t i = 0; i < ARRAY_SIZE(in_debug_dir); i++)
			add(paths, "%s%s%s%s", *dir, in_debug_dir[i][0], release,
			    in_debug_dir[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(elsewhere); i++) {
		_cleanup_free_ char *path =
			xformat("%s%s%s", elsewhere[i][0], release, elsewhere[i][1]);

		add_rooted(places, paths, path);
	}
}

/* The kernel turns each dash in the name of a module's file into an underscore. */
static bool is_file_of_module(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && !(*file == '-' && *module == '_'))
			return false;
	return !*file || *file == '.';
}

/* folder holds a modules.dep, whose lines start with a module's path from there and a colon. */
static void add_listed_module(const struct places *places, const char *folder, const char *module,
			      string_vec *paths)
{
	_cleanup_free_ char *list_path = xformat("%s/modules.dep", folder);
	_cleanup_free_ char *list = NULL;

	error_free(file_read(list_path, MIB(16), &list, NULL));
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		line[strcspn(line, ":")] = '\0';
		if (!is_file_of_module(path_base(line), module))
			continue;

		int plain = (int)(path_base(line) - line + strlen(module));
		vec_for_each(dir, &places->debug_dirs) {
			add(paths, "%s/lib/modules/%s/%.*s", *dir, places->kernel_release, plain,
			    line);
			add(paths, "%s/lib/modules/%s/%.*s.debug", *dir, places->kernel_release,
			    plain, line);
		}
		add(paths, "%s/%s", folder, line);
	}
}

static void add_module(const struct places *places, const char *module, string_vec *paths)
{
	_cleanup_(string_vec_free) string_vec folders = { 0 };
	_cleanup_free_ char *installed = xformat("/lib/modules/%s", places->kernel_release);

	add_rooted(places, &folders, installed);
	vec_for_each(folder, &folders)
		add_listed_module(places, *folder, module, paths);
}

void places_of_image(const struct places *places, const struct image *image, string_vec *paths)
{
	_cleanup_free_ char *kept = image_kept_name(image);

	if (image->kind == IMAGE_KERNEL && places->vmlinux)
		add_rooted(places, paths, places->vmlinux);
	if (places->kept_dir && kept)
		add(paths, "%s/%s", places->kept_dir, kept);
	if (image->path[0] == '/')
		add_rooted(places, paths, image->path);
	vec_for_each(dir, &places->image_dirs)
		add(paths, "%s/%s", *dir, path_base(image->path));
	if (image_kind_is_kernel(image->kind) && !places->kernel_release)
		return;
	if (image->kind == IMAGE_KERNEL)
		add_kernel(places, paths);
	if (image->kind == IMAGE_MODULE)
		add_module(places, path_base(image->path), paths);
	add_by_build_id(places, image->identity, "", paths);
	add_by_build_id(places, image->identity, ".debug", paths);
}

static int folder_length(const char *path)
{
	return (int)(path_base(path) - path);
}

void places_of_debug_file(const struct places *places, const struct image *image, const char *link,
			  string_vec *paths)
{
	_cleanup_(string_vec_free) string_vec copies = { 0 };
	_cleanup_free_ char *usual = xformat("%s.debug", path_base(image->path));
	const char *name = link ? path_base(link) : usual;

	add_by_build_id(places, image->identity, ".debug", paths);
	places_of_image(places, image, &copies);
	vec_for_each(copy, &copies) {
		if (strstr(*copy, "/.build-id/"))
			continue;
		add(paths, "%.*s%s", folder_length(*copy), *copy, name);
		add(paths, "%.*s.debug/%s", folder_length(*copy), *copy, name);
	}
	vec_for_each(dir, &places->debug_dirs) {
		if (image->path[0] == '/')
			add(paths, "%s%.*s%s", *dir, folder_length(image->path), image->path, name);
		add(paths, "%s/%s", *dir, name);
	}
}

void places_of_shared_dwarf(const struct places *places, const char *user, const char *name,
			    const char *build_id, string_vec *paths)
{
	const char *in_debug_dir = skip_prefix(name, SYSTEM_DEBUG_DIR "/");

	add_by_build_id(places, build_id, ".debug", paths);
	if (in_debug_dir)
		vec_for_each(dir, &places->debug_dirs)
			add(paths, "%s/%s", *dir, in_debug_dir);

	/* A relative name counts from where the file really is, not from a link to it. */
	_cleanup_free_ char *real = path_absolute(user);
	if (name[0] == '/')
		add_rooted(places, paths, name);
	else
		add(paths, "%.*s%s", folder_length(real), real, name);
	add(paths, "%.*s%s", folder_length(real), real, path_base(name));
	vec_for_each(dir, &places->image_dirs)
		add(paths, "%s/%s", *dir, path_base(name));
}
