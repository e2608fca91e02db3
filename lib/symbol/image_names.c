#include "lib/symbol/image_names.h"

#include "lib/image/go_table.h"
#include "lib/symbol/dwarf_source.h"
#include "lib/symbol/elf_sections.h"
#include "lib/symbol/lack.h"
#include "lib/symbol/packed_elf.h"
#include "lib/symbol/plt.h"
#include "lib/symbol/relocatable.h"
#include "lib/symbol/stubs.h"
#include "lib/symbol/vmlinux.h"

enum {
	DEEPEST_GO_INLINING = 64
};

static void note_damage(struct image_names *names, const char *path, const char *part)
{
	if (!names->fault)
		names->fault = error_hint(error_new("%s has damaged %s", path, part),
					  "rebuild or reinstall that file");
}

static bool has_sound_sections(const struct elf_file *file)
{
	GElf_Shdr header;
	size_t count = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)); count++)
		if (!elf_section_name(file->elf, section, &header) ||
		    (header.sh_type != SHT_NOBITS &&
		     (header.sh_offset > file->size ||
		      header.sh_size > file->size - header.sh_offset)))
			return false;
	return count || !file->header.e_shoff;
}

static void take_in(struct image_names *names, const struct located *found)
{
	if (!has_sound_sections(found->file))
		note_damage(names, found->path, "section headers");
	relocatable_lay_out(found->file->elf);
}

/* The kernel has its saved names, so its file is missed only if the user named one. */
static void note_missing_file(struct image_names *names)
{
	const char *vmlinux = names->locator->places.vmlinux;

	if (!image_kind_is_kernel(names->image->kind))
		names->fault = lack_of_file(names->image, &names->own);
	else if (names->image->kind == IMAGE_KERNEL && vmlinux)
		names->fault = error_hint(
			error_new("%s is gone, or is not the kernel that was recorded", vmlinux),
			"names come from kallsyms; for lines, add --image-path=FOLDER-OF-VMLINUX");
}

struct image_names *image_names_open(struct locator *locator, const struct image *image,
				     bool may_download)
{
	struct image_names *names = xcalloc(1, sizeof(*names));

	names->locator = locator;
	names->image = image;
	locate_image(locator, image, may_download, &names->own);
	if (names->own.file && image->kind == IMAGE_KERNEL &&
	    !vmlinux_text_address(names->own.file, &names->kernel_text)) {
		note_damage(names, names->own.path, "symbols");
		elf_file_close(take_ptr(names->own.file));
	} else if (names->own.file) {
		take_in(names, &names->own);
	} else {
		note_missing_file(names);
	}
	return names;
}

void image_names_close(struct image_names *names)
{
	if (!names)
		return;
	dwarf_source_close(names->dwarf);
	go_table_close(names->go);
	plt_close(names->plt);
	unwind_bounds_close(names->bounds);
	elf_symbols_free(&names->symbols);
	elf_file_close(names->mini_debug);
	located_free(&names->debug);
	located_free(&names->own);
	error_free(names->fault);
	free(names->made_name);
	free(names);
}

static void seek_debug_file(struct image_names *names)
{
	if (names->debug_sought)
		return;
	names->debug_sought = true;
	locate_debug_file(names->locator, names->image, &names->own, &names->debug);
	if (names->debug.file)
		take_in(names, &names->debug);
	else if (names->debug.refusal && !names->fault)
		names->fault = error_hint(error_new("%s", names->debug.refusal),
					  "replace it with the debug file of build %s",
					  names->image->identity);
}

static void add_symbols(struct image_names *names, const struct elf_file *file, const char *path,
			uint32_t type)
{
	if (file && !elf_symbols_add(&names->symbols, file->elf, type))
		note_damage(names, path, "symbols");
}

