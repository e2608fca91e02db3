#include "lib/symbol/dwarf_units.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "lib/base/file.h"

enum {
	MOST_RANGES = 1 << 22, /* entries can share a list, so a small file could ask for more */
	HEADERS_BETWEEN_RELEASES = 64,
	UNITS_BETWEEN_RELEASES = 8,
};

static void read_code_sections(struct dwarf_units *units)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(units->file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			ranges_add(&units->code, header.sh_addr, header.sh_size, 0);
	ranges_sort(&units->code);
}

static void read_address_set(struct dwarf_units *units, struct cursor set, size_t offset_size)
{
	size_t length_size = offset_size == 8 ? 12 : 4, whole = set.left + length_size;
	unsigned version = cursor_unsigned(&set, 2);
	Dwarf_Off offset = cursor_unsigned(&set, offset_size);
	size_t word = cursor_unsigned(&set, 1);

	if (cursor_unsigned(&set, 1) || version != 2 || (word != 4 && word != 8))
		return;

	size_t header_size = whole - set.left;
	cursor_take(&set, ALIGN_UP(header_size, 2 * word) - header_size);
	((struct dwarf_unit *)table_insert(&units->units, &offset, NULL))->listed = true;
	while (set.left) {
		uint64_t start = cursor_unsigned(&set, word);
		uint64_t size = cursor_unsigned(&set, word);

		if (size && ranges_find(&units->code, start))
			ranges_add(&units->listed, start, size, offset);
	}
}

/* dwarf_getaranges() would visit every unit, and stops at the first function that was discarded. */
static void read_address_list(struct dwarf_units *units)
{
	struct cursor list = dwarf_file_section(units->file, "aranges");

	while (list.left) {
		size_t offset_size = 4;
		uint64_t size = cursor_unsigned(&list, offset_size);

		if (size == UINT32_MAX) {
			offset_size = 8;
			size = cursor_unsigned(&list, offset_size);
		}
		read_address_set(units, cursor_of(cursor_take(&list, size), size), offset_size);
	}
	ranges_sort(&units->listed);
}

void dwarf_units_init(struct dwarf_units *units, const struct dwarf_file *file, const char *path)
{
	*units = (struct dwarf_units){
		.file = file,
		.path = path_absolute(path),
		.units = TABLE_OF(struct dwarf_unit),
	};
	read_code_sections(units);
	read_address_list(units);
}

void dwarf_units_free(struct dwarf_units *units)
{
	table_free(&units->units);
	vec_free(&units->code);
	vec_free(&units->listed);
	vec_free(&units->unlisted);
	string_vec_free(&units->split_files);
	free(units->missing_split_file);
	free(units->path);
}

bool dwarf_add_ranges(Dwarf_Die *entry, const range_vec *code, uint64_t value, range_vec *ranges)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(entry, next, &base, &start, &end)) > 0) {
		if (ranges->count >= MOST_RANGES)
			return false;
		if (start < end && ranges_find(code, start))
			ranges_add(ranges, start, end - start, value);
	}
	return next == 0;
}

/* libdw reaches a unit only through the headers of all before it, each on a page of its own. */
static void visit_units_up_to(struct dwarf_units *units, Dwarf_Off offset)
{
	for (size_t count = 1; units->visited_up_to < UINT64_MAX && units->visited_up_to <= offset;
	     count++) {
		Dwarf_Die root;
		int status = dwarf_get_units(units->file->dwarf, units->last_visited,
					     &units->last_visited, NULL, NULL, &root, NULL);

		if (status != 0 || !root.addr) {
			units->damaged |= status != 1;
			units->visited_up_to = UINT64_MAX;
			break;
		}

		Dwarf_Off start = dwarf_dieoffset(&root) - dwarf_cuoffset(&root);
		struct dwarf_unit *unit = table_insert(&units->units, &start, NULL);
		unit->root = root;
		unit->visited = true;
		units->visited_up_to = start + 1;
		if (count % HEADERS_BETWEEN_RELEASES == 0)
			dwarf_file_forget_pages(units->file);
	}
}

/* clang and Go write no .debug_aranges, and a program may mix their units with gcc's. */
static void read_unlisted_units(struct dwarf_units *units)
{
	size_t count = 0;

	units->unlisted_read = true;
	visit_units_up_to(units, UINT64_MAX);
	table_for_each(struct dwarf_unit, unit, &units->units) {
		if (!unit->visited || unit->listed)
			continue;
		if (!dwarf_add_ranges(&unit->root, &units->code, unit->key, &units->unlisted))
			units->damaged = true;
		if (++count % HEADERS_BETWEEN_RELEASES == 0)
			dwarf_file_forget_pages(units->file);
	}
	ranges_sort(&units->unlisted);
}

