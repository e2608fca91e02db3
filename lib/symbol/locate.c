#include "lib/symbol/locate.h"

#include <zlib.h>

#include "lib/base/cursor.h"
#include "lib/base/file.h"
#include "lib/symbol/elf_sections.h"
#include "lib/symbol/packed_elf.h"

/* How well a file serves.  The search ends at the first that is ideal. */
enum fit {
	FIT_OTHER_BUILD,
	FIT_NO_SYMBOLS,
	FIT_NO_CODE,
	FIT_WILL_DO,
	FIT_IDEAL,
};

struct search {
	enum fit (*judge)(const struct search *search, const struct elf_file *file);
	const struct image *image;
	const char *build_id; /* NULL to go by the checksum */
	uint32_t checksum;
	const char *passed_over; /* a path not to try, or NULL */
	const char *unlisted;	 /* a folder that is no place for users to put files, or NULL */
	bool quiet;		 /* files of no use are not worth a mention */
	enum fit best;
	struct located *ret;
};

bool elf_file_has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_section(file, ".debug_info", &header) ||
	       elf_file_section(file, ".zdebug_info", &header);
}

static bool has_symtab(const struct elf_file *file)
{
	return elf_section_of_type(file->elf, SHT_SYMTAB);
}

void located_free(struct located *located)
{
	elf_file_close(located->file);
	free(located->path);
	free(located->refusal);
	free(located->tried);
	*located = (struct located){ 0 };
}

static void try_path(struct search *search, const char *path)
{
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	struct located *ret = search->ret;

	if (search->best == FIT_IDEAL || (search->passed_over && streq(path, search->passed_over)))
		return;
	if (!search->quiet && !(search->unlisted && skip_prefix(path, search->unlisted)))
		append_format(&ret->tried, "%s%s", ret->tried ? ", " : "", path);

	_cleanup_(error_freep) struct error *err = ends_with(path, ".ko.xz")
							   ? packed_elf_open_path(path, &file)
							   : elf_file_open(path, &file);
	bool explain = !ret->refusal && !search->quiet;
	if (err) {
		if (explain && access(path, F_OK) == 0)
			ret->refusal = xstrdup(err->message);
		return;
	}

	enum fit fit = search->judge(search, file);
	if (explain && fit == FIT_OTHER_BUILD)
		ret->refusal = xformat("%s is from a different build", path);
	if (explain && fit == FIT_NO_SYMBOLS)
		ret->refusal = xformat("%s is damaged or has no symbols", path);
	if (fit > search->best && fit >= FIT_WILL_DO) {
		search->best = fit;
		elf_file_close(ret->file);
		ret->file = take_ptr(file);
		replace_string(&ret->path, path);
	}
}

static void try_paths(struct search *search, const string_vec *paths)
{
	vec_for_each(path, paths)
		try_path(search, *path);
}

static void try_server(struct search *search, struct locator *locator, enum debuginfod_item item,
		       const char *label)
{
	if (search->best == FIT_IDEAL || !is_build_id(search->build_id))
		return;

	_cleanup_free_ char *path =
		debuginfod_fetch(&locator->server, item, search->build_id, label);
	if (path)
		try_path(search, path);
	else if (debuginfod_is_configured())
		append_format(&search->ret->tried, "%sdebuginfod", search->ret->tried ? ", " : "");
}

/* A debug file has the headers of the code, with other offsets, but not the code. */
static bool has_code(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size)
			return header.sh_type != SHT_NOBITS;
	return true;
}

static enum fit judge_image(const struct search *search, const struct elf_file *file)
{
	const struct image *image = search->image;
	char identity[ELF_IDENTITY_SIZE];

	/* Hashing a file of the wrong size would be wasted. */
	if (!file->build_id[0] && file->size != image->size)
		return FIT_OTHER_BUILD;

	_cleanup_(error_freep) struct error *err = elf_file_identity(file, identity);
	if (err || !streq(identity, image->identity))
		return FIT_OTHER_BUILD;

