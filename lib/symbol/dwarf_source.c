#include "lib/symbol/dwarf_source.h"

#include <dwarf.h>

#include "lib/symbol/dwarf_names.h"
#include "lib/symbol/source_path.h"

/* Units overlap where each has a copy of one function, and without limit in a damaged file. */
enum {
	MOST_UNITS_TRIED = 8
};

struct known_function {
	void *key; /* the entry */
	const char *name, *file;
	uint32_t line;
};

struct known_path {
	const char *key; /* libdw's string */
	const char *path;
};

/* .gnu_debugaltlink holds a path and a build ID. */
static void open_shared_file(struct dwarf_source *source, struct locator *locator,
			     const struct located *holder)
{
	GElf_Shdr header;
	const Elf_Data *section = elf_file_section_data(holder->file, ".gnu_debugaltlink", &header);
	if (!section)
		return;

	struct cursor link = cursor_of(section->d_buf, section->d_size);
	const char *name = cursor_string_at(link, 0);
	if (!name || link.left - strlen(name) > ELF_IDENTITY_SIZE / 2) {
		source->damaged = true;
		return;
	}

	_cleanup_free_ char *build_id = xstrdup("");
	for (cursor_take(&link, strlen(name) + 1); link.left;)
		append_format(&build_id, "%02x", (unsigned)cursor_unsigned(&link, 1));
	locate_shared_dwarf(locator, holder->path, name, build_id, &source->shared);
	if (source->shared.file)
		source->shared_file = dwarf_file_open(source->shared.file, source->detail);
	if (source->shared_file)
		dwarf_setalt(source->file->dwarf, source->shared_file->dwarf);
	else
		source->missing_shared = xstrdup(name);
}

struct dwarf_source *dwarf_source_open(struct locator *locator, const struct located *holder,
				       enum dwarf_detail detail)
{
	_cleanup_(dwarf_file_closep) struct dwarf_file *file =
		dwarf_file_open(holder->file, detail);
	if (!file)
		return NULL;

	struct dwarf_source *source = xcalloc(1, sizeof(*source));
	source->file = take_ptr(file);
	source->detail = detail;
	source->functions = TABLE_OF(struct known_function);
	source->paths = TABLE_OF(struct known_path);
	open_shared_file(source, locator, holder);
	dwarf_units_init(&source->units, source->file, holder->path);
	return source;
}

void dwarf_source_close(struct dwarf_source *source)
{
	if (!source)
		return;
	table_for_each(struct dwarf_unit, unit, &source->units.units)
		dwarf_functions_close(unit->functions);
	dwarf_units_free(&source->units);
	dwarf_file_close(source->file);
	dwarf_file_close(source->shared_file);
	located_free(&source->shared);
	free(source->missing_shared);
	table_free(&source->functions);
	table_free(&source->paths);
	strset_free(&source->strings);
	free(source);
}

const char *dwarf_source_path(struct dwarf_source *source, Dwarf_Die *root, const char *name)
{
	Dwarf_Attribute attribute;
	bool added;

	if (!name || streq(name, "???")) /* libdw's word for no file */
		return NULL;

	struct known_path *known = table_insert(&source->paths, &name, &added);
	if (added) {
		_cleanup_free_ char *path = source_path(
			dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute)), name);

		known->path = strset_intern(&source->strings, path);
	}
	return known->path;
}

static uint32_t number_attribute(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &value) ? 0 : value;
}

/* The number counts in the line table of the unit that has the attribute, which may be another. */
static const char *file_attribute(struct dwarf_source *source, const struct dwarf_unit *unit,
				  Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die root = unit->root;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) != 0)
		return NULL;
	if (attribute.cu != unit->contents.cu &&
	    !dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	if (dwarf_getsrcfiles(&root, &files, NULL) != 0)
		return NULL;
	return dwarf_source_path(source, &root, dwarf_filesrc(files, number, NULL, NULL));
}

static bool has_namespaces(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case DW_LANG_Rust:
		return true;
	default:
		return false;
	}
}