static const char *text_attribute(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

/* Where libdw looks for a .dwo file: beside the program, then in the folder of the build. */
static void list_split_places(const struct dwarf_units *units, Dwarf_Die *root, const char *name,
			      string_vec *paths)
{
	const char *build = text_attribute(root, DW_AT_comp_dir);
	int folder = (int)(path_base(units->path) - units->path);

	if (name[0] == '/') {
		vec_push(paths, xformat("/.%s", name));
		return;
	}
	vec_push(paths, xformat("%.*s./%s", folder, units->path, name));
	if (build)
		vec_push(paths, xformat("%.*s%s/./%s", build[0] == '/' ? 0 : folder, units->path,
					build, name));
}

static void open_split_unit(struct dwarf_units *units, struct dwarf_unit *unit, const char *name)
{
	_cleanup_(string_vec_free) string_vec paths = { 0 };
	const char *found = NULL;
	bool safe = true;
	struct stat status;
	Dwarf_Die contents = { 0 };

	list_split_places(units, &unit->root, name, &paths);
	vec_for_each(path, &paths) {
		if (stat(*path, &status) != 0)
			continue;
		safe &= S_ISREG(status.st_mode); /* libdw would wait for ever on a FIFO */
		found = found ? found : *path;
	}

	/* libdw checks that the file is from the same compilation. */
	if (found && safe)
		dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, &contents, NULL, NULL, NULL);
	if (found && contents.addr) {
		unit->contents = contents;
		vec_push(&units->split_files, xstrdup(found));
	} else if (!units->missing_split_file) {
		units->missing_split_file = path_tidied(*vec_last(&paths));
	}
}

/*
 * An archive has a file with an absolute name below the program's folder.  libdw cannot be told
 * where to look, but looks there if it does not see the first slash.
 */
static void find_split_unit(struct dwarf_units *units, struct dwarf_unit *unit, const char *name)
{
	struct cursor strings = dwarf_file_section(units->file, "str");
	_cleanup_free_ char *copy =
		xformat("%.*s%s", (int)(path_base(units->path) - units->path), units->path, name);

	if (name[0] != '/' || (uintptr_t)name - (uintptr_t)strings.at >= strings.left ||
	    access(copy, F_OK) != 0) {
		open_split_unit(units, unit, name);
		return;
	}
	dwarf_file_shift_strings(units->file, 1);
	open_split_unit(units, unit, name + 1);
	dwarf_file_shift_strings(units->file, -1);
}

static struct dwarf_unit *open_unit(struct dwarf_units *units, Dwarf_Off offset)
{
	visit_units_up_to(units, offset);

	struct dwarf_unit *unit = table_find(&units->units, &offset);
	if (!unit->visited) {
		units->damaged = true;
		return NULL;
	}
	if (!unit->opened) {
		if (++units->opened_count % UNITS_BETWEEN_RELEASES == 0)
			dwarf_file_forget_pages(units->file);

		const char *split = text_attribute(&unit->root, DW_AT_dwo_name);

		if (!split)
			split = text_attribute(&unit->root, DW_AT_GNU_dwo_name);
		unit->opened = true;
		unit->contents = unit->root;
		if (split)
			find_split_unit(units, unit, split);
	}
	return unit;
}

struct dwarf_unit *dwarf_units_find(struct dwarf_units *units, uint64_t address, size_t number)
{
	const range_vec *ranges = &units->listed;

	if (!ranges_find(ranges, address)) {
		if (!units->unlisted_read)
			read_unlisted_units(units);
		ranges = &units->unlisted;
	}
	ranges_for_each_holding(range, ranges,
				address) if (number-- == 0) return open_unit(units, range->value);
	return NULL;
}

bool dwarf_units_at(struct dwarf_units *units, size_t number, struct dwarf_unit *ret)
{
	visit_units_up_to(units, UINT64_MAX);
	if (number >= units->units.count)
		return false;

	const struct dwarf_unit *listed = table_at(&units->units, number);
	const struct dwarf_unit *unit = open_unit(units, listed->key);

	/* libdw takes a zeroed entry for one that has nothing in it. */
	*ret = unit ? *unit : (struct dwarf_unit){ 0 };
	return true;
}
