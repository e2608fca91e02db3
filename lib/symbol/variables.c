#include "lib/symbol/variables.h"

#include <inttypes.h>

#include "lib/symbol/demangle.h"

static char *find_in_table(const struct elf_file *file, const char *table, uint64_t address)
{
	GElf_Shdr header;
	Elf_Data *symbols = file ? elf_file_section_data(file, table, &header) : NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT ||
		    address - symbol.st_value >= symbol.st_size)
			continue;

		const char *linkage_name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (!linkage_name || !*linkage_name)
			continue;

		char *name = demangle(linkage_name, DEMANGLE_SMART);
		if (address != symbol.st_value)
			append_format(&name, "+0x%" PRIx64, address - symbol.st_value);
		return name;
	}
	return NULL;
}

char *symbol_image_variable(struct symbol_image *image, uint64_t address)
{
	const struct elf_file *own = symbol_image_file(image);
	char *name =
		find_in_table(own, ".symtab", address) ?: find_in_table(own, ".dynsym", address);
	const char *debug_path = name ? NULL : symbol_image_sources(image)->debug_file;
	_cleanup_(elf_file_closep) struct elf_file *debug = NULL;

	if (debug_path)
		error_free(elf_file_open(debug_path, &debug));
	return name ?: find_in_table(debug, ".symtab", address);
}