static void add_mini_debug_symbols(struct image_names *names)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_file_section_data(names->own.file, ".gnu_debugdata", &header);
	if (!data)
		return;

	_cleanup_(error_freep) struct error *err =
		packed_elf_open(data->d_buf, data->d_size, &names->mini_debug);
	if (err)
		note_damage(names, names->own.path, "MiniDebugInfo");
	add_symbols(names, names->mini_debug, names->own.path, SHT_SYMTAB);
}

void image_names_read_symbols(struct image_names *names)
{
	if (names->symbols_read)
		return;
	names->symbols_read = true;
	names->bounds = unwind_bounds_open(names->own.file);
	names->plt = plt_open(names->own.file);
	names->go = go_table_open(names->own.file);
	add_symbols(names, names->own.file, names->own.path, SHT_SYMTAB);
	if (!names->symbols.complete) {
		seek_debug_file(names);
		add_symbols(names, names->debug.file, names->debug.path, SHT_SYMTAB);
	}
	if (!names->symbols.complete) {
		add_mini_debug_symbols(names);
		add_symbols(names, names->own.file, names->own.path, SHT_DYNSYM);
	}
	elf_symbols_sort(&names->symbols);
}

/* How the kernel laid a module's sections out is not recorded, but where its functions lay is. */
static bool module_address(struct image_names *names, uint64_t offset, const struct function *saved,
			   uint64_t *ret)
{
	struct function function;
	uint64_t start;

	image_names_read_symbols(names);
	if (!saved || !elf_symbols_find_named(&names->symbols, saved->name, saved->address, &start))
		return false;
	*ret = start + (offset - saved->address);
	return elf_symbols_find(&names->symbols, names->bounds, *ret, &function) &&
	       function.address == start;
}

bool image_names_address(struct image_names *names, uint64_t offset, const struct function *saved,
			 uint64_t *ret)
{
	switch (names->image->kind) {
	case IMAGE_KERNEL:
		*ret = names->kernel_text + offset;
		return true;
	case IMAGE_MODULE:
		return module_address(names, offset, saved, ret);
	default:
		return elf_file_addr_of_offset(names->own.file, offset, ret);
	}
}

/* Gives a function its name without any "@VERSION", and with suffix. */
static void set_name(struct image_names *names, struct function *function, const char *name,
		     const char *suffix)
{
	size_t length = strcspn(name + 1, "@") + 1;

	function->name = name;
	if (name[length] || suffix[0]) {
		free(names->made_name);
		names->made_name = xformat("%.*s%s", (int)length, name, suffix);
		function->name = names->made_name;
	}
}

static bool find_stub(struct image_names *names, uint64_t address, struct function *ret)
{
	struct plt_entry entry;
	struct function resolver;

	if (!plt_find(names->plt, address, &entry))
		return false;
	*ret = (struct function){ .address = entry.address, .size = entry.size };
	if (!entry.callee &&
	    elf_symbols_find(&names->symbols, names->bounds, entry.resolver, &resolver) &&
	    resolver.address == entry.resolver)
		entry.callee = resolver.name;
	if (entry.callee && entry.callee[0])
		set_name(names, ret, entry.callee, "@plt");
	return true;
}

static bool is_jump_to(struct image_names *names, const struct range *function, uint64_t address)
{
	const struct stub_reader *reader = stub_reader_for(names->own.file);
	uint8_t code[LONGEST_STUB];
	uint64_t target;

	return reader && function->size <= sizeof(code) &&
	       elf_file_read(names->own.file, function->start, code, function->size) &&
	       reader->read_jump(cursor_of(code, function->size), function->start, &target) &&
	       target == address;
}

/* The vDSO is always stripped, and some of its functions are one jump to their own bodies. */
static void name_vdso_body(struct image_names *names, struct function *body)
{
	struct function entry;

	vec_for_each(range, &names->symbols.sized)
		if (is_jump_to(names, range, body->address) &&
		    elf_symbols_find(&names->symbols, names->bounds, range->start, &entry))
			set_name(names, body, entry.name, "");
}