struct source_frame dwarf_source_function(struct dwarf_source *source,
					  const struct dwarf_unit *unit, Dwarf_Die *entry)
{
	Dwarf_Die function = dwarf_origin(entry), contents = unit->contents;
	bool added;
	struct known_function *known = table_insert(&source->functions, &function.addr, &added);

	if (added) {
		_cleanup_free_ char *name =
			dwarf_function_name(&function, has_namespaces(&contents));

		known->name = strset_intern(&source->strings, name);
		if (source->detail >= DWARF_LINES)
			known->file = file_attribute(source, unit, &function, DW_AT_decl_file);
		if (known->file)
			known->line = number_attribute(&function, DW_AT_decl_line);
	}
	return (struct source_frame){ .function = known->name,
				      .function_file = known->file,
				      .function_line = known->line };
}

static void read_line(struct dwarf_source *source, struct dwarf_unit *unit, uint64_t address,
		      struct source_frame *frame)
{
	Dwarf_Lines *lines;
	size_t count;
	int number;

	if (source->detail < DWARF_LINES || !dwarf_hasattr(&unit->root, DW_AT_stmt_list))
		return;
	if (dwarf_getsrclines(&unit->root, &lines, &count) != 0) {
		source->damaged = true;
		return;
	}

	Dwarf_Line *line = dwarf_getsrc_die(&unit->root, address);
	if (dwarf_lineno(line, &number) != 0)
		return;
	frame->file = dwarf_source_path(source, &unit->root, dwarf_linesrc(line, NULL, NULL));
	frame->line = frame->file ? (uint32_t)number : 0;
}

static void read_frames(struct dwarf_source *source, struct dwarf_unit *unit,
			struct dwarf_scope *innermost, uint64_t address, frame_vec *frames)
{
	vec_reserve(frames, innermost->depth + 1);
	frames->count = innermost->depth + 1;
	for (struct dwarf_scope *scope = innermost, *callee = NULL; scope;
	     callee = scope, scope = dwarf_scope_caller(scope)) {
		struct source_frame *frame = &frames->items[scope->depth];

		*frame = dwarf_source_function(source, unit, &scope->entry);
		if (!callee)
			read_line(source, unit, address, frame);
		else if (source->detail >= DWARF_LINES)
			frame->file = file_attribute(source, unit, &callee->entry, DW_AT_call_file);
		if (callee && frame->file)
			frame->line = number_attribute(&callee->entry, DW_AT_call_line);
	}

	/* An inlined function that has lost its name counts as part of its caller. */
	for (size_t depth = 1; depth < frames->count; depth++) {
		if (!frames->items[depth].function) {
			frames->count = depth;
			source->damaged |= !source->missing_shared;
		}
	}
}

struct dwarf_scope *dwarf_source_scope(struct dwarf_source *source, uint64_t address,
				       struct dwarf_unit *ret_unit)
{
	struct dwarf_unit *unit;

	for (size_t i = 0;
	     i < MOST_UNITS_TRIED && (unit = dwarf_units_find(&source->units, address, i)); i++) {
		if (!unit->functions)
			unit->functions =
				dwarf_functions_open(&unit->contents, &source->units.code);

		struct dwarf_scope *scope = dwarf_functions_find(unit->functions, address);
		source->damaged |= dwarf_functions_damaged(unit->functions);
		if (scope) {
			*ret_unit = *unit;
			return scope;
		}
	}
	return NULL;
}

void dwarf_source_frames(struct dwarf_source *source, uint64_t address, frame_vec *frames)
{
	struct dwarf_unit holder, *unit;
	struct dwarf_scope *scope = dwarf_source_scope(source, address, &holder);

	if (scope)
		read_frames(source, &holder, scope, address, frames);

	/* Assembly has lines without functions, and so has a unit whose .dwo file is gone. */
	if (!frames->count && (unit = dwarf_units_find(&source->units, address, 0))) {
		vec_push(frames, (struct source_frame){ 0 });
		read_line(source, unit, address, &frames->items[0]);
	}
	source->damaged |= source->units.damaged;
}