	/* The kernel's frames are found by symbol, so any file that has those will do. */
	if (image_kind_is_kernel(image->kind)) {
		if (!has_symtab(file))
			return FIT_NO_SYMBOLS;
		return has_code(file) ? FIT_IDEAL : FIT_WILL_DO;
	}
	if (file->size == image->size)
		return FIT_IDEAL;
	return has_code(file) ? FIT_WILL_DO : FIT_NO_CODE;
}

void locate_image(struct locator *locator, const struct image *image, bool may_download,
		  struct located *ret)
{
	_cleanup_(string_vec_free) string_vec paths = { 0 };
	struct search search = {
		.judge = judge_image, .image = image, .build_id = image->identity, .ret = ret
	};

	*ret = (struct located){ 0 };
	if (!image->identity)
		return;
	places_of_image(&locator->places, image, &paths);
	try_paths(&search, &paths);
	if (!ret->file && may_download)
		try_server(&search, locator,
			   image_kind_is_kernel(image->kind) ? DEBUGINFOD_DEBUG_FILE
							     : DEBUGINFOD_EXECUTABLE,
			   image->path);
}

static bool has_checksum(const struct elf_file *file, uint32_t checksum)
{
	size_t size;
	const char *contents = elf_rawfile(file->elf, &size);

	return contents && crc32_z(0, (const Bytef *)contents, size) == checksum;
}

static enum fit judge_debug_file(const struct search *search, const struct elf_file *file)
{
	bool has_dwarf = elf_file_has_dwarf(file);

	/* A file that is cut short has lost its section headers. */
	if (!has_dwarf && !has_symtab(file))
		return FIT_NO_SYMBOLS;
	if (search->build_id ? !streq(file->build_id, search->build_id)
			     : !has_checksum(file, search->checksum))
		return FIT_OTHER_BUILD;
	return has_dwarf ? FIT_IDEAL : FIT_WILL_DO;
}

/* .gnu_debuglink holds a name, padded to four bytes, and that file's checksum. */
static const char *read_debug_link(const struct elf_file *file, uint32_t *checksum)
{
	GElf_Shdr header;
	const Elf_Data *section = elf_file_section_data(file, ".gnu_debuglink", &header);
	if (!section)
		return NULL;

	struct cursor data = cursor_of(section->d_buf, section->d_size);
	const char *name = cursor_string_at(data, 0);
	if (name)
		*checksum = cursor_unsigned_at(data, ALIGN_UP(strlen(name) + 1, 4), 4);
	return name;
}

void locate_debug_file(struct locator *locator, const struct image *image,
		       const struct located *own, struct located *ret)
{
	_cleanup_(string_vec_free) string_vec paths = { 0 };
	struct search search = {
		.judge = judge_debug_file,
		.build_id = own->file->build_id[0] ? own->file->build_id : NULL,
		.passed_over = own->path,
		.unlisted = locator->places.kept_dir,
		.ret = ret,
	};
	const char *link = read_debug_link(own->file, &search.checksum);

	*ret = (struct located){ 0 };
	if (!search.build_id && !link)
		return;
	places_of_debug_file(&locator->places, image, link, &paths);
	try_paths(&search, &paths);

	/* Another copy of the image may not be stripped.  It is no fault if it is, or was rebuilt.
	 */
	size_t debug_places = paths.count;
	places_of_image(&locator->places, image, &paths);
	search.quiet = true;
	for (size_t i = debug_places; i < paths.count; i++)
		try_path(&search, paths.items[i]);
	search.quiet = false;
	try_server(&search, locator, DEBUGINFOD_DEBUG_FILE, image->path);
}

static enum fit judge_shared_dwarf(const struct search *search, const struct elf_file *file)
{
	return streq(file->build_id, search->build_id) ? FIT_IDEAL : FIT_OTHER_BUILD;
}

void locate_shared_dwarf(struct locator *locator, const char *user, const char *name,
			 const char *build_id, struct located *ret)
{
	_cleanup_(string_vec_free) string_vec paths = { 0 };
	struct search search = { .judge = judge_shared_dwarf, .build_id = build_id, .ret = ret };

	*ret = (struct located){ 0 };
	places_of_shared_dwarf(&locator->places, user, name, build_id, &paths);
	try_paths(&search, &paths);
	try_server(&search, locator, DEBUGINFOD_DEBUG_FILE, path_base(name));
}