bool image_names_function(struct image_names *names, uint64_t address, struct function *ret)
{
	struct go_function go;

	/* Go's table comes before the symbols, so that stripping changes no name. */
	image_names_read_symbols(names);
	if (names->go && go_table_function(names->go, address, &go)) {
		*ret = (struct function){ go.name, go.elf_addr, go.size };
		return true;
	}
	if (find_stub(names, address, ret))
		return true;
	if (elf_symbols_find(&names->symbols, names->bounds, address, ret)) {
		set_name(names, ret, ret->name, "");
		return true;
	}
	if (!unwind_bounds_find(names->bounds, address, ret))
		return false;
	if (names->image->kind == IMAGE_VDSO)
		name_vdso_body(names, ret);
	return true;
}

static void read_go_frames(struct image_names *names, uint64_t address, bool with_lines,
			   frame_vec *frames)
{
	struct go_source sources[DEEPEST_GO_INLINING];

	for (size_t i = go_table_sources(names->go, address, sources, ARRAY_SIZE(sources)); i--;) {
		struct source_frame frame = { .function = sources[i].function };

		if (with_lines && sources[i].file) {
			frame.file = sources[i].file;
			frame.line = sources[i].line;
			frame.function_file = sources[i].function_line ? sources[i].file : NULL;
			frame.function_line = sources[i].function_line;
		}
		vec_push(frames, frame);
	}
}

static const struct located *dwarf_holder(struct image_names *names)
{
	if (elf_file_has_dwarf(names->own.file))
		return &names->own;
	seek_debug_file(names);
	return names->debug.file && elf_file_has_dwarf(names->debug.file) ? &names->debug : NULL;
}

static void open_dwarf(struct image_names *names, enum dwarf_detail detail)
{
	if (names->dwarf ? names->dwarf->detail >= detail : names->dwarf_sought)
		return;
	dwarf_source_close(take_ptr(names->dwarf));
	names->dwarf_sought = true;

	const struct located *holder = dwarf_holder(names);
	if (!holder)
		return;
	names->dwarf = dwarf_source_open(names->locator, holder, detail);
	if (!names->dwarf)
		note_damage(names, holder->path, "DWARF");
}

static void note_dwarf_faults(struct image_names *names)
{
	const struct dwarf_source *dwarf = names->dwarf;
	const char *missing =
		dwarf->missing_shared ? dwarf->missing_shared : dwarf->units.missing_split_file;

	if (missing && !names->fault)
		names->fault = error_hint(
			error_new(
				"part of its DWARF is in %s, which is gone, damaged or of another build",
				missing),
			"put that file back, to see inlined functions");
	if (dwarf->damaged && !names->fault)
		note_damage(names, dwarf_holder(names)->path, "DWARF");
}

void image_names_frames(struct image_names *names, uint64_t address, bool with_lines,
			frame_vec *frames)
{
	struct plt_entry entry;

	/* A stub is in no unit, and learning that would take a look at each. */
	image_names_read_symbols(names);
	if (plt_find(names->plt, address, &entry))
		return;
	if (names->go)
		read_go_frames(names, address, with_lines, frames);
	if (frames->count)
		return;
	open_dwarf(names, with_lines ? DWARF_LINES : DWARF_FUNCTIONS);
	if (names->dwarf) {
		dwarf_source_frames(names->dwarf, address, frames);
		note_dwarf_faults(names);
	}
}

bool image_names_read_code(struct image_names *names, uint64_t address, void *buffer, size_t size)
{
	if (names->image->kind == IMAGE_MODULE)
		return relocatable_read(names->own.file, address, buffer, size);
	return elf_file_read(names->own.file, address, buffer, size);
}

void image_names_extra_files(const struct image_names *names, string_vec *paths)
{
	if (!names->dwarf)
		return;
	if (names->dwarf->shared.path)
		vec_push(paths, xstrdup(names->dwarf->shared.path));
	vec_for_each(path, &names->dwarf->units.split_files)
		vec_push(paths, xstrdup(*path));
}
